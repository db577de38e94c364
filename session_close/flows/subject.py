"""IDENTIFY: which session is being closed, and which projects it touched."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from session_close.errors import NotFoundError, SessionCloseError
from session_close.flows import open_sessions
from session_close.git.repository import Repository
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.project import GitFacts, Project
from session_close.model.session import Session
from session_close.reconcile.evidence import QuoteFinder
from session_close.sources import identify, transcripts
from session_close.sources.identify import Touched
from session_close.sources.locate import Locator, with_memory_file


class Request(NamedTuple):
    cwd: Path
    project: str = ""
    session: str = ""
    transcript: Path | None = None
    memory_file: Path | None = None


class Subject(NamedTuple):
    session: Session | None
    touched: list[Touched]
    warnings: tuple[str, ...] = ()
    named: bool = False  # the user named the project


def find(
    locator: Locator, request: Request, *, quotes: Sequence[str] | None = None, output_limit: int = FULL_OUTPUT
) -> Subject:
    """`quotes` are those of events that the caller brings. Such events can do without a session."""
    session = _session(locator, request, quotes, output_limit)
    subject = _of_session(locator, session, request) if session else _without_session(locator, request)
    if request.memory_file:
        if len(subject.touched) > 1:
            names = ", ".join(one.project.name for one in subject.touched)
            raise SessionCloseError(f"--memory-file is for one project, and this session touched {names}.", "Name one.")
        one = subject.touched[0]
        chosen = with_memory_file(one.project, request.cwd / request.memory_file.expanduser())
        subject = subject._replace(touched=[one._replace(project=chosen)])
    return subject


def _of_session(locator: Locator, session: Session, request: Request) -> Subject:
    def facts(project: Project) -> GitFacts:
        return Repository(project).facts(session.started, session.ended, session.branch)

    if not session.cwd and not locator.store.is_tenant:
        session = session._replace(cwd=str(request.cwd))
    touched, warnings = identify.identify(session, locator, None if request.project else facts)
    if request.project:
        project = locator.named(request.project, request.cwd, (one.project for one in touched), session.cwd)
        found = next((one for one in touched if one.project.key == project.key), None)
        project = found.project if found else project
        reasons = ("named by the user", *(found.project.reasons if found else ()))
        touched = [Touched(project._replace(reasons=reasons), found.turns if found else (), facts(project))]
    if not touched:
        gone = "" if os.path.isdir(session.cwd) else ", which does not exist here"
        raise NotFoundError(
            f"Session {session.id} shows no work on any project; it ran in {session.cwd}{gone}.",
            "Name the project, or give its path, as the first argument.",
        )
    warnings += [
        warning for one in touched if len(touched) == 1 or one.turns for warning in identify.disagreements(session, one)
    ]
    return Subject(session, touched, (*session.warnings, *warnings), bool(request.project))


def _without_session(locator: Locator, request: Request) -> Subject:
    project = locator.choose(request.project, request.cwd)
    reasons = ("named by the user" if request.project else "the working folder",)
    touched = Touched(project._replace(reasons=reasons), (), Repository(project).facts(0, 0))
    return Subject(None, [touched], named=bool(request.project))


def _session(locator: Locator, request: Request, quotes: Sequence[str] | None, output_limit: int) -> Session | None:
    if request.transcript:
        return transcripts.read(request.cwd / request.transcript.expanduser(), output_limit=output_limit)
    is_tenant = locator.store.is_tenant
    if wanted := request.session or ("" if is_tenant else transcripts.calling_session()):
        if not is_tenant and (found := transcripts.find(wanted)):
            return transcripts.read(Path(found.path), output_limit=output_limit)
        if session := open_sessions.recall(locator, wanted, output_limit):
            return session
        if request.session or quotes is None:
            raise NotFoundError(
                f"There is no session {wanted!r}.", "`session-close sessions` lists them; --transcript takes a file."
            )
        return None

    project = locator.choose(request.project, request.cwd)
    if session := next(open_sessions.sessions_of(locator, project, output_limit, only_open=True), None):
        return session
    session = next(open_sessions.sessions_of(locator, project, output_limit, only_open=False), None)
    # Events that quote nothing of a closed session are not about it.
    if session and (not quotes or any(map(QuoteFinder(session, ()).find, quotes))):
        return session
    if quotes is None:
        raise NotFoundError(
            f"No session was found for {project.name}.", "Name one with --session ID or --transcript FILE."
        )
    return None
