"""What the store knows of sessions, with one file for each session in each of these folders.

tickets/                  it has ended, and still has to be taken in
seen/                     the state of its transcript when it was last taken in
projects/<key>/open/      it waits to be closed for this project
projects/<key>/closed/    it was closed for this project
conversations/            what was said, for search and for closing once the transcript is gone
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, digest, slug
from session_close.model.project import Project
from session_close.model.session import Session, Turn
from session_close.store import files

FORGOTTEN = "forgotten"
_SHORTEST_PREFIX = 6
# Up to this many conversations, looking at the age of each costs nothing. More are looked at once a day.
_FEW_CONVERSATIONS = 50


class TrackedSession(Struct, frozen=True):
    """A session as one project last saw it."""

    id: str
    agent: str
    at: float
    transcript: str = ""
    title: str = ""
    stamp: str = ""  # of the transcript, to notice that the session went on
    last_turn: str = ""


class StoredConversation(Struct, frozen=True):
    session: Session
    projects: dict[str, str]  # key to name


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

    def track(self, project_key: str, session: TrackedSession, *, is_open: bool) -> None:
        """Note that a session is open in a project, or closed."""
        name = file_name(session.agent, session.id)
        files.save(self._tracked_folder(project_key, is_open) / name, asdict(session), durable=False)
        fs.remove(self._tracked_folder(project_key, not is_open) / name)

    def tracked(self, project_key: str, *, is_open: bool) -> list[TrackedSession]:
        """List a project's open sessions or its closed ones, newest first."""
        folder = self._tracked_folder(project_key, is_open)
        sessions = []
        for name in fs.names_in(folder, ".json"):
            session = _load_tracked(folder / name)
            if session:
                sessions.append(session)
        return sorted(sessions, key=lambda session: session.at, reverse=True)

    def find_tracked(self, project_key: str, agent: str, session_id: str, *, is_open: bool) -> TrackedSession | None:
        """Find a session among a project's open ones, or among its closed ones."""
        folder = self._tracked_folder(project_key, is_open)
        return _load_tracked(folder / file_name(agent, session_id))

    def count_open(self, project_key: str) -> int:
        folder = self._tracked_folder(project_key, is_open=True)
        return len(fs.names_in(folder, ".json"))

    def _tracked_folder(self, project_key: str, is_open: bool) -> Path:
        state = "open" if is_open else "closed"
        return self.home / "projects" / project_key / state

    def note_seen(self, agent: str, session_id: str, stamp: str) -> None:
        """Remember the state in which a transcript was taken in. FORGOTTEN keeps it from being taken in again."""
        path = self.home / "seen" / file_name(agent, session_id)
        files.save(path, {"stamp": stamp, "talk_counts": True}, durable=False)

    def seen(self, agent: str, session_id: str) -> str:
        """The stamp that `note_seen` was last given; empty for a session that was never taken in."""
        return str(self._seen(agent, session_id).get("stamp", ""))

    def may_be_passed_over(self, agent: str, session_id: str) -> bool:
        """Whether a session was taken in by a release that did not note one with only talk as open."""
        return not self._seen(agent, session_id).get("talk_counts")

    def _seen(self, agent: str, session_id: str) -> dict[str, Any]:
        return files.load_or_skip(self.home / "seen" / file_name(agent, session_id)) or {}

    def save_conversation(self, session: Session, projects: Sequence[Project]) -> None:
        """Store a conversation. It stays with the projects that it was stored for earlier."""
        path = self.conversations / file_name(session.agent, session.id)
        earlier = self.read_conversation(path)
        names = dict(earlier.projects) if earlier else {}
        for project in projects:
            names[project.key] = project.name

        content = asdict(session)
        content["turns"] = [stored_turn(turn) for turn in session.turns]
        content["projects"] = names
        files.save(path, content, durable=False)

    def read_conversation(self, path: Path) -> StoredConversation | None:
        """Read a stored conversation. None if it is missing or damaged."""
        stored: dict[str, Any] = files.load_or_skip(path) or {}
        try:
            fields = files.known_fields(stored, Session.__struct_fields__)
            fields["turns"] = tuple(loaded_turn(turn) for turn in stored["turns"])
            fields["warnings"] = ()
            return StoredConversation(Session(**fields), stored["projects"])
        except (KeyError, TypeError, AttributeError):
            return None

    def find_conversations(self, session_id: str) -> list[StoredConversation]:
        """Find the stored conversations with this id or, failing that, those whose id starts with it."""
        name_part = slug(session_id)
        candidates = []
        for name in fs.names_in(self.conversations, ".json"):
            conversation = self.read_conversation(self.conversations / name) if name_part in name else None
            if conversation:
                candidates.append(conversation)

        exact = [one for one in candidates if one.session.id == session_id]
        if exact or len(session_id) < _SHORTEST_PREFIX:
            return exact
        return [one for one in candidates if one.session.id.startswith(session_id)]

    def expire(self, days: int, now: float) -> None:
        """Delete old conversations. Age counts from the day of taking in, so an old import is not lost at once."""
        note = self.home / "cache" / "expiry.json"
        this_check = {"day": int(now // DAY), "days": days}
        if days and files.load_or_skip(note) == this_check:
            return

        remaining = 0
        with contextlib.suppress(OSError), os.scandir(self.conversations) as entries:
            for entry in entries:
                if days and entry.stat().st_mtime >= now - days * DAY:
                    remaining += 1
                else:
                    os.unlink(entry.path)
        if remaining > _FEW_CONVERSATIONS:
            with contextlib.suppress(SessionCloseError):
                files.save(note, this_check, durable=False)


def file_name(agent: str, session_id: str) -> str:
    """Name a session's file. The slugs are for people; the digest keeps sessions apart."""
    unique = digest(agent, session_id, size=6)
    return f"{slug(agent)}-{slug(session_id)}-{unique}.json"


def stored_turn(turn: Turn) -> dict[str, Any]:
    """Turn a turn into JSON's types, without its empty fields."""
    return {field: value for field, value in asdict(turn).items() if value}


def loaded_turn(stored: dict[str, Any]) -> Turn:
    fields = files.known_fields(stored, Turn.__struct_fields__)
    fields.setdefault("text", "")
    fields["paths"] = tuple(fields.get("paths", ()))
    return Turn(**fields)


def _load_tracked(path: Path) -> TrackedSession | None:
    stored = files.load_or_skip(path) or {}
    try:
        return TrackedSession(**files.known_fields(stored, TrackedSession.__struct_fields__))
    except TypeError:
        return None
