"""What a live caller sends, checked and redacted, as the turns that a transcript's reader would have made of it."""

import json
from datetime import datetime
from typing import Any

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
    if value is None:
        return default
    if at := fields.moment(value.isoformat() if isinstance(value, datetime) else value):
        return at
    raise SessionCloseError("timestamp is not a time after 1970.", "Give ISO 8601, or seconds since the epoch.")


def message(content: str, role: str) -> Turn:
    """One whole turn. A system message is the host's text: searchable, but never the user's word."""
    if role not in ("user", "assistant", "system"):
        raise SessionCloseError("role is not allowed.", "It must be user, assistant or system.")
    if not checked.text(content, "content").strip():
        raise SessionCloseError("content is empty.", "Send the message's text.")
    said = redact(echoes.without_injected(content))
    return Turn("user" if role == "user" else "assistant", said, "", kind="recap" if role == "system" else "prose")


def tool_use(tool: str, given: Any, returned: Any, cwd: str, *, failed: bool = False) -> list[Turn]:
    """No turns for a call of our own. Without a `cwd`, the paths that a call names stay mere text."""
    tool, conversation = checked.name(tool, "tool_name"), Conversation(FULL_OUTPUT)
    conversation.move(cwd)
    call = conversation.call(tool, _arguments(tool, _flat(given, "tool_input")))
    conversation.complete(call, _flat(returned, "tool_output"), failed)
    return [
        Turn(one.role, one.text, "", 0.0, one.kind, one.output, one.failed, *((one.paths, one.cwd) if cwd else ()))
        for one in ([] if call.mark else conversation.entries)
    ]


def _arguments(tool: str, given: str) -> fields.Record:
    # A reader shows an argument without its name, and only the name tells that "hunter2" is a password.
    given = redact(given)
    if table := fields.embedded(given):
        return dict(_cleaned(table, "tool_input"))
    kind = tools.kind_of(tool, {})
    field = "command" if kind == "shell" else "path" if kind == "write" and "\n" not in given else "input"
    return {field: given.replace("\0", "")}


def _flat(value: Any, field: str) -> str:
    if value is None or isinstance(value, str):
        return checked.text(value or "", field)
    return checked.text(json.dumps(_cleaned(value, field), ensure_ascii=False, indent=1), field)


def _cleaned(value: Any, field: str, depth: int = 0) -> Any:
    """Strings are redacted before JSON escapes them, and lose the one character that no path may hold."""
    if depth > DEEPEST:
        raise SessionCloseError(f"{field} is nested more than {DEEPEST} deep.", "Send it as a string.")
    if isinstance(value, dict):
        return {str(key): _cleaned(item, field, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, field, depth + 1) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return redact(checked.text(str(value), field).replace("\0", ""))
