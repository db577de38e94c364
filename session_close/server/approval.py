"""Asking the person, through the MCP client's own dialog, which changes to write. The model never carries the answer.

Up to protocol 2025-11-25 the server sends its question in the middle of the tool call. From 2026-07-28 the call returns
the question, and the client repeats the call with the answer.
"""

import hashlib
from typing import Any

import anyio.from_thread
import msgspec
from mcp.server.mcpserver import Context as Call
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp.types.version import is_version_at_least
from msgspec.structs import replace
from pydantic import ValidationError

from session_close.context import Context
from session_close.errors import ConflictError
from session_close.flows import apply, numbered_diff
from session_close.flows.review import Review
from session_close.model.proposal import Proposal
from session_close.reconcile import choices
from session_close.server import form
from session_close.server.service import reason
from session_close.text import count

ANSWER_SECONDS = 24 * 60 * 60  # a dialog may stay open overnight
_FIRST_PROTOCOL_THAT_REPEATS_CALLS = "2026-07-28"
_QUESTION = "changes"


def ask(call: Call, context: Context, proposal: Proposal) -> dict[str, Any] | InputRequiredResult:
    """Describe a saved proposal. Where the client has a dialog, first write what the person accepts in it."""
    if not proposal.changes or not _has_dialog(call):
        return _described(context, proposal)

    question = form.question(proposal, Review(context).preview(proposal), _client_name(call))
    asked = f"{proposal.id} {_digest(proposal)}"
    if is_version_at_least(call.protocol_version or "", _FIRST_PROTOCOL_THAT_REPEATS_CALLS):
        # The SDK seals the state, so that it comes back as we wrote it.
        return InputRequiredResult(input_requests={_QUESTION: ElicitRequest(params=question)}, request_state=asked)
    return _settle(context, asked, _wait_for_answer(call, question))


def take_answer(call: Call, context: Context) -> dict[str, Any]:
    """Finish a call that the client repeated with the person's answer."""
    answer = (call.input_responses or {}).get(_QUESTION)
    if not isinstance(answer, ElicitResult):
        answer = None
    return _settle(context, call.request_state or "", answer)


def _has_dialog(call: Call) -> bool:
    capabilities = call.client_capabilities
    if capabilities is None or capabilities.elicitation is None:
        return False
    # A client that names no mode is from before there were two, and has forms.
    return capabilities.elicitation.form is not None or capabilities.elicitation.url is None


def _client_name(call: Call) -> str:
    client = call.session.client_params
    return client.client_info.name if client else ""


def _wait_for_answer(call: Call, question: ElicitRequestFormParams) -> ElicitResult | None:
    """Ask from the tool's worker thread. None if the client fails to answer."""
    send = call.session.elicit_form
    try:
        answer: ElicitResult = anyio.from_thread.run(send, question.message, question.requested_schema, call.request_id)
    except (MCPError, ValidationError):
        return None
    return answer


def _digest(proposal: Proposal) -> str:
    """A value that changes when a review rewords, moves or rejects one of the changes."""
    unticked = [replace(change, selected=False) for change in proposal.changes]
    return hashlib.sha256(msgspec.json.encode(unticked)).hexdigest()


def _settle(context: Context, asked: str, answer: ElicitResult | None) -> dict[str, Any]:
    """Write what was accepted, and tell the model what happened."""
    proposal_id, _, digest = asked.partition(" ")
    proposal = Review(context).proposal(proposal_id)
    if answer is None:
        return _left_waiting(context, proposal, "failed", "The client could not ask the user.")
    if answer.action == "decline":
        return _left_waiting(context, proposal, "declined", "The dialog was declined, or nobody was there.")
    if answer.action == "cancel":
        return _left_waiting(context, proposal, "cancelled", "The dialog was closed, or nobody was there.")

    numbers = form.accepted_numbers(proposal, answer.content or {})
    if not numbers:
        return _left_waiting(context, proposal, "declined", "The user ticked no change.")
    if digest != _digest(proposal):
        return _left_waiting(context, proposal, "failed", "The proposal was changed while the dialog was open.")
    try:
        return _write(context, choices.choose(proposal, only=numbers))
    except ConflictError as error:
        return _described(context, proposal) | {"approval": "failed", "message": reason(error)}


def _write(context: Context, chosen: Proposal) -> dict[str, Any]:
    preview = Review(context).preview(chosen)
    receipt = apply.write(context, chosen, preview)
    written = {"id": receipt.id, "files": receipt.files, "changes": receipt.changes, "warnings": receipt.warnings}
    message = (
        f"The user accepted {count(receipt.changes, 'change')}, and the diff is written. Do not ask again. "
        f"`session-close undo {receipt.id}` takes it back."
    )
    return numbered_diff.data(chosen, preview) | {"approval": "accepted", "message": message, "written": written}


def _left_waiting(context: Context, proposal: Proposal, approval: str, cause: str) -> dict[str, Any]:
    message = f"{cause} Nothing was written. The user can come back to it with `session-close review {proposal.id}`."
    return _described(context, proposal) | {"approval": approval, "message": message}


def _described(context: Context, proposal: Proposal) -> dict[str, Any]:
    return numbered_diff.data(proposal, Review(context).preview(proposal))
