"""Where a session's tool calls changed something, and which project folder that is."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from session_close.git import checkout
from session_close.model.outcome import COMMIT_SIGNS, EDIT_SIGNS
from session_close.model.session import Turn
from session_close.projects.finder import repositories_in

# Left to re's cache, and tried only after a substring search: most commands are none of these.
_COMMIT = r"\bgit\b(?: +-[cC] +(?:\"[^\"]*\"|'[^']*'|\S+))* +(?:commit|merge|tag|cherry-pick)\b(?!-| +(?:-l|--list))"
_EDIT = r"\b(?:sed|perl) +-\w*i|\btee |\b(?:cat|echo|printf)\b[^|\n]{0,200} >>? *[\w\"'./~]|\bgit (?:mv|rm|apply) "
_CHANGE_OF_FOLDER = r"(?:\bcd|\bgit +-C) +(?:\"([^\"]+)\"|'([^']+)'|([^\s;&|)]+))"
_MANIFESTS = ("README.md", "pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Makefile")
_STATE_FOLDERS = (".claude", ".cache")  # in the home folder

Kind = Literal["edit", "commit"]


class Work(NamedTuple):
    folder: str
    kind: Kind


def work_of(turn: Turn, launched_in: str) -> list[Work]:
    """List what a write or a command changed."""
    if turn.failed:
        return []
    cwd = turn.cwd or launched_in
    if turn.kind == "write":
        return [Work(_folder_of(path, cwd), "edit") for path in turn.paths]
    if turn.kind != "shell":
        return []

    commit = find_commit(turn.text)
    if commit:
        return [Work(_folder_at(commit, cwd), "commit")]
    edit = _search(_EDIT, EDIT_SIGNS, turn.text)
    if edit:
        return [Work(_folder_at(edit, cwd), "edit")]
    return []


def find_commit(command: str) -> re.Match[str] | None:
    """Find the part of a command that commits, merges or tags."""
    if "git " not in command:
        return None
    return _search(_COMMIT, COMMIT_SIGNS, command)


def project_folder(path: Path, launched_in: str) -> Path | None:
    """Find the checkout that holds a real path or, outside git, the folder that stands for its project."""
    home = Path(os.path.realpath(Path.home()))
    repository = checkout.find(path)
    if any(path.is_relative_to(home / name) for name in _STATE_FOLDERS):
        # A repository there is a plugin or a cache, unless it is a worktree of a project elsewhere.
        is_worktree = repository and repository.root != repository.top
        return repository.top if repository and is_worktree else None
    if repository:
        return repository.top

    if not os.path.isdir(launched_in):
        return None
    launch = Path(os.path.realpath(launched_in))
    if not path.is_relative_to(launch):
        return None
    holds_projects = launch in (home, Path(launch.anchor)) or repositories_in(launch)
    return _project_below(launch, path) if holds_projects else launch


def _project_below(launch: Path, path: Path) -> Path | None:
    """On the way from `launch` down to `path`, take the first folder with a manifest, or else the first."""
    steps = path.relative_to(launch).parts
    if not steps or steps[0].startswith(".") or not os.path.isdir(launch / steps[0]):
        return None
    folder = launch
    for step in steps:
        folder = folder / step
        if any(os.path.exists(folder / name) for name in _MANIFESTS):
            return folder
    return launch / steps[0]


def _folder_at(found: re.Match[str], cwd: str) -> str:
    """Follow a command's changes of folder up to the matched part."""
    command = found.string[: found.end()]
    for spellings in re.findall(_CHANGE_OF_FOLDER, command):
        step = os.path.expanduser("".join(spellings))
        cwd = os.path.normpath(os.path.join(cwd, step))
    return cwd


def _search(pattern: str, signs: tuple[str, ...], command: str) -> re.Match[str] | None:
    for sign in signs:
        if sign in command:
            return re.search(pattern, command)
    return None


@lru_cache(maxsize=1024)
def _folder_of(path: str, cwd: str) -> str:
    return os.path.dirname(os.path.join(cwd, path))
