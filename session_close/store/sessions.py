"""Sessions: the tickets that hooks leave, which ones are open for closing, and their kept conversations."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close import fs
from session_close.model.project import Project
from session_close.model.session import Session, Turn
from session_close.store import files
from session_close.text import DAY, digest, slug

FORGOTTEN = "forgotten"


class TrackedSession(NamedTuple):
    """A session as one project last saw it."""

    id: str
    agent: str
    at: float
    transcript: str = ""
    title: str = ""
    stamp: str = ""  # of the transcript, to notice that the session went on
    last_turn: str = ""


class Kept(NamedTuple):
    session: Session
    projects: dict[str, str]  # key to name


def file_name(agent: str, session_id: str) -> str:
    return f"{slug(agent)}-{slug(session_id)}-{digest(agent, session_id, size=6)}.json"


def stored_turn(turn: Turn) -> dict[str, Any]:
    """Without its empty fields."""
    return {field: value for field, value in turn._asdict().items() if value}


def loaded_turn(stored: dict[str, Any]) -> Turn:
    fields = files.known_fields(stored, Turn._fields)
    fields.setdefault("text", "")
    fields["paths"] = tuple(fields.get("paths", ()))
    return Turn(**fields)


def _mark(path: Path) -> TrackedSession | None:
    stored = files.load_or_skip(path) or {}
    try:
        return TrackedSession(**files.known_fields(stored, TrackedSession._fields))
    except TypeError:
        return None


class Sessions:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.tickets = home / "tickets"
        self.conversations = home / "conversations"

    def leave_ticket(self, ticket: dict[str, str]) -> Path:
        """Note a session that has ended, before any work that the host could cut off."""
        path = self.tickets / file_name(ticket["agent"], ticket["session"] or ticket["transcript"])
        files.save(path, ticket, durable=False)
        return path

    def has_tickets(self) -> bool:
        return bool(fs.names_in(self.tickets, ".json"))

    def mark(self, project_key: str, mark: TrackedSession, *, is_open: bool) -> None:
        name = file_name(mark.agent, mark.id)
        files.save(self._marks(project_key, is_open) / name, mark._asdict(), durable=False)
        fs.remove(self._marks(project_key, not is_open) / name)

    def marks(self, project_key: str, *, is_open: bool) -> list[TrackedSession]:
        folder = self._marks(project_key, is_open)
        found = (_mark(folder / name) for name in fs.names_in(folder, ".json"))
        return sorted(filter(None, found), key=lambda mark: -mark.at)

    def marked(self, project_key: str, agent: str, session_id: str, *, is_open: bool) -> TrackedSession | None:
        return _mark(self._marks(project_key, is_open) / file_name(agent, session_id))

    def count_open(self, project_key: str) -> int:
        return len(fs.names_in(self._marks(project_key, True), ".json"))

    def _marks(self, project_key: str, is_open: bool) -> Path:
        return self.home / "projects" / project_key / ("open" if is_open else "closed")

    def note_seen(self, agent: str, session_id: str, stamp: str) -> None:
        """Remember the state in which a transcript was taken in. FORGOTTEN keeps it from being taken in again."""
        files.save(self.home / "seen" / file_name(agent, session_id), {"stamp": stamp}, durable=False)

    def seen(self, agent: str, session_id: str) -> str:
        return str((files.load_or_skip(self.home / "seen" / file_name(agent, session_id)) or {}).get("stamp", ""))

    def keep(self, session: Session, projects: Sequence[Project]) -> None:
        path = self.conversations / file_name(session.agent, session.id)
        earlier = self.kept(path)
        names = (earlier.projects if earlier else {}) | {project.key: project.name for project in projects}
        turns = [stored_turn(turn) for turn in session.turns]
        files.save(path, {**session._asdict(), "turns": turns, "projects": names}, durable=False)

    def kept(self, path: Path) -> Kept | None:
        stored: dict[str, Any] = files.load_or_skip(path) or {}
        try:
            fields = files.known_fields(stored, Session._fields)
            fields["turns"] = tuple(loaded_turn(turn) for turn in stored["turns"])
            fields["warnings"] = ()
            return Kept(Session(**fields), stored["projects"])
        except (KeyError, TypeError, AttributeError):
            return None

    def find_kept(self, session_id: str) -> list[Kept]:
        """By id, or by the start of one."""
        names = [name for name in fs.names_in(self.conversations, ".json") if slug(session_id) in name]
        found = [kept for name in names if (kept := self.kept(self.conversations / name))]
        exact = [kept for kept in found if kept.session.id == session_id]
        return exact or [kept for kept in found if len(session_id) >= 6 and kept.session.id.startswith(session_id)]

    def expire(self, days: int, now: float) -> None:
        """Counted from the day that a conversation was taken in, so an old import is not lost at once."""
        with contextlib.suppress(OSError), os.scandir(self.conversations) as entries:
            for entry in entries:
                if not days or entry.stat().st_mtime < now - days * DAY:
                    os.unlink(entry.path)
