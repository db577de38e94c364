"""What HTTP and MCP share: finding the caller's tenant, and putting the Workspace's answers in their shapes."""

import logging
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from session_close import config
from session_close.errors import NotFoundError, SessionCloseError
from session_close.flows import present, resume
from session_close.flows.live import NameLocator
from session_close.model.proposal import Proposal
from session_close.model.session import INJECTED_TAG
from session_close.redact import redact
from session_close.server import shapes
from session_close.store import tenants
from session_close.store.live import Live, State
from session_close.text import printable
from session_close.workspace import StrPath, Workspace

log = logging.getLogger("session_close")
_POINTER_TO_FILE = re.compile(rf"\n\(More in .*\)\n(?=</{INJECTED_TAG}>\Z)")


def reason(error: SessionCloseError) -> str:
    return printable(redact(str(error)))


class Caller(Workspace):
    """A Workspace in which a project is never a path. Without a `folder` it has no default project either."""

    def __init__(self, home: Path, folder: Path | None, tenant: str | None, session_id: str) -> None:
        super().__init__(home, cwd=folder or home, report=lambda line: log.info(printable(line)), tenant=tenant)
        self._has_folder = folder is not None
        if (own := tenants.of_session(self._store, session_id)) is not self._store:
            self._store = own
            own.open()

    def state(self, session_id: str) -> State | None:
        return Live(self._store.home).find(session_id)

    def _locator(self) -> NameLocator:
        return NameLocator(self._store, has_folder=self._has_folder)


class Service:
    """It holds no state, so a restart loses nothing and several servers can share one store."""

    def __init__(self, home: StrPath | None, agent: str, folder: Path | None = None) -> None:
        self.home = Path(home).expanduser().absolute() if home else config.default_home()
        self.agent, self.folder = agent, folder
        self.workspace()  # a bad configuration stops the start, rather than each call

    def workspace(self, tenant: str | None = None, *, session: str = "") -> Caller:
        return Caller(self.home, self.folder, tenant, session)

    def project(self, name: str | None, tenant: str | None) -> str:
        """A tenant has no folder, so for it the working folder lends only its name."""
        if name or not self.folder or tenant in (None, "", tenants.DEFAULT):
            return name or ""
        return self.workspace()._project("").name

    def start(self, request: shapes.StartRequest) -> shapes.Started:
        started = self.workspace(request.tenant_id).start_session(
            self.project(request.project, request.tenant_id),
            prompt=request.user_prompt or "",
            content_session_id=request.content_session_id,
            agent=self.agent,
            timestamp=request.timestamp,
        )
        context = started.context if self.folder else _POINTER_TO_FILE.sub("", started.context)
        return shapes.Started(
            memory_session_id=started.session_id, context=context, context_tokens=resume.tokens(context)
        )

    def message(self, session_id: str, content: str, role: str, timestamp: str | float | None) -> shapes.Recorded:
        workspace = self.workspace(session=session_id)
        return shapes.Recorded(event_id=workspace.record_message(session_id, content, role, timestamp=timestamp))

    def tool_use(self, session_id: str, name: str, given: Any, returned: Any) -> shapes.Recorded:
        workspace = self.workspace(session=session_id)
        return shapes.Recorded(event_id=workspace.record_tool_use(session_id, name, given, returned))

    def stop(self, session_id: str) -> shapes.Stopped:
        report = self.workspace(session=session_id).stop_session(session_id)
        return shapes.Stopped(
            memory_session_id=session_id,
            observations_count=report.observations,
            summary_generated=report.recorded,
            entries_stored=report.entries,
        )

    def end(self, session_id: str) -> shapes.Ended:
        self.workspace(session=session_id).end_session(session_id)
        return shapes.Ended(memory_session_id=session_id, status="completed")

    def search(self, query: str, limit: int, tenant: str | None) -> shapes.Found:
        workspace, entries = self.workspace(tenant), []
        for text, score, metadata in workspace.search(query, limit=limit):
            if state := workspace.state(metadata["session"]):
                metadata = metadata | {"memory_session_id": state.id, "content_session_id": state.content_session_id}
            if not self.folder:
                metadata = metadata | {"source": os.path.basename(metadata["source"])}
            entries.append(shapes.Entry(text=text, score=score, metadata=metadata))
        return shapes.Found(entries=entries, count=len(entries))

    def stats(self, tenant: str | None) -> shapes.Stats:
        return shapes.Stats(**self.workspace(tenant).stats())

    def proposal(self, session_id: str) -> dict[str, Any]:
        """As `propose --json` has it, with each file's name in place of its path."""
        workspace = self.workspace(session=session_id)
        proposal = _proposal_of(workspace, session_id)
        preview = workspace.preview(proposal)
        edits = tuple(replace(edit, path=os.path.basename(edit.path)) for edit in preview.edits)
        data = present.data(proposal, replace(preview, edits=edits))
        changes = [change | {"file": os.path.basename(change["file"])} for change in data["changes"]]
        return {"id": proposal.id, "diff": data["diff"], "changes": changes, "dropped": data["dropped"]}

    def apply_session(self, session_id: str, only: Collection[int] | None) -> shapes.Applied:
        workspace = self.workspace(session=session_id)
        receipt = workspace.apply(_proposal_of(workspace, session_id).id, only=only)
        return shapes.Applied(id=receipt.id, changes=receipt.changes)


def _proposal_of(workspace: Caller, session_id: str) -> Proposal:
    state = workspace.state(session_id)
    if not (state and state.report and state.report.proposal_id):
        raise NotFoundError("That session has no proposal.", "Stopping a session makes one, if it offers a change.")
    return workspace.proposal(state.report.proposal_id)
