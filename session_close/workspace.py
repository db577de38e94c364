"""The public Python API. It only delegates, and imports each flow on first use to keep start-up short."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from session_close import config
from session_close.sources.locate import Locator
from session_close.store.root import Store
from session_close.text import DAY

if TYPE_CHECKING:
    from session_close.extract.brief import Brief
    from session_close.flows.doctor import Diagnosis
    from session_close.flows.forget import Forgotten
    from session_close.flows.history import Trace
    from session_close.flows.live import Started
    from session_close.flows.live.intake import Moment
    from session_close.flows.resume.glance import Summary
    from session_close.flows.sessions import Imported, Listing
    from session_close.flows.subject import Request
    from session_close.model.event import Extraction
    from session_close.model.hit import Hit
    from session_close.model.project import Project
    from session_close.model.proposal import Preview, Proposal, Receipt, Strategy, Write
    from session_close.store.live import Report
    from session_close.store.records import Record

StrPath = str | PathLike[str]
Events = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Workspace:
    """One store of memory. `project` is always a name or a path, and by default the project of `cwd`.

    `report` gets progress, and problems that do not stop a call. A `tenant` has a separate store, in which a project
    is only ever a name. Calls block and are safe from any thread or process; async code uses `asyncio.to_thread`.
    """

    def __init__(
        self,
        home: StrPath | None = None,
        *,
        cwd: StrPath | None = None,
        report: Callable[[str], None] | None = None,
        tenant: str | None = None,
    ) -> None:
        self._store = Store(Path(home).expanduser().absolute() if home else config.default_home())
        self._cwd = Path(cwd).absolute() if cwd else Path.cwd()
        self._has_folder = True  # false behind a server, whose working folder is nothing to its callers
        self._report = report or (lambda message: None)
        if tenant is not None:
            from session_close.store import tenants

            self._store.check_format()
            self._store = tenants.named(self._store, tenant)
        self._store.open()
        if self._store.sessions.has_tickets():
            from session_close.flows import capture

            for problem in capture.finish_tickets(Locator(self._store), time.time()):
                self._report(problem)

    def brief(
        self,
        project: str = "",
        *,
        session: str = "",
        transcript: StrPath | None = None,
        memory_file: StrPath | None = None,
        turns: bool = True,
    ) -> Brief:
        """What an extractor needs. The result has `text()` and `data()`."""
        from session_close.extract.brief import OUTPUT_LIMIT
        from session_close.flows import propose, subject

        locator = self._locator()
        request = self._request(project, session, transcript, memory_file)
        found = subject.find(locator, request, quotes=(), output_limit=OUTPUT_LIMIT)
        return propose.brief(locator, found, time.time(), with_turns=turns)

    def propose(
        self,
        project: str = "",
        *,
        session: str = "",
        transcript: StrPath | None = None,
        memory_file: StrPath | None = None,
        events: Events | None = None,
        extractor: str = "",
        reuse: bool = False,
    ) -> Proposal:
        """Save a proposal from `events` or an extractor. Its id is empty if there is nothing to review.

        With `reuse`, a proposal that already waits for this very close is returned, with its saved choices.
        """
        from session_close.flows import propose, subject

        given, locator = _extraction(events), self._locator()
        request = self._request(project, session, transcript, memory_file)
        found = subject.find(locator, request, quotes=None if given is None else [e.quote for e in given.events])
        if reuse and (earlier := propose.unfinished(locator, found)):
            self._report(f"Continuing with proposal {earlier.id}; --extractor makes a new one.")
            return earlier
        return propose.propose(
            locator, found, given or extractor or self._store.config.extractor, time.time(), self._report
        )

    def start_session(
        self,
        project: str = "",
        *,
        prompt: str = "",
        content_session_id: str = "",
        agent: str = "python",
        budget: int | None = None,
        timestamp: Moment = None,
    ) -> Started:
        """Begin a live session and record its prompt. The result has `session_id`, `context` and `context_tokens`."""
        from session_close.flows import live, resume

        locator, now = self._locator(), time.time()
        found = live.project_for(locator, project, self._cwd)
        context = live.context(locator, found, prompt, budget, now, self._report)
        session_id = live.start(locator, found, prompt, content_session_id, agent, timestamp, now)
        return live.Started(session_id, context, resume.tokens(context))

    def record_message(self, session_id: str, content: str, role: str = "user", *, timestamp: Moment = None) -> int:
        """Like each `record_` call, it returns the event's number once the event is on disk."""
        from session_close.flows import live

        return live.message(self._store, session_id, content, role, timestamp, time.time())

    def record_tool_use(
        self, session_id: str, tool_name: str, tool_input: Any = "", tool_output: Any = "", *, failed: bool = False
    ) -> int:
        """The input and the output are each a string or any JSON value."""
        from session_close.flows import live

        return live.tool_use(self._store, session_id, tool_name, tool_input, tool_output, time.time(), failed=failed)

    def record_file_change(self, session_id: str, path: StrPath) -> int:
        from session_close.flows import live

        return live.file_change(self._store, session_id, str(path), time.time())

    def stop_session(self, session_id: str, *, events: Events | None = None, extractor: str = "") -> Report:
        """Write the session record and save a proposal. No model is called unless `extractor` asks for one."""
        from session_close.flows import live

        source_of_events = _extraction(events) or extractor or "rules"
        return live.stop(self._store, session_id, source_of_events, time.time(), self._report)

    def end_session(self, session_id: str) -> Report:
        """Stops the session first if it is still running."""
        from session_close.flows import live

        return live.end(self._store, session_id, time.time(), self._report)

    def context(self, prompt: str = "", *, project: str = "", budget: int | None = None) -> str:
        """What `start_session` would return as context, without starting a session."""
        from session_close.flows import live

        locator = self._locator()
        found = live.project_for(locator, project, self._cwd)
        return live.context(locator, found, prompt, budget, time.time(), self._report)

    def tidy(self, project: str = "", *, memory_file: StrPath | None = None) -> Proposal:
        from session_close.flows import search, tidy

        found = self._project(project, memory_file)
        return tidy.tidy(self._locator(), found, time.time(), search.paraphrases(self._store, self._report))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        project: str = "",
        type: str = "",
        agent: str = "",
        since: str = "",
        until: str = "",
    ) -> list[Hit]:
        """Facts, superseded facts, session records and kept conversations, best first. Dates are YYYY-MM-DD."""
        from session_close.flows import search
        from session_close.model.hit import Filters

        if self._store.is_tenant and not self._store.home.exists():
            return []  # the index would create the tenant
        scope = self._project(project) if project else None
        filters = Filters(scope.key if scope else "", type, agent, since, until)
        here = Path(scope.root) if scope and scope.root else self._cwd if self._has_folder else None
        return search.search(self._locator(), query, filters, limit, here, time.time(), self._report)

    def stats(self) -> dict[str, int]:
        from session_close.flows import stats

        return stats.stats(self._locator())

    def forget(self, *, session: str = "", text: str = "", dry_run: bool = False) -> Forgotten:
        """Erase a session or a text from every file of the store. Memory files are not ours, and stay."""
        from session_close.flows import forget

        return forget.forget(self._locator(), session, text, dry_run=dry_run)

    def proposal(self, proposal_id: str) -> Proposal:
        return self._store.proposals.get(proposal_id)

    def waiting(self) -> list[Proposal]:
        from session_close.flows import apply

        return apply.waiting(self._store)

    def preview(self, proposal: Proposal) -> Preview:
        from session_close.flows import apply

        return apply.preview(self._store, proposal)

    def sections(self, proposal: Proposal, n: int) -> list[tuple[str, Strategy]]:
        """Where change `n` can be moved."""
        from session_close.flows import apply

        return apply.destinations(self._store, proposal.changes[n - 1])

    def save(self, proposal: Proposal) -> None:
        """Keep a reviewer's choices."""
        self._store.proposals.save(proposal)

    def write(self, proposal: Proposal, shown: Preview) -> Receipt:
        """Write exactly `shown`, or raise ConflictError."""
        from session_close.flows import apply

        return apply.write(self._store, proposal, time.time(), shown)

    def apply(
        self, proposal_id: str, *, only: Collection[int] | None = None, skip: Collection[int] = (), all: bool = False
    ) -> Receipt:
        """Approve and write the ticked changes, or the named ones."""
        from session_close.flows import apply
        from session_close.reconcile import choices

        chosen = choices.choose(self.proposal(proposal_id), only=only, skip=skip, everything=all)
        return apply.write(self._store, chosen, time.time())

    def undo(self, write_id: str = "", *, project: str = "") -> Receipt:
        from session_close.flows import undo

        return undo.undo(self._store, write_id, None if write_id else self._scope(project), time.time())

    def log(self, project: str = "", *, everywhere: bool = False) -> list[Write]:
        """Writes, newest first."""
        scope = None if everywhere else self._scope(project)
        return [
            write for write in self._store.journal.writes() if write.files and (not scope or write.concerns(scope))
        ][::-1]

    def why(self, text: str, *, project: str = "") -> list[Trace]:
        """Looks in this project and, if that has no such fact and none was named, in the others."""
        from session_close.flows import history

        locator = self._locator()
        here = history.why(locator, [self._project(project)], text) if project or not self._store.is_tenant else []
        return here if here or project else history.why(locator, locator.all(), text)

    def resume(self, project: str = "", *, budget: int | None = None, prompt: str = "") -> str:
        """The start-of-session brief; `budget` is in tokens."""
        from session_close.flows import capture, resume

        locator, found, now = self._locator(), self._project(project), time.time()
        capture.catch_up(locator, found, now)
        return resume.resume(locator, found, now, self._report, budget, prompt)

    def summarize(self, project: str = "", *, force: bool = False) -> Summary:
        from session_close.flows.resume import glance

        return glance.summary(self._store, self._project(project), time.time(), force=force)

    def handoff(self, handoff: Mapping[str, Any], project: str = "", *, agent: str = "", session: str = "") -> Record:
        """Write a session record from last_task, decisions, open_threads and next_action."""
        from session_close.extract import payload
        from session_close.flows import sessions

        return sessions.handoff(
            self._locator(), self._project(project), payload.handoff(handoff), agent, session, time.time()
        )

    def sessions(self, project: str = "", *, everywhere: bool = False, limit: int = 50) -> Listing:
        from session_close.flows import sessions

        return sessions.listing(self._locator(), None if everywhere else self._scope(project), limit, time.time())

    def import_sessions(self, files: Sequence[StrPath] = (), *, project: str = "", days: int = 31) -> Imported:
        """Take in these transcripts or, with none, those that the agents kept of the last `days`."""
        from session_close.flows import sessions

        scope, now = self._project(project) if project else None, time.time()
        return sessions.import_past(self._locator(), [self._cwd / file for file in files], scope, now - days * DAY, now)

    def diagnose(self, project: str = "") -> Diagnosis:
        from session_close.flows import doctor

        return doctor.diagnose(self._locator(), self._project(project))

    def _locator(self) -> Locator:
        return Locator(self._store)

    def _request(self, project: str, session: str, transcript: StrPath | None, memory_file: StrPath | None) -> Request:
        from session_close.flows import subject

        if session and not transcript:
            from session_close.flows import live

            own = live.project_of(self._store, session)
            project = project or own
        return subject.Request(self._cwd, project, session, _path(transcript), _path(memory_file))

    def _project(self, project: str, memory_file: StrPath | None = None) -> Project:
        return self._locator().choose(project, self._cwd, _path(memory_file))

    def _scope(self, project: str) -> Project | None:
        """Outside any project, a command covers them all."""
        if project:
            return self._project(project)
        return self._locator().around(self._cwd)


def _path(path: StrPath | None) -> Path | None:
    return Path(path) if path else None


def _extraction(events: Events | None) -> Extraction | None:
    from session_close.extract import payload

    if events is None:
        return None
    return payload.parse(payload.load(events, "The events file") if isinstance(events, str) else events)
