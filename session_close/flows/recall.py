"""`recall`: the lines of memory that bear on a file, a command, an error or a prompt."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from session_close import fs, shell
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import known_lines, memory_files
from session_close.git.run import git_output
from session_close.model.known_line import KnownLine
from session_close.model.project import Project
from session_close.recall import cues, guards, index
from session_close.recall.index import Index, Line
from session_close.recall.matching import Action, matches
from session_close.stamps import stamps

_NAME_IN_A_MARK = re.compile(r"`[^`]+`")


class Recalled(NamedTuple):
    text: str
    file: str  # the memory file that has the line
    cue: str


def recall(
    context: Context, project: Project, *, file: str = "", command: str = "", error: str = "", prompt: str = ""
) -> list[Recalled]:
    """Find the lines that a hook would deliver, whatever any session has been told."""
    if not (file or command or error or prompt):
        raise SessionCloseError("There is nothing to recall for.", "Give a file, a command, an error or a prompt.")
    folder = project.checkout
    is_inside = bool(folder and context.cwd and context.cwd.resolve().is_relative_to(folder))
    action = Action(folder, str(context.cwd) if is_inside else folder)
    # A caller on another machine may name files, but may not learn what ours hold.
    action.may_read_files = bool(folder and context.cwd)
    if file:
        action.files = [os.path.normpath(os.path.join(action.cwd, os.path.expanduser(file)))]
    action.commands = shell.commands(command)
    action.error = error
    action.prompt = prompt
    found = matches(current_index(context, project), action)
    return [Recalled(match.line.text, match.line.file, match.cue) for match in found]


def build_index(context: Context, project: Project, folder: str) -> Index:
    """Index a project's memory, and cache that for the hooks that run in `folder`."""
    # Taken first, so that a change during the reading makes the cache stale.
    read_stamps = stamps(known_lines.watched_paths(context, project))
    memory = memory_files.read_memory(context, project, writes=(), for_telling=True)
    lines = known_lines.known_lines(context, memory)
    data = encode_index(project, lines, folder, read_stamps)
    if folder:
        # A cache that cannot be written is only slower.
        with contextlib.suppress(SessionCloseError):
            fs.write(Path(index.path_for(str(context.store.home), folder)), data, durable=False)
    return Index(data)


def encode_index(project: Project, lines: list[KnownLine], folder: str, read_stamps: dict[str, str]) -> bytes:
    known = [line for line in lines if not line.from_git]
    tracked = []
    if known and project.checkout:
        tracked = git_output(project.checkout, "ls-files", "-z").split("\0")
    all_cues = cues.telling_cues([_text_for_cues(line) for line in known], tracked)

    entries = []
    guard_rows = []
    for line, own_cues in zip(known, all_cues, strict=True):
        entries.append((Line(line.in_full, line.file, line.role, line.is_teams), own_cues))
        if line.role == "rules":
            guard_rows += [[line.in_full, guard.named, guard.folder, guard.instead] for guard in _guards(line)]
    return index.encode(folder, read_stamps, entries, guard_rows)


def _guards(rule: KnownLine) -> list[guards.Guard]:
    """A rule can also list its commands below itself, after "Never run these:"."""
    is_listed_command = rule.context.endswith(": › ") and "`" not in rule.context and rule.text.startswith("`")
    return guards.guards_of(rule.context + rule.text if is_listed_command else rule.text)


def _text_for_cues(line: KnownLine) -> str:
    """Add the names in a line's mark, so that a line about a renamed file comes with its new name."""
    return " ".join([line.text, *_NAME_IN_A_MARK.findall(line.caveat)])


def current_index(context: Context, project: Project) -> Index:
    folder = project.checkout
    return index.load(index.path_for(str(context.store.home), folder), folder) or build_index(context, project, folder)
