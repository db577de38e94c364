"""A project's sessions: those that the store tracks, and those that only the agent's own folders know of."""

import contextlib
import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from session_close.agents import discovery
from session_close.agents.conversation import ToolInputs
from session_close.base import home
from session_close.base.errors import SessionCloseError
from session_close.context import Context
from session_close.git import checkout
from session_close.model.project import Project
from session_close.model.session import OUTCOMES_ONLY, Session, Transcript
from session_close.projects import touched as touching
from session_close.store.database import FORGOTTEN
from session_close.store.sessions import TrackedSession

_LATEST = 10


class Candidate(Struct, frozen=True):
    """A session that has not been read yet."""

    agent: str
    id: str
    at: float
    transcript: str
    is_tracked: bool  # else it is not known yet whether it touched the project
    cwd: str = ""  # where one that is not tracked was launched


def as_tracked(session: Session) -> TrackedSession:
    """Describe a session as it is now, for a project's open or closed sessions."""
    return TrackedSession(
        id=session.id,
        agent=session.agent,
        at=session.ended,
        transcript=session.path,
        title=session.title,
        stamp=home.stamp(session.path),
        last_turn=_last_turn(session),
        branch=session.branch,
    )


def is_closed(context: Context, project: Project, session: Session) -> bool:
    """Whether a session was closed for a project, and has not gone on since."""
    closed = context.store.sessions.find_tracked(project.key, session.agent, session.id, is_open=False)
    return closed is not None and closed.last_turn == _last_turn(session)


def touched_if_allowed(context: Context, session: Session) -> list[touching.Touched] | None:
    """List what a session touched. None if only its own close may read it: it is forgotten, or was partly off."""
    if context.store.sessions.is_forgotten(session):
        return None
    touched, _, switched_off = touching.identify(session, context.projects)
    return None if switched_off else touched


def is_worth_reading(session: Session, touched: touching.Touched) -> bool:
    """Whether a session waits for a close: a person said something in it, or it worked on the project."""
    return bool(touched.turns) or session.has_user_words


def on_disk(
    project: Project,
    since: float = 0,
    most: int = 0,
    problems: list[str] | None = None,
    watched: dict[str, str] | None = None,
) -> list[Transcript]:
    """Find the transcripts of sessions that ran in or around a project's folders, newest first."""
    under = folders_of(project)
    return discovery.discover(since=since, most=most, watched=watched, under=under, problems=problems) if under else []


def folders_of(project: Project) -> list[str]:
    """List a project's checkouts, and where it used to be."""
    if not project.root:
        return []
    root = Path(project.root)
    repository = checkout.find(Path(project.checkout or root))
    folders = repository.worktrees() if repository else [root]
    if repository and repository.top not in folders:
        folders.append(repository.top)
    return [*map(str, folders), *project.former_folders]


def sessions_of(
    context: Context, project: Project, output_limit: int, *, only_open: bool, since: float = 0
) -> Iterator[Session]:
    """Yield a project's sessions, newest first, reading one at a time."""
    is_attended = cache(partial(_has_attended_session, context, project))
    for candidate in candidates_of(context, project, only_open):
        if not candidate.is_tracked and candidate.at < since:
            continue
        session = load(context, candidate.id, candidate.transcript, output_limit)
        if not session or not session.turns or context.store.sessions.is_forgotten(session):
            continue
        projects = [project]
        if not candidate.is_tracked:
            touched = part_of(touching.identify(session, context.projects).touched, project)
            projects = [one.project for one in touched if not only_open or is_worth_reading(session, one)]
        if only_open:
            projects = [one for one in projects if not is_closed(context, one, session)]
        if not projects:
            continue
        # Where someone works only headless, a close that names no session can mean no other.
        if any(turn.headless for turn in session.turns) and is_attended():
            session = session.unclaimed()
        yield session


def by_id(context: Context, session_id: str, output_limit: int) -> Session | None:
    """Read a session from its agent's folder or, if it was imported from elsewhere or has expired, from the store."""
    found = None if context.store.is_tenant else discovery.find(session_id)
    if found:
        return discovery.read(Path(found.path), output_limit=output_limit)
    return load(context, session_id, _tracked_transcript(context, session_id), output_limit)


def _has_attended_session(context: Context, project: Project) -> bool:
    """Whether a person spoke in one of a project's latest sessions. A tool's many runs hide no tracked one."""
    candidates = candidates_of(context, project, only_open=False)
    tracked = [one for one in candidates if one.is_tracked]
    for candidate in dict.fromkeys(tracked[:_LATEST] + candidates[:_LATEST]):
        session = load(context, candidate.id, candidate.transcript, OUTCOMES_ONLY)
        if session and session.has_user_words:
            return True
    return False


def _last_turn(session: Session) -> str:
    return session.turns[-1].id if session.turns else ""


def candidates_of(context: Context, project: Project, only_open: bool) -> list[Candidate]:
    """List a project's sessions without reading them, newest first."""
    sessions = context.store.sessions
    tracked = sessions.tracked(project.key, is_open=True)
    if not only_open:
        tracked += sessions.tracked(project.key, is_open=False)

    candidates = {}
    for one in tracked:
        candidates[one.agent, one.id] = Candidate(one.agent, one.id, one.at, one.transcript, is_tracked=True)
    for found in on_disk(project):
        if (found.agent, found.id) in candidates or sessions.seen(found.agent, found.id) == FORGOTTEN:
            continue
        if only_open and _is_unchanged(context, project, found):
            continue
        candidates[found.agent, found.id] = Candidate(
            found.agent, found.id, found.modified, found.path, is_tracked=False, cwd=found.cwd
        )
    return sorted(candidates.values(), key=lambda candidate: candidate.at, reverse=True)


def _is_unchanged(context: Context, project: Project, found: Transcript) -> bool:
    """Whether a transcript is as it was when it was taken in, or when it was closed."""
    sessions = context.store.sessions
    stamp = home.stamp(found.path)
    if not stamp:
        return False
    closed = sessions.find_tracked(project.key, found.agent, found.id, is_open=False)
    return stamp == sessions.seen(found.agent, found.id) or (closed is not None and closed.stamp == stamp)


def _tracked_transcript(context: Context, session_id: str) -> str:
    """The path that any project has noted for a session; empty if none has."""
    return next((one.transcript for one in context.store.sessions.every_tracked() if one.id == session_id), "")


def load(
    context: Context, session_id: str, path: str, output_limit: int, inputs: ToolInputs | None = None
) -> Session | None:
    """Read a transcript or, if that fails, the session's stored conversation."""
    if path:
        with contextlib.suppress(SessionCloseError):
            return discovery.read(Path(path), output_limit=output_limit, inputs=inputs)
    return stored(context, session_id)


def stored(context: Context, session_id: str) -> Session | None:
    found = context.store.sessions.find_conversations(session_id)
    return found[0].session if len(found) == 1 else None


def part_of(touched: list[touching.Touched], project: Project) -> list[touching.Touched]:
    """Pick what a session touched of a project. A folder of repositories stands for all of them."""
    is_repository = os.path.exists(os.path.join(project.root, ".git"))
    found = []
    for one in touched:
        is_inside = not is_repository and touching.within(one.project.root, project.root)
        if one.project.key == project.key or is_inside:
            found.append(one)
    return found
