"""Reading the files that events give as evidence. Only a tracked file of the checkout that is no memory file counts."""

import os
from collections.abc import Iterable
from pathlib import Path

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.git import cloned
from session_close.git.run import PATIENT, run_git
from session_close.model.event import Event
from session_close.reconcile.file_quotes import QuotedFile
from session_close.reconcile.project_memory import ProjectMemory
from session_close.redact import redact

_SIZE_LIMIT = 2 * fs.MB


def read(context: Context, memory: ProjectMemory, events: Iterable[Event]) -> dict[str, QuotedFile]:
    """Map each file, as the events name it, to its text or to why it is refused."""
    names = {event.file for event in events if event.file}
    return {name: _read(context, memory, name) for name in names}


def _read(context: Context, memory: ProjectMemory, name: str) -> QuotedFile:
    checkout = memory.project.checkout
    # A caller on another machine may not learn what our files hold.
    if not (checkout and context.cwd):
        return QuotedFile(refusal="a file is evidence only in the project's own folder")
    named_path = os.path.join(checkout, os.path.expanduser(name))
    path = Path(os.path.realpath(named_path))
    if _is_memory(context, memory, path):
        return QuotedFile(refusal=f"{name} is a memory file, and memory is no evidence for itself")
    if not cloned.is_inside(path, Path(checkout)):
        return QuotedFile(refusal=f"{name} is outside the repository")

    relative = path.relative_to(os.path.realpath(checkout)).as_posix()
    listing = run_git(checkout, "ls-files", "-z", "--", f":(literal){relative}", timeout=PATIENT)
    tracked = listing.output.split("\0")
    if relative not in tracked or not os.path.isfile(path):
        return QuotedFile(refusal=f"{name} is not a file that git tracks")
    try:
        data = fs.read_bytes(path, _SIZE_LIMIT) or b""
        text = fs.decode(data, relative)
        return QuotedFile(relative, redact(text))
    except SessionCloseError as error:
        return QuotedFile(refusal=error.message)


def _is_memory(context: Context, memory: ProjectMemory, path: Path) -> bool:
    paths = [document.path for document in memory.documents]
    paths += context.projects.claimed_by_others(memory.project)
    if not os.path.isfile(path):
        return False
    identities = {fs.identity(memory_path) for memory_path in paths}
    return fs.identity(str(path)) in identities
