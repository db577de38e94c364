"""What a tool call means. Agents name the same few tools differently."""

import ntpath
import posixpath
from collections.abc import Iterable
from functools import lru_cache

from session_close.model.session import Kind
from session_close.sources.transcripts.fields import Record, first, items, string, table, tables

_NAMES: dict[Kind, str] = {
    "shell": "bash shell powershell exec_command shell_command local_shell run_shell_command run_terminal_cmd",
    "write": "write edit multiedit notebookedit write_file edit_file create replace strreplace str_replace "
    "search_replace str_replace_editor apply_patch applypatch patch delete delete_file",
    "tasks": "todowrite todo_write write_todos update_plan update_todo",
    "question": "askuserquestion askquestion ask_user question request_user_input",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PATHS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
_SUBJECTS = ("skill", "pattern", "glob_pattern", "query", "url", "description", "name", "command", "prompt")
_PATCHED = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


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
    import shlex

    return shlex.join(words)


def subject(arguments: Record) -> str:
    """A call's main argument."""
    path = first(arguments, *_PATHS)
    other = first(arguments, *_SUBJECTS)
    return f"{other} {path}".strip() or first(arguments, *arguments)


def written(arguments: Record) -> list[str]:
    """The files that a write names, directly or in the headers of a patch."""
    path = first(arguments, *_PATHS)
    if path:
        return [path]
    changes = table(arguments.get("changes"))
    if changes:
        moves = [first(table(change), "move_path") for change in changes.values()]
        return [path for path in (*changes, *moves) if path]
    lines = first(arguments, "input", "patch", "patchText").split("\n")
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCHED)]


@lru_cache(maxsize=1024)
def absolute(path: str, cwd: str) -> str:
    """Resolve a path by the rules of the system that wrote the transcript, which need not be this one."""
    if path.startswith("file://"):
        from urllib.parse import unquote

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
