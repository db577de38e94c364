"""A tool or prompt hook's payload as an action. It goes by the fields' shape, which all hosts share."""

from __future__ import annotations

import json
import os
import re
from zlib import crc32

from session_close.base import shell
from session_close.hook import keys
from session_close.hook.guards import Edit
from session_close.hook.hosts import ERROR_FIELDS, RESULT_FIELDS, Call, first_text
from session_close.hook.matching import Action
from session_close.hook.snapshot import folder_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
_OUTPUT_FIELDS = ("stdout", "stderr", "output", "llmContent", "textResultForLlm", "text_result_for_llm")
PATCHED = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_NEW_FIELDS = ("new_string", "newString", "new_str", "new_source", "insert_text", "code_edit")
_OLD_FIELDS = ("old_string", "oldString", "old_str")
_WHOLE_FILE_FIELDS = ("content", "contents", "file_text")
_FOLDER_FIELDS = ("workdir", "dir_path", "directory", "working_directory")
_MOST_OUTPUT_LINES = 2000
_MOST_NOTICES = 20


def of_prompt(call: Call) -> Action:
    action = Action(folder_of(call.cwd, call.cwd), call.cwd)
    prompt = call.prompt
    # Hosts put their own notices in prompts, inside such tags as <task-notification> and <hook_context>.
    for tag in re.findall(r"</(\w++-[\w-]++|hook_context)>", prompt)[:_MOST_NOTICES]:
        before, _, rest = prompt.partition(f"<{tag}")
        prompt = before + rest.rpartition(f"</{tag}>")[2]
    if not prompt.lstrip().startswith(("<task-notification>", "/session-close", "$session-close")):
        action.prompt = prompt.strip()
    return action


def of_tool_call(call: Call) -> Action:
    cwd, payload = call.cwd, call.payload
    arguments = _arguments(call)
    workdir = os.path.normpath(os.path.join(cwd, first_text(arguments, *_FOLDER_FIELDS)))
    edits = edits_of(arguments, workdir)
    if call.stage != "before":
        edits = [Edit(edit.path, edit.new, edit.old or "") for edit in edits]  # the file has the new text by now
    # A search names a place to look in, and reads nothing.
    named = "" if "pattern" in arguments else first_text(arguments, *PATH_FIELDS)
    files = [_absolute(named, workdir)] if named else [edit.path for edit in edits]
    folder = folder_of(os.path.dirname(files[0]) if files else workdir, cwd)
    action = Action(folder, workdir)
    first, length = (value if isinstance(value, int) else 0 for value in map(arguments.get, ("offset", "limit")))
    action.shown = slice(max(first - 1, 0), first + length if length else None) if first or length else ""
    script = _command(arguments)
    # A patch can also come inside a script, and the script then does more.
    if not named and not script.lstrip().startswith("*** Begin Patch"):
        action.commands = shell.commands(script)
    action.edits = edits + edits_by(action.commands, workdir)
    # A file outside the project, such as a plan or the memory file itself, brings up nothing.
    real_paths = map(os.path.realpath, dict.fromkeys([*files, *(edit.path for edit in action.edits)]))
    action.files = [path for path in real_paths if path.startswith(os.path.join(folder, ""))]
    if not action.commands or payload.get("is_interrupt"):
        return action

    action.error = first_text(payload, *ERROR_FIELDS)
    if all(command.only_looks() for command in action.commands):
        action.shown = _output(payload)
    elif not action.error:
        action.output = _output(payload)
        lines = action.output.splitlines()[-_MOST_OUTPUT_LINES:]
        action.error = "\n".join(line for line in lines if keys.tells_of_failure(line))
        action.has_passed = call.stage == "after" and not action.error
    return action


