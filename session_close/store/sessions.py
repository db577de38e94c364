"""What the store knows of sessions: which have ended, which wait to be closed, and what was said in them."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.text import DAY, digest, slug
from session_close.model.project import Project
from session_close.model.session import Session
from session_close.store.database import FORGOTTEN, Database, Table

MARKER = "[forgotten]"  # in the place of a text that was erased
_PROMPTS = "prompts"  # owns the `seen` rows of forgotten sessions' last prompts
_SHORTEST_PREFIX = 6


class Ticket(Struct, frozen=True):
    """A session that has ended, and still has to be taken in."""

    agent: str = ""
    session: str = ""
    transcript: str = ""
    cwd: str = ""

    @property
    def key(self) -> str:
        return key_of(self.agent, self.session or self.transcript)


class TrackedSession(Struct, frozen=True):
    """A session as one project last saw it."""

    id: str
    agent: str
    at: float
    transcript: str = ""
    title: str = ""
    stamp: str = ""  # of the transcript, to notice that the session went on
    last_turn: str = ""
    branch: str = ""


class StoredConversation(Struct, frozen=True):
    """What was said, for search and for closing once the transcript is gone."""

    session: Session
    projects: dict[str, str]  # key to name


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.tickets = Table(database, "ticket", Ticket)
        self.conversations = Table(database, "conversation", StoredConversation)
        self.open = Table(database, "open", TrackedSession)
        self.closed = Table(database, "closed", TrackedSession)
        self._seen = Table(database, "seen", str)
        self._erasures = Table(database, "erasure", str)

    def leave_ticket(self, ticket: Ticket) -> None:
        """Note a session that has ended, before any work that the host could cut off."""
        self.tickets.put(ticket.key, ticket, at=time.time())

    def track(self, project_key: str, session: TrackedSession, *, is_open: bool) -> None:
        """Note that a session is open in a project, or closed."""
        key = f"{project_key}/{key_of(session.agent, session.id)}"
        with self._database.transaction():
            self._tracked(is_open).put(key, session, owner=project_key, at=session.at)
            self._tracked(not is_open).remove(key)

    def tracked(self, project_key: str | None, *, is_open: bool) -> list[TrackedSession]:
        """List the open sessions or the closed ones, of a project or of all, newest first."""
        return self._tracked(is_open).all(project_key)[::-1]

    def every_tracked(self) -> list[TrackedSession]:
        return self.open.all() + self.closed.all()

    def find_tracked(self, project_key: str, agent: str, session_id: str, *, is_open: bool) -> TrackedSession | None:
        """Find a session among a project's open ones, or among its closed ones."""
        return self._tracked(is_open).find(f"{project_key}/{key_of(agent, session_id)}")

    def count_open(self, project_key: str) -> int:
        return len(self.open.times(project_key))

    def _tracked(self, is_open: bool) -> Table[TrackedSession]:
        return self.open if is_open else self.closed

    def note_seen(self, agent: str, session_id: str, stamp: str) -> None:
        """Remember the state in which a transcript was taken in. FORGOTTEN keeps it from being taken in again."""
        with self._database.transaction():
            if self.seen(agent, session_id) != FORGOTTEN:
                self._seen.put(nameless(key_of(agent, session_id)), stamp)

    def seen(self, agent: str, session_id: str) -> str:
        """The stamp that `note_seen` was last given; empty for a session that was never taken in."""
        return self._seen.find(nameless(key_of(agent, session_id))) or ""

    def forget_forks(self, session: Session) -> None:
        """A fork has the last prompt too, which the session that this one was forked from has not."""
        for turn in [turn for turn in session.turns if turn.role == "user"][-1:]:
            self._seen.put(nameless(turn.id), FORGOTTEN, owner=_PROMPTS)

    def is_forgotten(self, session: Session) -> bool:
        """Whether a session was forgotten, or is a new fork of one."""
        if seen := self.seen(session.agent, session.id):
            return seen == FORGOTTEN
        prompts = self._seen.times(_PROMPTS)
        return bool(prompts) and any(nameless(turn.id) in prompts for turn in session.turns)

    def note_erasure(self) -> None:
        """Remember when a text was last erased. What it was is not kept."""
        self._erasures.put("text", "", at=time.time())

    def may_hold_erased_text(self, transcript: str) -> bool:
        """Whether a transcript was last written before a text was erased."""
        erased_at = self._erasures.last_time()
        return bool(erased_at) and fs.modified_at(transcript) <= erased_at

    def save_conversation(self, session: Session, projects: Sequence[Project]) -> None:
        """Store a conversation. It stays with the projects that it was stored for earlier."""
        key = key_of(session.agent, session.id)
        earlier = self.conversations.find(key)
        names = (earlier.projects if earlier else {}) | {project.key: project.name for project in projects}
        self.conversations.put(key, StoredConversation(replace(session, warnings=()), names), at=time.time())

    def find_conversations(self, session_id: str) -> list[StoredConversation]:
        """Find the stored conversations with this id or, failing that, those whose id starts with it."""
        keys = [key for key in self.conversations.times() if slug(session_id) in key]
        candidates = list(filter(None, map(self.conversations.find, keys)))
        exact = [one for one in candidates if one.session.id == session_id]
        if exact or len(session_id) < _SHORTEST_PREFIX:
            return exact
        return [one for one in candidates if one.session.id.startswith(session_id)]

    def expire(self, days: int, now: float) -> None:
        """Delete old conversations. Age counts from the day of taking in, so an old import is not lost at once."""
        span = (1, now - days * DAY) if days else (0, float("inf"))  # a row can have no time
        # The cache of what recurs has the user's short messages.
        for kind, keys in (("conversation", "%"), ("cached", "errors %")):
            statement = "SELECT key FROM rows WHERE kind = ? AND owner = '' AND at BETWEEN ? AND ? AND key LIKE ?"
            old = self._database.query(statement, kind, *span, keys)
            Table(self._database, kind, object).remove(*(key for (key,) in old))


def key_of(agent: str, session_id: str) -> str:
    """Name a session's rows. The slugs let a short id find it; the digest keeps sessions apart."""
    return f"{slug(agent)}-{slug(session_id)}-{digest(agent, session_id, size=6)}"


def nameless(key: str) -> str:
    """A forgotten session must stay known, and leave no trace of its id."""
    return digest(key, size=16)
