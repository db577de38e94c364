"""IDENTIFY: which session is being closed, and which projects it touched."""

import contextlib
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.agents.known import calling_sessions
from session_close.base.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.context import Context, StrPath
from session_close.git.repository import Repository
from session_close.merging.evidence import QuoteFinder
from session_close.model.event import Extraction
from session_close.model.project import GitFacts, Project
from session_close.model.session import FULL_OUTPUT, Session, Transcript
from session_close.projects import settings
from session_close.projects import touched as touching
from session_close.projects.memory_file import with_memory_file
from session_close.projects.touched import Touched
from session_close.sessions import open_sessions
from session_close.store.database import FORGOTTEN

_WITHHELD = "No extractor or brief gets what was said around the work there."
_MOST_OTHERS = 10  # sessions that are read beside the presumed one


class _Match(Struct, frozen=True):
    session: Session | None
    quotes: int  # how many of them it holds


def best_session(
    context: Context, presumed: Session | None, quotes: list[str], project: str, output_limit: int
) -> Session | None:
    """Take the recent session that holds the most quotes. The presumed one wins a tie."""
    best = _Match(presumed, count_held(presumed, quotes) if presumed else 0)
    if best.quotes == len(quotes):
        return presumed

    for other in _other_transcripts(context, presumed, project):
        # An id goes stale when a newer session starts, so an older one is no rival to a good match.
        if best.session and best.quotes > len(quotes) / 2 and other.modified < best.session.ended:
            continue
        try:
            session = discovery.read(Path(other.path), output_limit=output_limit).unclaimed()
        except SessionCloseError:
            continue
        held = count_held(session, quotes)
        if held > best.quotes:
            best = _Match(session, held)
        if held == len(quotes):
            break
    return best.session


def count_held(session: Session, quotes: list[str]) -> int:
    finder = QuoteFinder(session, ())
    return sum(1 for quote in quotes if finder.find(quote))


def _other_transcripts(context: Context, presumed: Session | None, project: str) -> list[Transcript]:
    """List the other sessions that the environment names, then the project's, newest first."""
    found = [discovery.find(session_id) for session_id in calling_sessions()]
    # A project's name may make sense only together with its session. If it makes none, that is said later.
    with contextlib.suppress(SessionCloseError):
        found += open_sessions.on_disk(context.project(project))

    others: list[Transcript] = []
    for transcript in found:
        if transcript is None or transcript in others or (presumed and transcript.id == presumed.id):
            continue
        if context.store.sessions.seen(transcript.agent, transcript.id) != FORGOTTEN:
            others.append(transcript)
        if len(others) == _MOST_OTHERS:
            break
    return others


class LiveSession(Struct, frozen=True):
    """A session that was recorded through the API, and so names its own project."""

    session: Session
    project: Project


class Request(Struct, frozen=True):
    """What the caller asks to close. Whatever is left empty is found out."""

    project: str = ""
    session: str = ""
    transcript: StrPath | None = None
    memory_file: StrPath | None = None
    events: Extraction | None = None  # the caller's own, in place of an extractor's
    extractor: str = ""
    live: LiveSession | None = None
    output_limit: int = FULL_OUTPUT
    calling: str = ""  # the id of the session that asks, where its host says so apart from the environment


class Subject(Struct, frozen=True):
    session: Session | None
    touched: list[Touched]
    warnings: tuple[str, ...] = ()
    named: bool = False  # the user named the project
    withheld: Collection[str] = ()  # the ids of the turns in and around a project that is switched off
    others: Sequence[Touched] = ()  # in a catch-up, the projects that it touched and is not closed for here

    def shown(self, session: Session | None) -> Session | None:
        """Give the session without the turns that are withheld."""
        if session is None or not self.withheld:
            return session
        return replace(session, turns=tuple(turn for turn in session.turns if turn.id not in self.withheld))


def identify(context: Context, request: Request) -> Subject:
    """Find the session and its projects. A caller who brings events can do without a session."""
    if request.live:
        return _of_live_session(request.live)
    if request.session and not request.transcript:
        stopped_in = _project_of_stopped_session(context, request.session)
        request = replace(request, project=request.project or stopped_in)

    session = _find_session(context, request)
    subject = _of_session(context, session, request) if session else _without_session(context, request)
    if request.memory_file:
        return _with_memory_file(context, subject, request.memory_file)
    return subject


def _of_live_session(live: LiveSession) -> Subject:
    settings.require_on(live.project)
    session = live.session
    git = GitFacts()
    # Git tells of this machine's checkout, which is not where a remote caller worked.
    if session.cwd:
        git = Repository(live.project).facts(session.started, session.ended)
    return Subject(session, [Touched(live.project, (), git)], named=True)


