"""Approving a proposal in the MCP host's own dialog."""

import hashlib
import os
import textwrap
import unicodedata
from collections.abc import Mapping
from typing import Any

import anyio.from_thread
import msgspec
from mcp.server.mcpserver import Context as Call
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp.types.version import is_version_at_least
from msgspec.structs import replace
from pydantic import ValidationError

from session_close.api.service import reason
from session_close.base.errors import ConflictError
from session_close.base.text import count, printable
from session_close.context import Context
from session_close.model.proposal import Change, Preview, Proposal
from session_close.review import approval, proposals, text
from session_close.review.approval import Review

Fields = dict[str, dict[str, Any]]

# These show one line of each text in a form and cut off the rest, so nobody could read all that they accept.
_CLIENTS_THAT_CUT_TEXT = ("claude-code",)
_ROW_COLUMNS = 44  # what they show of an option, which is less than of a description
_MARKS_TO_SHOW_WHOLE = ("+ ", "! ")  # new text and warnings; an old line or a quote is known by its start


ANSWER_SECONDS = 24 * 60 * 60  # a dialog may stay open overnight
_FIRST_PROTOCOL_THAT_REPEATS_CALLS = "2026-07-28"
_QUESTION = "changes"


def _question(proposal: Proposal, preview: Preview, client: str) -> ElicitRequestFormParams:
    """Build the form for the client of this name."""
    cuts_text = client in _CLIENTS_THAT_CUT_TEXT
    fields: Fields = {}
    for change in proposal.changes:
        lines = [*text.describe(change, preview), _place(change, proposal)]
        if cuts_text:
            first, *rest = _wrapped(lines)
            fields[_key(change)] = _toggle(change, preview, first)
            fields |= _text_rows(_key(change), rest)
        else:
            fields[_key(change)] = _toggle(change, preview, "\n".join(lines))

    names = ", ".join(project.name for project in proposal.projects)
    message = [f"Save these changes to the memory of {names}?"]
    if cuts_text:
        fields |= _text_rows("notes", _wrapped(_notes(proposal, preview)))
    else:
        message += _notes(proposal, preview)
    schema = {"type": "object", "properties": fields}
    return ElicitRequestFormParams(message=printable("\n".join(message)), requested_schema=schema)


def accepted_numbers(proposal: Proposal, content: Mapping[str, Any]) -> list[int]:
    """List the changes whose toggles came back on. One that is missing from the answer was not accepted."""
    return [change.n for change in proposal.changes if content.get(_key(change)) is True]


def _key(change: Change) -> str:
    # Some clients sort the fields by name.
    return f"change_{change.n:03}"


def _toggle(change: Change, preview: Preview, description: str) -> dict[str, Any]:
    return {
        "type": "boolean",
        "title": f"{change.n}. {change.op.capitalize()}",
        "description": printable(description),
        "default": change.selected and change.n not in preview.conflicts,
    }


def _place(change: Change, proposal: Proposal) -> str:
    file = os.path.basename(proposal.path_of(change))
    # The audience comes first, where no client cuts it off.
    parts = (text.audience(proposal, change), change.section, file)
    return "In " + " · ".join(part for part in parts if part)


def _notes(proposal: Proposal, preview: Preview) -> list[str]:
    """List what the session record will say, which is approved with the changes, and the warnings."""
    lines = []
    for label, note in text.record_notes(proposal):
        lines.append(f"+ {label}: {note}")
    if lines:
        lines.insert(0, "For the session record")
    for warning in (*proposal.warnings, *preview.warnings):
        lines.append(f"! {warning}")
    return lines


def _wrapped(lines: list[str]) -> list[str]:
    rows = []
    for line in lines:
        if not line.startswith(_MARKS_TO_SHOW_WHOLE):
            rows.append(" ".join(line.replace('"', "'").split()))
            continue
        width = _ROW_COLUMNS
        if any(unicodedata.east_asian_width(character) in ("W", "F") for character in line):
            width //= 2
        rows += textwrap.wrap(line, width, break_on_hyphens=False)
    return rows


def _text_rows(key: str, rows: list[str]) -> Fields:
    """Show text in a form, which has no field for that: a choice of one option is a row, its description another."""
    fields: Fields = {}
    left = [printable(row) for row in rows]
    while left:
        # An option's quotes and backslashes are shown escaped, which could push its end out of sight.
        is_escaped = '"' in left[0] or "\\" in left[0]
        option = "…" if is_escaped else left.pop(0)
        description = left.pop(0) if left else ""
        fields[f"{key}_text_{len(fields):03}"] = {
            "type": "string",
            "title": "·",
            "oneOf": [{"const": "text", "title": option}],
            "default": "text",
            "description": description,
        }
    return fields


def ask(call: Call, context: Context, proposal: Proposal) -> dict[str, Any] | InputRequiredResult:
    """Describe a saved proposal. Where the client has a dialog, first write what the person accepts in it."""
    if not proposal.changes or not _has_dialog(call):
        return _described(context, proposal)

    question = _question(proposal, Review(context).preview(proposal), _client_name(call))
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

    numbers = accepted_numbers(proposal, answer.content or {})
    if not numbers:
        return _left_waiting(context, proposal, "declined", "The user ticked no change.")
    if digest != _digest(proposal):
        return _left_waiting(context, proposal, "failed", "The proposal was changed while the dialog was open.")
    try:
        return _write(context, proposals.choose(proposal, only=numbers))
    except ConflictError as error:
        return _described(context, proposal) | {"approval": "failed", "message": reason(error)}


def _write(context: Context, chosen: Proposal) -> dict[str, Any]:
    preview = Review(context).preview(chosen)
    receipt = approval.write(context, chosen, preview)
    written = {"id": receipt.id, "files": receipt.files, "changes": receipt.changes, "warnings": receipt.warnings}
    message = (
        f"The user accepted {count(receipt.changes, 'change')}, and the diff is written. Do not ask again. "
        f"`session-close undo {receipt.id}` takes it back."
    )
    return text.data(chosen, preview) | {"approval": "accepted", "message": message, "written": written}


def _left_waiting(context: Context, proposal: Proposal, approval: str, cause: str) -> dict[str, Any]:
    message = f"{cause} Nothing was written. The user can come back to it with `session-close review {proposal.id}`."
    return _described(context, proposal) | {"approval": approval, "message": message}


def _described(context: Context, proposal: Proposal) -> dict[str, Any]:
    return text.data(proposal, Review(context).preview(proposal))
