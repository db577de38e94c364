"""A tool or prompt hook's payload as an action. It goes by the fields' shape, which all hosts share."""

from __future__ import annotations

import json
import os
import re

from session_close.base import shell
from session_close.hook.hosts import ERROR_FIELDS, RESULT_FIELDS, Call, first_text
from session_close.hook.matching import Action
from session_close.hook.snapshot import folder_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
_OUTPUT_FIELDS = ("stdout", "stderr", "output", "llmContent", "textResultForLlm", "text_result_for_llm")
_PATCHED = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_SHOWING_IN_GIT = ("diff", "log", "show", "grep", "blame", "status")
_FAILURE_WORDS = ("error", "fatal", "fail", "not found", "cannot", "denied", "refused", "no such", "exception")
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
    arguments = _table(payload.get("tool_input", payload.get("toolArgs")))
    files = [os.path.normpath(os.path.join(cwd, path)) for path in _paths(arguments)]
    workdir = os.path.normpath(os.path.join(cwd, first_text(arguments, *_FOLDER_FIELDS)))
    folder = folder_of(os.path.dirname(files[0]) if files else workdir, cwd)
    action = Action(folder, workdir)
    # A file outside the project, such as a plan or the memory file itself, brings up nothing.
    inside_project = os.path.join(folder, "")
    real_paths = [os.path.realpath(file) for file in files]
    action.files = [path for path in real_paths if path.startswith(inside_project)]
    if not files:
        action.commands = shell.commands(_command(arguments))
    if not action.commands or payload.get("is_interrupt"):
        return action

    action.error = first_text(payload, *ERROR_FIELDS)
    if not action.error and not all(map(_only_shows, action.commands)):
        action.output = _output(payload)
        lines = action.output.splitlines()[-_MOST_OUTPUT_LINES:]
        action.error = "\n".join(line for line in lines if _tells_of_failure(line))
    return action


def _tells_of_failure(line: str) -> bool:
    lowered = line.lower()
    return any(word in lowered for word in _FAILURE_WORDS)


def by_project(action: Action) -> dict[str, list[shell.Command]]:
    """Group an action's commands by the folder of the project that each acts on."""
    by_place: dict[str, list[shell.Command]] = {}
    for command in action.commands:
        place = command.acts_in(action.cwd)
        by_place.setdefault(place if os.path.isdir(place) else action.cwd, []).append(command)
    grouped: dict[str, list[shell.Command]] = {}
    for place, commands in by_place.items():
        grouped.setdefault(folder_of(place, action.folder), []).extend(commands)
    return grouped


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


def _paths(arguments: dict[str, Any]) -> list[str]:
    if "pattern" in arguments:
        return []  # a search names a place to look in, and reads nothing
    path = first_text(arguments, *_PATH_FIELDS)
    if path:
        return [path]
    patch = first_text(arguments, "command", "input", "patch", "patchText", "output")
    if "*** Begin Patch" not in patch:
        return []
    paths = []
    for line in patch.splitlines():
        if line.startswith(_PATCHED):
            _, _, path = line.partition(": ")
            paths.append(path.strip())
    return paths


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


def _only_shows(command: shell.Command) -> bool:
    words = command.words
    is_git_view = words[0] == "git" and any(word in _SHOWING_IN_GIT for word in words[1:4])
    return is_git_view or shell.only_shows(words)
