"""A project's sessions: those that a hook marked, and those that only the agent's own folders know of."""

import os
from collections.abc import Iterator
from pathlib import Path

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.git import checkout
from session_close.model.project import Project
from session_close.model.session import Session, Transcript
from session_close.projects import touched as touching
from session_close.sources import transcripts
from session_close.store.sessions import FORGOTTEN, TrackedSession


def mark_of(session: Session) -> TrackedSession:
    last = session.turns[-1].id if session.turns else ""
    return TrackedSession(
        session.id, session.agent, session.ended, session.path, session.title, fs.stamp(session.path), last
    )


def is_closed(context: Context, project: Project, session: Session) -> bool:
    """False again once a closed session has gone on."""
    mark = context.store.sessions.marked(project.key, session.agent, session.id, is_open=False)
    return mark is not None and mark.last_turn == mark_of(session).last_turn


def on_disk(project: Project, since: float = 0) -> list[Transcript]:
    if not project.root:
        return []
    repository = checkout.find(Path(project.root))
    folders = repository.worktrees() if repository else [Path(project.root)]
    return transcripts.discover(since=since, under=[str(folder) for folder in folders])


def sessions_of(context: Context, project: Project, output_limit: int, *, only_open: bool) -> Iterator[Session]:
    """Newest first, and read one at a time."""
    store = context.store.sessions
    marked = store.marks(project.key, is_open=True) + ([] if only_open else store.marks(project.key, is_open=False))
    queue = {(mark.agent, mark.id): (mark.at, mark.transcript, True) for mark in marked}
    for found in on_disk(project):
        seen, stamp = store.seen(found.agent, found.id), fs.stamp(found.path)
        closed = store.marked(project.key, found.agent, found.id, is_open=False)
        if seen != FORGOTTEN and not (only_open and stamp and stamp in (seen, closed and closed.stamp)):
            queue.setdefault((found.agent, found.id), (found.modified, found.path, False))
    for (_, session_id), (_, path, is_marked) in sorted(queue.items(), key=lambda entry: -entry[1][0]):
        session = _load(context, session_id, path, output_limit)
        if not session or not session.turns:
            continue
        projects = [project] if is_marked else _touched_within(context, session, project)
        if any(not only_open or not is_closed(context, one, session) for one in projects):
            yield session


def by_id(context: Context, session_id: str, output_limit: int) -> Session | None:
    """Read a session from its agent's folder or, if it was imported from elsewhere or has expired, from the store."""
    found = None if context.store.is_tenant else transcripts.find(session_id)
    if found:
        return transcripts.read(Path(found.path), output_limit=output_limit)
    sessions = context.store.sessions
    marks = (
        m
        for known in context.projects.known
        for state in (True, False)
        for m in sessions.marks(known.key, is_open=state)
    )
    path = next((mark.transcript for mark in marks if mark.id == session_id), "")
    return _load(context, session_id, path, output_limit)


def _load(context: Context, session_id: str, path: str, output_limit: int) -> Session | None:
    try:
        if path:
            return transcripts.read(Path(path), output_limit=output_limit)
    except SessionCloseError:
        pass
    kept = context.store.sessions.find_kept(session_id)
    return kept[0].session if len(kept) == 1 else None


def _touched_within(context: Context, session: Session, project: Project) -> list[Project]:
    """A folder of repositories stands for all of them."""
    touched = [one.project for one in touching.identify(session, context.projects).touched]
    is_repository = os.path.exists(os.path.join(project.root, ".git"))
    return [
        one
        for one in touched
        if one.key == project.key or (not is_repository and touching.within(one.root, project.root))
    ]
