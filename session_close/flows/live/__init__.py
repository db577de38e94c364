"""The live lifecycle, for agents that have no transcript: start, record, stop, end. A stop is an ordinary close."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.extract import extractors
from session_close.flows import capture, propose, resume
from session_close.flows.live import intake
from session_close.flows.subject import Subject
from session_close.git.repository import Repository
from session_close.model.event import Extraction
from session_close.model.project import GitFacts, Project
from session_close.model.session import Session, Turn
from session_close.sources.identify import Touched
from session_close.sources.locate import Locator
from session_close.store import tenants
from session_close.store.live import Live, Report, State
from session_close.store.root import Store
from session_close.store.sessions import file_name
from session_close.text import digest


class Started(NamedTuple):
    session_id: str
    context: str
    context_tokens: int


class NameLocator(Locator):
    """For callers to whom a project is a name and never a path. Only one that runs on this machine has a folder."""

    def __init__(self, store: Store, *, has_folder: bool) -> None:
        super().__init__(store)
        self.has_folder = has_folder and not store.is_tenant

    def named(self, name: str, cwd: Path, also: Iterable[Project] = (), launched_in: str = "") -> Project:
        name = intake.name(name, "project")
        if self.has_folder and name.casefold() in ((here := self.at(cwd)).name.casefold(), here.key):
            return here
        plain = self.by_name_only(name)
        if self.store.is_tenant:
            return plain
        matches = [known for known in self.known if name.casefold() in (known.name.casefold(), known.key)]
        # A name that has memory of its own keeps it when a repository of that name turns up later.
        matches = [known for known in matches if known.key == plain.key] or matches
        if len(matches) > 1:
            keys = ", ".join(known.key for known in matches)
            raise SessionCloseError(f"Several projects are named {name!r}.", f"Name one of {keys}.")
        return self.restore(matches[0]) if matches else plain

    def choose(self, name: str, cwd: Path, memory_file: Path | None = None) -> Project:
        return self.at(cwd) if self.has_folder and not name else self.named(name, cwd)

    def around(self, cwd: Path) -> Project | None:
        return super().around(cwd) if self.has_folder else None


def project_for(locator: Locator, name: str, cwd: Path) -> Project:
    """A name that nothing here has becomes a project without a folder."""
    name = intake.text(name, "project", 4096)
    if locator.store.is_tenant and name:
        name = intake.name(name, "project")
    try:
        return locator.choose(name, cwd)
    except NotFoundError:
        if "/" in name or os.sep in name or name.startswith("~"):
            raise
        return locator.by_name_only(intake.name(name, "project"))


def context(
    locator: Locator, project: Project, prompt: str, budget: int | None, now: float, report: Callable[[str], None]
) -> str:
    capture.catch_up(locator, project, now)
    return resume.resume(locator, project, now, report, budget, intake.text(prompt, "prompt"))


def start(
    locator: Locator, project: Project, prompt: str, content_id: str, agent: str, timestamp: intake.Moment, now: float
) -> str:
    """Each start is a session of its own, under an id of ours, so a caller's repeated id overwrites nothing."""
    store, at = locator.store, intake.moment(timestamp, now)
    is_local = locator.has_folder if isinstance(locator, NameLocator) else not store.is_tenant
    state = State(
        id=tenants.new_session_id(store),
        agent=intake.name(agent, "agent"),
        content_session_id=intake.name(content_id, "content_session_id") if content_id else "",
        project=project,
        started=at,
        lag=now - at,
        cwd=project.checkout if is_local else "",
    )
    turns = [intake.message(prompt, "user")._replace(at=at)] if prompt.strip() else []
    locator.register(project)
    Live(store.home).begin(state, turns)
    return state.id


def message(store: Store, session_id: str, content: str, role: str, timestamp: intake.Moment, now: float) -> int:
    turn = intake.message(content, role)
    return _add(store, session_id, [turn._replace(at=intake.moment(timestamp, 0.0))], now)


def tool_use(store: Store, session_id: str, tool: str, given: Any, returned: Any, now: float, *, failed: bool) -> int:
    cwd = Live(store.home).get(session_id).cwd
    return _add(store, session_id, intake.tool_use(tool, given, returned, cwd, failed=failed), now)


def file_change(store: Store, session_id: str, path: str, now: float) -> int:
    if not intake.text(path, "path", 4096).strip():
        raise SessionCloseError("path is empty.", "Name the file that changed.")
    return tool_use(store, session_id, "Edit", {"path": path}, "", now, failed=False)


def _add(store: Store, session_id: str, turns: Sequence[Turn], now: float) -> int:
    live = Live(store.home)
    with live.locked(session_id) as state:
        if state.report:
            raise ConflictError(f"Session {state.id} is stopped.", "Start a new session to record more.")
        return live.append(state.id, [turn._replace(at=turn.at or now - state.lag) for turn in turns])


def stop(
    store: Store, session_id: str, source_of_events: Extraction | str, now: float, progress: Callable[[str], None]
) -> Report:
    """A failure leaves the session running. A second stop only returns the first one's report."""
    live = Live(store.home)
    with live.locked(session_id) as state:
        report = state.report or _close(Locator(store), state, source_of_events, now, progress)
        if not state.report:
            live.save(state._replace(report=report))
        live.drop_log(state.id)
    return report


def end(store: Store, session_id: str, now: float, progress: Callable[[str], None]) -> Report:
    report, live = stop(store, session_id, "rules", now, progress), Live(store.home)
    if not (state := live.get(session_id)).ended:
        live.save(state._replace(ended=True))
    return report


def project_of(store: Store, session_id: str) -> str:
    """The name by which to close a live session again, since no folder tells; empty for any other session."""
    state = Live(store.home).find(session_id)
    if state and not state.report:
        raise ConflictError(f"Session {state.id} is still running.", "Stop it first.")
    return "" if not state else state.project.name if store.is_tenant else state.project.key


def _close(
    locator: Locator, state: State, source_of_events: Extraction | str, now: float, progress: Callable[[str], None]
) -> Report:
    store, project = locator.store, state.project
    if isinstance(source_of_events, str):
        source_of_events = extractors.choose(source_of_events)
    events = Live(store.home).events(state.id)
    turns = tuple(
        turn._replace(id=digest(state.id, f"{number}/{position}", size=16))
        for number, own in events
        for position, turn in enumerate(own)
        if turn.text.strip()
    )
    times = [turn.at for turn in turns] or [state.started]
    session = Session(state.id, state.agent, turns, min(times), max(times), cwd=state.cwd)
    records = capture.take_in(locator, session, now, project)
    # Git tells of this machine's checkout, which is not where a remote caller worked.
    git = Repository(project).facts(session.started, session.ended) if state.cwd else GitFacts()
    subject = Subject(session, [Touched(project, (), git)], named=True)
    proposal = propose.propose(locator, subject, source_of_events, now, progress)

    # The kept conversation is about to be the only copy of acknowledged events, and is not flushed when written.
    kept = store.sessions.conversations / file_name(session.agent, session.id)
    with contextlib.suppress(FileNotFoundError), open(kept, "r+b") as file:
        os.fsync(file.fileno())
    observations = sum(change.origin == "event" for change in proposal.changes)
    entries = sum(turn.role != "tool" for turn in turns) if kept.exists() else 0
    # A close with nothing to review writes the caller's handoff as a record at once.
    recorded = bool(records) or (any(proposal.handoff) and any(state.id in p.name for p in store.records.paths()))
    return Report(state.id, len(events), observations, recorded, entries, proposal.id)
