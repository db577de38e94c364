"""Live sessions: what each is and how far it has come, and its events until it is stopped."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.model.project import Project
from session_close.model.session import Turn
from session_close.store.database import Database, Table, encode

LOG_LIMIT = 256 * fs.MB
_LOCK_SECONDS = 600  # a stop that was asked to call a model holds the lock meanwhile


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


class LoggedEvent(Struct, frozen=True):
    number: int
    turns: Sequence[Turn]
    bytes_so_far: int


class Live:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.states = Table(database, "live", State)
        self.events = Table(database, "event", LoggedEvent)  # their owner is their session's id

    def get(self, session_id: str) -> State:
        state = self.states.get(session_id) if isinstance(session_id, str) else None
        if state:
            return state
        raise NotFoundError("There is no live session with that id.", "Use the id that starting the session returned.")

    @contextlib.contextmanager
    def locked(self, session_id: str) -> Iterator[State]:
        """Yield a session as it is now, and keep other threads and processes out."""
        path = self._database.home / "locks" / f"{self.get(session_id).id}.lock"
        try:
            with fs.locked(path, "The session has been busy for ten minutes.", _LOCK_SECONDS):
                yield self.get(session_id)
        finally:
            # Nothing can race for a stopped session's events, so its lock need not stay either.
            with contextlib.suppress(OSError, SessionCloseError):
                state = self.states.get(session_id)
                if state is None or state.report:
                    path.unlink()

    def save(self, state: State, first_turns: Sequence[Turn] = ()) -> None:
        """Store a session. One that is stopped has no more use for its events."""
        with self._database.transaction():
            self.states.put(state.id, state)
            if first_turns:
                self.append(state.id, first_turns)
            if state.report:
                self.events.remove(*self.events.times(state.id))

    def append(self, session_id: str, turns: Sequence[Turn]) -> int:
        """Add an event and return its number, once it is on disk."""
        with self._database.transaction():
            number = self.count(session_id) + 1
            last = self.events.find(f"{session_id}/{number - 1}")
            size = last.bytes_so_far if last else 0
            if size > LOG_LIMIT:
                raise SessionCloseError(
                    f"The session is over the limit of {LOG_LIMIT // fs.MB} MB.", "Stop it and start another."
                )
            event = LoggedEvent(number, turns, size + len(encode(turns)))
            self.events.put(f"{session_id}/{number}", event, owner=session_id, at=number)
        return number

    def count(self, session_id: str) -> int:
        return int(self.events.last_time(session_id))
