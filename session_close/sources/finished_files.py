"""Finished plans and task lists that Claude Code leaves in its own folder."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.project import Project
from session_close.model.session import Session
from session_close.sources import claude_paths
from session_close.text import count, short_id

_OPEN_STEP = re.compile(r"^\s*(?:[-*+]|\d+[.)]) \[ \]", re.MULTILINE)
_FINISHED = re.compile(r"(?im)^\s*(?:[-*+]|\d+[.)]) \[x\]|^\W*status\W+(?:done|completed?|finished|implemented)\b")


class FinishedFile(Struct, frozen=True):
    path: str
    label: str
    contents: dict[str, bytes]
    reason: str


def plans(project: Project, session: Session | None) -> Iterator[FinishedFile]:
    """Find the project's finished plans.

    All projects share one folder of plans. Ours are those that the session wrote, or that name the project.
    """
    turns = session.turns if session else ()
    written_at = {}
    last_commit = -1
    for position, turn in enumerate(turns):
        written_at.update(dict.fromkeys(turn.paths, position))
        if turn.kind == "shell" and not turn.failed and "git commit" in turn.text:
            last_commit = position

    folder = claude_paths.config_dir() / "plans"
    for name in fs.names_in(folder, ".md"):
        path = str(folder / name)
        data = _read(folder / name)
        text = data.decode("utf-8-sig", "replace")
        is_ours = path in written_at or _names_project(text, project)
        if not is_ours or _OPEN_STEP.search(text):
            continue
        if _FINISHED.search(text):
            yield FinishedFile(path, f"plan {name}", {path: data}, "a finished plan")
        elif path in written_at and written_at[path] < last_commit:
            yield FinishedFile(path, f"plan {name}", {path: data}, "a plan whose work this session committed")


def task_lists(session_ids: Collection[str]) -> Iterator[FinishedFile]:
    """Find the sessions' task lists in which every task is completed. A list is a folder with a file for each task."""
    tasks_folder = claude_paths.config_dir() / "tasks"
    for session_id in fs.names_in(tasks_folder):
        if session_id not in session_ids:
            continue
        folder = tasks_folder / session_id
        contents = {}
        for name in fs.names_in(folder, ".json"):
            contents[str(folder / name)] = _read(folder / name)
        if contents and all(_completed(data) for data in contents.values()):
            label = f"{count(len(contents), 'task')} of session {short_id(session_id)}"
            yield FinishedFile(str(folder), label, contents, "every task is completed")


def _names_project(plan: str, project: Project) -> bool:
    """Whether a plan has the project's path anywhere, or its name in the title."""
    path = rf"{re.escape(project.root)}(?![\w.-])"
    title = rf"\s*#[^\n]*(?<![\w-]){re.escape(project.name)}(?![\w-])"
    if project.root and re.search(path, plan):
        return True
    return bool(re.match(title, plan))


def _read(path: Path) -> bytes:
    try:
        return fs.read_bytes(path, fs.MB) or b""
    except SessionCloseError:
        return b""


def _completed(data: bytes) -> bool:
    try:
        return bool(json.loads(data)["status"] == "completed")
    except (ValueError, KeyError, TypeError):
        return False
