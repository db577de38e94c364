"""Live sessions: live/<id>.json says what one is and how far it has come, and live/<id>.jsonl holds its events.

The log is append-only, and exists only until the session is stopped.
"""

import contextlib
import json
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close import fs
from session_close.errors import NotFoundError, SessionCloseError, explain
from session_close.model.project import Project
from session_close.model.session import Turn
from session_close.store import files
from session_close.store.sessions import loaded_turn, stored_turn

LOG_LIMIT = 256 * fs.MB
_LOCK_SECONDS = 600  # a stop that was asked to call a model holds the lock meanwhile
_ID = re.compile(r"[0-9a-f]{24}(?:-[0-9a-f]{20})?")


class Report(NamedTuple):
    """What stopping a session came to."""

    session_id: str
    events: int
    observations: int  # facts that the proposal offers
    recorded: bool  # a session record was written
    entries: int  # messages kept for search
    proposal_id: str  # empty if there is nothing to review


class State(NamedTuple):
    id: str
    agent: str
    content_session_id: str
    project: Project
    started: float
    lag: float = 0.0  # how far behind the clock the session is dated
    cwd: str = ""  # empty if its caller may not name this machine's files
    report: Report | None = None  # set once it is stopped
    ended: bool = False


class Live:
    def __init__(self, home: Path) -> None:
        self.folder = home / "live"

    def save(self, state: State) -> None:
        nested = {"project": state.project._asdict(), "report": state.report and state.report._asdict()}
        files.save(self._path(state.id, "json"), state._asdict() | nested)

    def find(self, session_id: str) -> State | None:
        path = self._path(session_id, "json")
        stored = files.load(path) if _ID.fullmatch(session_id) else None
        if stored is None:
            return None
        try:
            fields = files.known_fields(stored, State._fields)
            project = Project(**files.known_fields(stored["project"], Project._fields))
            fields["project"] = project._replace(reasons=(), earlier_files=tuple(project.earlier_files))
            if stored["report"]:
                fields["report"] = Report(**files.known_fields(stored["report"], Report._fields))
            return State(**fields)
        except (KeyError, TypeError, AttributeError):
            raise files.DamagedError(path) from None

    def get(self, session_id: str) -> State:
        if isinstance(session_id, str) and (state := self.find(session_id)):
            return state
        raise NotFoundError("There is no live session with that id.", "Use the id that starting the session returned.")

    def all(self) -> Iterator[State]:
        """Without damaged ones."""
        for name in fs.names_in(self.folder, ".json"):
            with contextlib.suppress(files.DamagedError):
                if state := self.find(name.removesuffix(".json")):
                    yield state

    @contextlib.contextmanager
    def locked(self, session_id: str) -> Iterator[State]:
        """The session as it is now, kept from other threads and processes. A dead process holds no lock."""
        from filelock import FileLock, Timeout

        self.get(session_id)
        path = self._path(session_id, "lock")
        lock = FileLock(path, timeout=_LOCK_SECONDS, mode=0o600)
        try:
            lock.acquire(poll_interval=0.005)
        except Timeout:
            raise SessionCloseError("The session has been busy for ten minutes.", "Try again.") from None
        except OSError as error:
            raise explain(error, path) from None
        try:
            yield self.get(session_id)
        finally:
            lock.release()
            # Nothing can race for a stopped session's log, so its lock need not stay either.
            if not self._path(session_id, "jsonl").exists():
                with contextlib.suppress(OSError):
                    path.unlink()

    def begin(self, state: State, turns: Sequence[Turn]) -> None:
        """The log comes first, so that saving the state flushes the folder with both in it."""
        fs.write(self._path(state.id, "jsonl"), _line(1, turns) if turns else b"")
        self.save(state)

    def append(self, session_id: str, turns: Sequence[Turn]) -> int:
        """Add an event and return its number, once it is on disk. Call it inside `locked`."""
        path, number = self._path(session_id, "jsonl"), self.count(session_id) + 1
        try:
            with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                if (size := file.seek(0, os.SEEK_END)) > LOG_LIMIT:
                    raise SessionCloseError(
                        f"The session is over the limit of {LOG_LIMIT // fs.MB} MB.", "Stop it and start another."
                    )
                file.seek(max(size - 1, 0))
                torn = file.read(1) not in (b"", b"\n")
                file.write((b"\n" if torn else b"") + _line(number, turns))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise explain(error, path) from None
        return number

    def count(self, session_id: str) -> int:
        """The number of the last whole event. Only the end of the log is read."""
        path = self._path(session_id, "jsonl")
        try:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                end = len(data)
                while end > 0:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    if event := _event(data[start:end], path):
                        return event[0]
                    end = start
        except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
            pass
        except OSError as error:
            raise explain(error, path) from None
        return 0

    def events(self, session_id: str) -> list[tuple[int, list[Turn]]]:
        """Each event's number and turns, in order."""
        path = self._path(session_id, "jsonl")
        return [event for line in (fs.read_bytes(path) or b"").split(b"\n") if (event := _event(line, path))]

    def drop_log(self, session_id: str) -> None:
        fs.remove(self._path(session_id, "jsonl"))

    def _path(self, session_id: str, ending: str) -> Path:
        return self.folder / f"{session_id}.{ending}"


def _line(number: int, turns: Sequence[Turn]) -> bytes:
    return files.encode({"n": number, "turns": [stored_turn(turn) for turn in turns]})


def _event(line: bytes, path: Path) -> tuple[int, list[Turn]] | None:
    """None for a line that a crash tore, which was never acknowledged."""
    try:
        stored: dict[str, Any] = json.loads(line)
        if stored["format"] > files.FORMAT:
            raise SessionCloseError(f"{path} is from a newer session-close.", "Upgrade it. Nothing was changed.")
        return stored["n"], [loaded_turn({"id": ""} | turn) for turn in stored["turns"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
