"""Finished plans and task lists that Claude Code leaves in its own folder."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.project import Project
from session_close.model.session import Session
from session_close.sources import claude_paths
from session_close.text import count

_OPEN_STEP = re.compile(r"^\s*(?:[-*+]|\d+[.)]) \[ \]", re.MULTILINE)
_FINISHED = re.compile(r"(?im)^\s*(?:[-*+]|\d+[.)]) \[x\]|^\W*status\W+(?:done|completed?|finished|implemented)\b")


class FinishedFile(NamedTuple):
    path: str
    label: str
    contents: dict[str, bytes]
    reason: str


def plans(project: Project, session: Session | None) -> Iterator[FinishedFile]:
    """All projects share one folder of plans. Ours are those that the session wrote, or that name the project."""
    folder = claude_paths.config_dir() / "plans"
    turns = session.turns if session else ()
    written = {path: position for position, turn in enumerate(turns) for path in turn.paths}
    last_commit = max(
        (n for n, turn in enumerate(turns) if "git commit" in turn.text and turn.kind == "shell" and not turn.failed),
        default=-1,
    )
    naming = re.compile(
        rf"{re.escape(project.root)}(?![\w.-])|\A\s*#[^\n]*(?<![\w-]){re.escape(project.name)}(?![\w-])"
    )
    for path in (folder / name for name in fs.names_in(folder, ".md")):
        data = _read(path)
        text = data.decode("utf-8-sig", "replace")
        if _OPEN_STEP.search(text) or not (str(path) in written or naming.search(text)):
            continue
        if _FINISHED.search(text):
            yield FinishedFile(str(path), f"plan {path.name}", {str(path): data}, "a finished plan")
        elif written.get(str(path), last_commit) < last_commit:
            yield FinishedFile(
                str(path), f"plan {path.name}", {str(path): data}, "a plan whose work this session committed"
            )


def task_lists(session_ids: Collection[str]) -> Iterator[FinishedFile]:
    folder = claude_paths.config_dir() / "tasks"
    for name in fs.names_in(folder):
        if name in session_ids:
            contents = {
                str(folder / name / task): _read(folder / name / task) for task in fs.names_in(folder / name, ".json")
            }
            if contents and all(map(_completed, contents.values())):
                label = f"{count(len(contents), 'task')} of session {name[:8]}"
                yield FinishedFile(str(folder / name), label, contents, "every task is completed")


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
