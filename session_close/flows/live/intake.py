"""What a live caller sends, checked and redacted, as the turns that a transcript's reader would have made of it."""

import json
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from session_close import checked
from session_close.errors import SessionCloseError
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.session import Turn
from session_close.redact import redact
from session_close.sources.transcripts import echoes, fields, tools
from session_close.sources.transcripts.conversation import Conversation

DEEPEST = 100
Moment = datetime | float | str | None


def moment(value: Moment, default: float) -> float:
    """Read a caller's timestamp as seconds since the epoch."""
    if value is None:
        return default
    if isinstance(value, datetime):
        value = value.isoformat()
    at = fields.moment(value)
    if at:
        return at
    raise SessionCloseError("timestamp is not a time after 1970.", "Give ISO 8601, or seconds since the epoch.")


def message(content: str, role: str) -> Turn:
    """Make a message's turn. A system message is the host's text: searchable, but never the user's word."""
    if role not in ("user", "assistant", "system"):
        raise SessionCloseError("role is not allowed.", "It must be user, assistant or system.")
    if not checked.text(content, "content").strip():
        raise SessionCloseError("content is empty.", "Send the message's text.")
    said = redact(echoes.without_injected(content))
    if role == "user":
        return Turn("user", said, "", kind="prose")
    if role == "system":
        return Turn("assistant", said, "", kind="recap")
    return Turn("assistant", said, "", kind="prose")


def tool_use(tool: str, given: Any, returned: Any, cwd: str, *, failed: bool = False) -> list[Turn]:
    """Make a tool call's turns; none for a call of our own. Without a `cwd`, the paths in it stay mere text."""
    tool = checked.name(tool, "tool_name")
    conversation = Conversation(FULL_OUTPUT)
    conversation.move(cwd)
    arguments = _arguments(tool, _as_text(given, "tool_input"))
    call = conversation.call(tool, arguments)
    conversation.complete(call, _as_text(returned, "tool_output"), failed)
    if call.mark:
        return []
    turns = []
    for entry in conversation.entries:
        turn = Turn(entry.role, entry.text, "", kind=entry.kind, output=entry.output, failed=entry.failed)
        if cwd:
            turn = replace(turn, paths=entry.paths, cwd=entry.cwd)
        turns.append(turn)
    return turns


def _arguments(tool: str, given: str) -> fields.Record:
    # A reader shows an argument without its name, and only the name tells that "hunter2" is a password.
    given = redact(given)
    table = fields.embedded(given)
    if table:
        return dict(_cleaned(table, "tool_input"))
    kind = tools.kind_of(tool, {})
    if kind == "shell":
        field = "command"
    elif kind == "write" and "\n" not in given:
        field = "path"
    else:
        field = "input"
    return {field: given.replace("\0", "")}


def _as_text(value: Any, field: str) -> str:
    if value is None or isinstance(value, str):
        return checked.text(value or "", field)
    as_json = json.dumps(_cleaned(value, field), ensure_ascii=False, indent=1)
    return checked.text(as_json, field)


def _cleaned(value: Any, field: str, depth: int = 0) -> Any:
    """Redact each string before JSON escapes it, and take out the one character that no path may hold."""
    if depth > DEEPEST:
        raise SessionCloseError(f"{field} is nested more than {DEEPEST} deep.", "Send it as a string.")
    if isinstance(value, dict):
        return {str(key): _cleaned(item, field, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, field, depth + 1) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    text = checked.text(str(value), field)
    return redact(text.replace("\0", ""))