def by_project(action: Action) -> list[Action]:
    """Split an action into its parts in each project that it acts on."""
    folders: dict[str, str] = {}
    parts: dict[str, Action] = {}

    def part_at(place: str) -> Action:
        if place not in folders:
            folders[place] = folder_of(place, action.folder)
        return parts.setdefault(folders[place], Action(folders[place], action.cwd))

    for command in action.commands:
        place = command.acts_in(action.cwd)
        part_at(place if os.path.isdir(place) else action.cwd).commands.append(command)
    for edit in action.edits:
        own = part_at(os.path.dirname(edit.path))
        own.edits.append(edit)
        # The rules of the project that the session is in also hold in its submodules.
        if own.folder.startswith(os.path.join(folder_of(action.cwd, action.cwd), "")):
            part_at(action.cwd).edits.append(edit)
    return list(parts.values())


def name_of(call: Call) -> str:
    """Name a call by its input. An agent describes the same command in other words each time."""
    arguments = {name: value for name, value in _arguments(call).items() if name not in ("description", "instruction")}
    return f"{crc32(json.dumps(arguments, sort_keys=True).encode()):08x}"


def edits_of(arguments: dict[str, Any], cwd: str) -> list[Edit]:
    """List what a call of any host's editing tools changes."""
    path = first_text(arguments, *PATH_FIELDS)
    if not path:
        patch = _command(arguments) or first_text(arguments, "input", "patch", "patchText", "output")
        return _in_patch(patch, cwd) if "*** Begin Patch" in patch else []
    path = _absolute(path, cwd)
    if any(isinstance(arguments.get(name), str) for name in _WHOLE_FILE_FIELDS):
        return [Edit(path, first_text(arguments, *_WHOLE_FILE_FIELDS), None)]
    several = arguments.get("edits")
    parts = [part for part in several if isinstance(part, dict)] if isinstance(several, list) else [arguments]
    changing = [part for part in parts if any(name in part for name in (*_NEW_FIELDS, *_OLD_FIELDS, "edit_mode"))]
    return [Edit(path, first_text(part, *_NEW_FIELDS), first_text(part, *_OLD_FIELDS)) for part in changing]


def edits_by(commands: list[shell.Command], cwd: str) -> list[Edit]:
    """List the files that a script writes, each with the here-document or the echo that goes into it."""
    edits = []
    for command in commands:
        text = command.input or shell.printed_by(command) or shell.printed_by(command.piped_from)
        edits += [Edit(_absolute(file, os.path.join(cwd, command.folder)), text) for file in command.edited()]
    return edits


def _in_patch(patch: str, cwd: str) -> list[Edit]:
    files: list[tuple[str, list[str]]] = []
    for line in patch.splitlines():
        if line.startswith(PATCHED):
            files.append((_absolute(line.partition(": ")[2].strip(), cwd), []))
        elif files:
            files[-1][1].append(line)
    return [patched(path, lines) for path, lines in files]


def patched(path: str, lines: list[str]) -> Edit:
    """Read the lines of one file's diff."""

    def side(sign: str) -> str:
        return "\n".join(line[1:] for line in lines if line.startswith(sign))

    return Edit(path, side("+"), side("-"))


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path.replace("\0", "")))


def _arguments(call: Call) -> dict[str, Any]:
    return _table(call.payload.get("tool_input", call.payload.get("toolArgs")))


def _table(value: object) -> dict[str, Any]:
    """Read arguments or a result, which some hosts send as JSON in a string."""
    if isinstance(value, str):
        if not value.startswith("{"):
            return {"output": value}
        try:
            value = json.loads(value)
        except ValueError:
            return {"output": value}
    return value if isinstance(value, dict) else {}


def _command(arguments: dict[str, Any]) -> str:
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        from shlex import join

        return join(str(word) for word in command)
    return command if isinstance(command, str) else ""


def _output(payload: dict[str, Any]) -> str:
    for field in RESULT_FIELDS:
        if field in payload:
            result = _table(payload[field])
            outputs = [first_text(result, name) for name in _OUTPUT_FIELDS]
            return "\n".join(outputs).strip()
    return ""
