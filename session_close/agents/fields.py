"""Reading the fields of a record, and what a tool call means. The formats are internal, and change."""

import json
import ntpath
import posixpath
import re
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from session_close.hook.actions import PATCHED, PATH_FIELDS
from session_close.hook.hosts import first_text
from session_close.model.session import Kind

Record = dict[str, Any]
YEAR_3000 = 32_503_680_000
_SURROGATE = r"\\u[dD]"
first = first_text


_NAMES: dict[Kind, str] = {
    "shell": "bash shell powershell exec_command shell_command local_shell run_shell_command run_terminal_cmd",
    "write": "write edit multiedit notebookedit write_file edit_file create replace strreplace str_replace "
    "search_replace str_replace_editor apply_patch applypatch patch delete delete_file",
    "tasks": "todowrite todo_write write_todos update_plan update_todo",
    "question": "askuserquestion askquestion ask_user question request_user_input",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_SUBJECTS = ("skill", "pattern", "glob_pattern", "query", "url", "description", "name", "command", "prompt")


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def table(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def tables(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def label(value: object) -> str:
    """An id, which some agents write as a number."""
    return str(value) if isinstance(value, str | int) else ""


def texts(content: object) -> list[str]:
    """The text blocks of a message's content, which may also be one string."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else [content]
    found = []
    for block in blocks:
        if isinstance(block, dict) and not block.get("thought"):
            block = block.get("text")
        if isinstance(block, str):
            found.append(block)
    return found


def joined(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(texts(content))


def inside(text: str, tag: str) -> str:
    """What the outermost `tag` holds."""
    after_opening = text.partition(f"<{tag}>")[2]
    content = after_opening.rsplit(f"</{tag}>", 1)[0]
    return content.strip()


def embedded(value: object) -> Record:
    """An object that may have been written as a string of JSON."""
    if not isinstance(value, str):
        return table(value)
    try:
        return table(mend(json.loads(value, strict=False), value))
    except (ValueError, RecursionError):
        return {}


def mend(value: Any, source: str) -> Any:
    """Replace lone surrogates, which JavaScript leaves when it cuts an emoji and which no file can store."""
    if not re.search(_SURROGATE, source):
        return value
    units = json.dumps(value, ensure_ascii=False).encode("utf-16-le", "surrogatepass")
    return json.loads(units.decode("utf-16-le", "replace"))


def moment(value: object) -> float:
    """Seconds since the epoch, or 0. A time without a zone is local, as ISO 8601 says."""
    if isinstance(value, str):
        if "-" in value:  # nearly every time is in ISO 8601, and there is one in each record
            try:
                at = datetime.fromisoformat(value).timestamp()
            except (ValueError, OverflowError, OSError):
                at = _spelled(value)
            return at if 0 < at < YEAR_3000 else 0.0
        value = _spelled(value)
    if isinstance(value, bool) or not isinstance(value, float | int):
        return 0.0
    if not 0 < value < YEAR_3000 * 1e9:
        return 0.0
    seconds = float(value)
    while seconds >= YEAR_3000:  # milliseconds, microseconds or nanoseconds
        seconds /= 1000
    return seconds


def _spelled(text: str) -> float:
    """A time that is written as a number, loosely as in ISO 8601, or as in an email. 0 if it is none of them."""
    text = text.strip().upper()[:80]
    try:
        is_number = text.replace(".", "", 1).isdigit()
        if is_number and len(text) != len("20260413"):
            return float(text)
        return datetime.fromisoformat(_as_iso(text)).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    from email.utils import parsedate_to_datetime  # half a megabyte, for a form that no agent writes

    try:
        parsed = parsedate_to_datetime(text.replace("GMT+", "+").replace("GMT-", "-"))
        if text.endswith("-0000"):  # UTC, which the parser leaves without a zone
            parsed = parsed.replace(tzinfo=UTC)
        return parsed.timestamp()
    except (ValueError, OverflowError, OSError, IndexError, TypeError):
        return 0.0


def _as_iso(text: str) -> str:
    for zone in (" UTC", " GMT", " Z"):
        text = text.replace(zone, "Z")
    date_length = len("2026-04-13")
    date = text[:date_length].replace("/", "-").replace(".", "-")
    clock = text[date_length:].replace(" +", "+").replace(" -", "-")
    return date + clock


def kind_of(name: str, arguments: Record) -> Kind:
    kind = _KINDS.get(name.lower(), "call")
    if kind == "write" and arguments.get("command") == "view":
        return "call"  # an editor that only shows the file
    return kind


def command(arguments: Record) -> str:
    """A shell call's command line, without the shell that is wrapped around it."""
    value = arguments.get("command") or arguments.get("cmd")
    if isinstance(value, str):
        return value
    words = [word for word in items(value) if isinstance(word, str)]
    if len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    return shlex.join(words)


def subject(arguments: Record) -> str:
    """A call's main argument."""
    path = first(arguments, *PATH_FIELDS)
    other = first(arguments, *_SUBJECTS)
    return f"{other} {path}".strip() or first(arguments, *arguments)


def written(arguments: Record) -> list[str]:
    """The files that a write names, directly or in the headers of a patch."""
    path = first(arguments, *PATH_FIELDS)
    if path:
        return [path]
    changes = table(arguments.get("changes"))
    if changes:
        moves = [first(table(change), "move_path") for change in changes.values()]
        return [path for path in (*changes, *moves) if path]
    lines = first(arguments, "input", "patch", "patchText").split("\n")
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(PATCHED)]


@lru_cache(maxsize=1024)
def absolute(path: str, cwd: str) -> str:
    """Resolve a path by the rules of the system that wrote the transcript, which need not be this one."""
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
        if _has_drive(path[1:]):
            path = path[1:]
    if not path:
        return cwd
    if _has_drive(path) or _has_drive(cwd) or cwd.startswith("\\\\"):
        return ntpath.normpath(ntpath.join(cwd, path))
    return posixpath.normpath(posixpath.join(cwd, path))


def _has_drive(path: str) -> bool:
    return path[1:2] == ":"


def relative(path: str, cwd: str) -> str:
    if cwd and path.startswith((cwd + "/", cwd + "\\")):
        return path[len(cwd) + 1 :]
    return path


def tasks(arguments: Record) -> str:
    listed = arguments.get("todos") or arguments.get("plan")
    return string(listed) or checklist(tables(listed))


def checklist(listed: Iterable[Record]) -> str:
    lines = []
    for task in listed:
        words = first(task, "content", "step", "subject", "description", "title").split()
        status = task.get("status")
        if not words or status in ("cancelled", "deleted"):
            continue
        box = "- [x] " if status in ("completed", "done") else "- [ ] "
        lines.append(box + " ".join(words))
    return "\n".join(lines)


def questions(arguments: Record) -> list[Record]:
    return tables(arguments.get("questions")) or [arguments]


def question_text(question: Record) -> str:
    lines = [first(question, "question", "prompt")]
    for option in items(question.get("options") or question.get("choices")):
        name = string(option) or first(table(option), "label")
        description = first(table(option), "description")
        lines.append("- " + ": ".join(filter(None, [name, description])))
    return "\n".join(lines).strip()
