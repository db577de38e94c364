"""The public Python API. It only delegates."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from session_close.api import live
from session_close.api.live import Moment, Started
from session_close.base.home import are_current
from session_close.close import briefing, identify, pipeline
from session_close.close.extractors.brief import Brief
from session_close.context import Context, StrPath, ignore, open_store, store_home
from session_close.deliver import snapshots
from session_close.deliver.snapshots import Recalled
from session_close.model import event
from session_close.model.event import Events
from session_close.model.proposal import Proposal, Receipt
from session_close.review import approval, undo
from session_close.review.approval import Review
from session_close.search import stats
from session_close.search.index import Filters, Hit
from session_close.search.query import search
from session_close.sessions.intake import with_tickets_finished
from session_close.store.live import Report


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
        self._cwd = Path(cwd).absolute() if cwd else Path.cwd()
        self._report = report or ignore
        self._home = store_home(home)
        self._tenant = tenant
        self._store = open_store(self._home, tenant)

    def brief(
        self,
        project: str = "",
        *,
        session: str = "",
        transcript: StrPath | None = None,
        memory_file: StrPath | None = None,
        turns: bool = True,
    ) -> Brief:
        """Build what an extractor needs. The result has `text()` and `data()`."""
        request = identify.Request(project, session, transcript, memory_file)
        return briefing.brief(self._up_to_date_context(), request, with_turns=turns)

    def propose(
        self,
        project: str = "",
        *,
        session: str = "",
        transcript: StrPath | None = None,
        memory_file: StrPath | None = None,
        events: Events | None = None,
        extractor: str = "",
    ) -> Proposal:
        """Save a proposal from `events` or an extractor. Its id is empty if there is nothing to review."""
        request = identify.Request(project, session, transcript, memory_file, event.given(events), extractor)
        return pipeline.propose_and_save(self._up_to_date_context(), request)

    def proposal(self, proposal_id: str) -> Proposal:
        return Review(self._context()).proposal(proposal_id)

    def apply(
        self, proposal_id: str, *, only: Collection[int] | None = None, skip: Collection[int] = (), all: bool = False
    ) -> Receipt:
        """Approve and write the ticked changes, or the named ones."""
        context = self._context()
        receipt = approval.apply(context, proposal_id, only=only, skip=skip, everything=all)
        snapshots.refresh(context)
        return receipt

    def undo(self, write_id: str = "", *, project: str = "") -> Receipt:
        context = self._context()
        receipt = undo.undo(context, write_id, project)
        snapshots.refresh(context)
        return receipt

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
        return live.start(self._up_to_date_context(), project, prompt, content_session_id, agent, timestamp, budget)

    def record_message(self, session_id: str, content: str, role: str = "user", *, timestamp: Moment = None) -> int:
        """Record a message. Like each `record_` call, this returns the event's number once the event is on disk."""
        return live.message(self._context(), session_id, content, role, timestamp)

    def record_tool_use(
        self, session_id: str, tool_name: str, tool_input: Any = "", tool_output: Any = "", *, failed: bool = False
    ) -> int:
        """Record a tool call. The input and the output are each a string or any JSON value."""
        return live.tool_use(self._context(), session_id, tool_name, tool_input, tool_output, failed=failed)

    def record_file_change(self, session_id: str, path: StrPath) -> int:
        return live.file_change(self._context(), session_id, str(path))

    def stop_session(self, session_id: str, *, events: Events | None = None, extractor: str = "") -> Report:
        """Write the session record and save a proposal. No model is called unless `extractor` asks for one."""
        return live.stop(self._context(), session_id, event.given(events), extractor or "rules")

    def end_session(self, session_id: str) -> Report:
        """End a live session, stopping it first if it is still running."""
        return live.end(self._context(), session_id)

    def context(self, prompt: str = "", *, project: str = "", budget: int | None = None) -> str:
        """Build the resume that `start_session` would return, without starting a session."""
        return live.resume_for(self._up_to_date_context(), project, prompt, budget)

    def recall(
        self, *, file: StrPath = "", command: str = "", error: str = "", prompt: str = "", project: str = ""
    ) -> list[Recalled]:
        """Find the lines that name a file, what it defines, a command or an error. Each has `text`, `file`, `cue`."""
        context = self._context()
        found = live.project_for(context, project)
        return snapshots.recall(context, found, file=str(file), command=command, error=error, prompt=prompt)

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
        """Search facts, superseded facts, session records and kept conversations. Dates are YYYY-MM-DD."""
        filters = Filters(type=type, agent=agent, since=since, until=until)
        return search(self._up_to_date_context(), query, limit, project, filters)

    def stats(self) -> dict[str, int]:
        return stats.stats(self._up_to_date_context())

    def _context(self) -> Context:
        if not are_current(self._store.config_stamps):
            self._store = open_store(self._home, self._tenant)
        return Context(self._store, self._cwd, self._report)

    def _up_to_date_context(self) -> Context:
        return with_tickets_finished(self._context())