def _project_of_stopped_session(context: Context, session_id: str) -> str:
    """Name the project of a live session that is closed again, since no folder tells. Empty for any other session."""

    state = context.store.live.states.get(session_id)
    if state is None:
        return ""
    if not state.report:
        raise ConflictError(f"Session {state.id} is still running.", "Stop it first.")
    return state.project.name if context.store.is_tenant else state.project.key


def _of_session(context: Context, session: Session, request: Request) -> Subject:
    def git_facts(project: Project) -> GitFacts:
        return Repository(project).facts(session.started, session.ended, session.branch)

    if not session.cwd and context.cwd:
        session = replace(session, cwd=str(context.cwd))

    if request.project:
        identified = touching.identify(session, context.projects)
        named = _named_project(context, request.project, session, identified.touched)
        settings.require_on(named.project)
        touched = [replace(named, git=git_facts(named.project))]
    else:
        identified = touching.identify(session, context.projects, git_facts)
        touched = identified.touched
    if not touched and identified.switched_off:
        settings.require_on(identified.switched_off[0])
    if not touched:
        gone = "" if os.path.isdir(session.cwd) else ", which does not exist here"
        raise NotFoundError(
            f"Session {session.id} shows no work on any project; it ran in {session.cwd}{gone}.",
            "Name the project, or give its path, as the first argument.",
        )

    warnings = identified.warnings + [f"{settings.off_notice(one)} {_WITHHELD}" for one in identified.switched_off]
    for one in touched:
        warnings += one.project.settings.problems
        if one.git.problem:
            warnings.append(one.git.problem)
        if len(touched) == 1 or one.turns:
            warnings += touching.disagreements(session, one)
    return Subject(
        session,
        touched,
        (*session.warnings, *warnings),
        named=bool(request.project),
        withheld=touching.withheld(session, context.projects) if identified.switched_off else (),
    )


def _named_project(context: Context, name: str, session: Session, touched: list[Touched]) -> Touched:
    """Find the project that the user named, with the session's work on it if there was any."""
    project = context.projects.named(name, context.cwd, [one.project for one in touched], session.cwd)
    for one in touched:
        if one.project.key == project.key:
            reasons = ("named by the user", *one.project.reasons)
            return Touched(replace(one.project, reasons=reasons), one.turns)
    return Touched(replace(project, reasons=("named by the user",)), ())


def _without_session(context: Context, request: Request) -> Subject:
    project = context.project(request.project)
    settings.require_on(project)
    reason = "named by the user" if request.project else "the working folder"
    touched = Touched(replace(project, reasons=(reason,)), (), Repository(project).facts(0, 0))
    return Subject(None, [touched], named=bool(request.project))


def _with_memory_file(context: Context, subject: Subject, file: StrPath) -> Subject:
    if len(subject.touched) > 1:
        names = ", ".join(one.project.name for one in subject.touched)
        raise SessionCloseError(f"--memory-file is for one project, and this session touched {names}.", "Name one.")
    only = subject.touched[0]
    project = with_memory_file(only.project, context.path(file))
    return replace(subject, touched=[replace(only, project=project)])


def _find_session(context: Context, request: Request) -> Session | None:
    if request.transcript:
        return discovery.read(context.path(request.transcript), output_limit=request.output_limit)

    if request.session:
        return _session_by_id(context, request.session, request)
    if context.store.is_tenant:
        return _newest_session(context, request)

    calling = request.calling or discovery.calling_session()
    presumed = _session_by_id(context, calling, request) if calling else _newest_session(context, request)
    session = best_session(context, presumed, _quotes(request), request.project, request.output_limit)
    if session and calling and session is not presumed:
        note = f"The quotes are in session {session.id}, so it is closed in place of the one in the environment."
        return replace(session, warnings=(*session.warnings, note))
    return session


def _session_by_id(context: Context, session_id: str, request: Request) -> Session | None:
    session = open_sessions.by_id(context, session_id, request.output_limit)
    if session is None and (request.session or request.events is None):
        raise NotFoundError(
            f"There is no session {session_id!r}.", "`session-close sessions` lists them; --transcript takes a file."
        )
    return session


def _newest_session(context: Context, request: Request) -> Session | None:
    """Take the project's newest open session or, failing that, its newest closed one."""
    project = context.project(request.project)
    settings.require_on(project)
    session = next(open_sessions.sessions_of(context, project, request.output_limit, only_open=True), None)
    if session:
        return session

    session = next(open_sessions.sessions_of(context, project, request.output_limit, only_open=False), None)
    if request.events is None:
        if session is None:
            raise NotFoundError(
                f"No session was found for {project.name}.", "Name one with --session ID or --transcript FILE."
            )
        return session
    # Events that quote nothing of a closed session are not about it.
    quotes = _quotes(request)
    if session and (not quotes or count_held(session, quotes)):
        return session
    return None


def _quotes(request: Request) -> list[str]:
    """List the caller's own quotes from the session."""
    if request.events is None:
        return []
    return [event.quote for event in request.events.events if event.quote and not event.file]
