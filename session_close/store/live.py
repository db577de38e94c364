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

from msgspec import Struct
from msgspec.structs import asdict, replace

from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError, explain
from session_close.model.project import Project
from session_close.model.session import Turn
from session_close.store import files
from session_close.store.sessions import loaded_turn, stored_turn

LOG_LIMIT = 256 * fs.MB
_LOCK_SECONDS = 600  # a stop that was asked to call a model holds the lock meanwhile
_ID = re.compile(r"[0-9a-f]{24}(?:-[0-9a-f]{20})?")


class Report(Struct, frozen=True):
    """What stopping a session came to."""

    session_id: str
    events: int
    observations: int  # facts that the proposal offers
    recorded: bool  # a session record was written
    entries: int  # messages kept for search
    proposal_id: str  # empty if there is nothing to review


class State(Struct, frozen=True):
    """What a live session is, and how far it has come."""

    id: str
    agent: str
    content_session_id: str
    project: Project
    started: float
    lag: float = 0.0  # how far behind the clock the session is dated
    cwd: str = ""  # empty if its caller may not name this machine's files
    report: Report | None = None  # set once it is stopped
    ended: bool = False


class LoggedEvent(NamedTuple):
    number: int
    turns: list[Turn]


class Live:
    def __init__(self, home: Path) -> None:
        self.folder = home / "live"

    def save(self, state: State) -> None:
        content = asdict(state)
        content["project"] = asdict(state.project)
        if state.report:
            content["report"] = asdict(state.report)
        files.save(self._state_file(state.id), content)

    def find(self, session_id: str) -> State | None:
        if not _ID.fullmatch(session_id):
            return None
        path = self._state_file(session_id)
        stored = files.load(path)
        if stored is None:
            return None
        try:
            fields = files.known_fields(stored, State.__struct_fields__)
            project = Project(**files.known_fields(stored["project"], Project.__struct_fields__))
            fields["project"] = replace(project, reasons=(), earlier_files=tuple(project.earlier_files))
            if stored["report"]:
                fields["report"] = Report(**files.known_fields(stored["report"], Report.__struct_fields__))
            return State(**fields)
        except (KeyError, TypeError, AttributeError):
            raise files.DamagedError(path) from None

    def get(self, session_id: str) -> State:
        state = self.find(session_id) if isinstance(session_id, str) else None
        if state:
            return state
        raise NotFoundError("There is no live session with that id.", "Use the id that starting the session returned.")

    def all(self) -> Iterator[State]:
        """Yield every session whose file is not damaged."""
        for name in fs.names_in(self.folder, ".json"):
            with contextlib.suppress(files.DamagedError):
                state = self.find(name.removesuffix(".json"))
                if state:
                    yield state

    @contextlib.contextmanager
    def locked(self, session_id: str) -> Iterator[State]:
        """Yield a session as it is now, and keep other threads and processes out. A dead process holds no lock."""
        from filelock import FileLock, Timeout

        self.get(session_id)
        path = self.folder / f"{session_id}.lock"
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
            if not self._log_file(session_id).exists():
                with contextlib.suppress(OSError):
                    path.unlink()

    def begin(self, state: State, turns: Sequence[Turn]) -> None:
        """Store a new session. The log comes first, so that saving the state flushes the folder with both in it."""
        first_event = _line(1, turns) if turns else b""
        fs.write(self._log_file(state.id), first_event)
        self.save(state)

    def append(self, session_id: str, turns: Sequence[Turn]) -> int:
        """Add an event and return its number, once it is on disk. Call it inside `locked`."""
        path = self._log_file(session_id)
        number = self.count(session_id) + 1
        try:
            with open(path, "a+b", opener=_open_private) as file:
                size = file.seek(0, os.SEEK_END)
                if size > LOG_LIMIT:
                    raise SessionCloseError(
                        f"The session is over the limit of {LOG_LIMIT // fs.MB} MB.", "Stop it and start another."
                    )
                file.seek(max(size - 1, 0))
                last_byte = file.read(1)
                if last_byte not in (b"", b"\n"):
                    file.write(b"\n")  # a crash tore the line before
                file.write(_line(number, turns))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise explain(error, path) from None
        return number

    def count(self, session_id: str) -> int:
        """Find the number of the last whole event. Only the end of the log is read."""
        path = self._log_file(session_id)
        try:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                end = len(data)
                while end > 0:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    event = _event(data[start:end], path)
                    if event:
                        return event.number
                    end = start
        except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
            pass
        except OSError as error:
            raise explain(error, path) from None
        return 0

    def events(self, session_id: str) -> list[LoggedEvent]:
        """Read a session's events, in order."""
        path = self._log_file(session_id)
        data = fs.read_bytes(path) or b""
        events = []
        for line in data.split(b"\n"):
            event = _event(line, path)
            if event:
                events.append(event)
        return events

    def drop_log(self, session_id: str) -> None:
        fs.remove(self._log_file(session_id))

    def _state_file(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.json"

    def _log_file(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.jsonl"


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _line(number: int, turns: Sequence[Turn]) -> bytes:
    return files.encode({"n": number, "turns": [stored_turn(turn) for turn in turns]})


def _event(line: bytes, path: Path) -> LoggedEvent | None:
    """Read one line of a log. None for a line that a crash tore, which was never acknowledged."""
    try:
        stored: dict[str, Any] = json.loads(line)
        if stored["format"] > files.FORMAT:
            raise SessionCloseError(f"{path} is from a newer session-close.", "Upgrade it. Nothing was changed.")
        turns = [loaded_turn({"id": ""} | turn) for turn in stored["turns"]]
        return LoggedEvent(stored["n"], turns)
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
