"""What git says of the lines in a shared file, which teammates write and our journal knows nothing of."""

import contextlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.git.blame import blame
from session_close.git.run import git_output
from session_close.memory.document import Document
from session_close.model import clock
from session_close.model.project import Authorship, Project
from session_close.text import digest


class _Cached(msgspec.Struct):
    state: str  # the commit that was checked out, and a digest of the file
    lines: dict[int, Authorship]


def authors(context: Context, project: Project, document: Document) -> dict[str, Authorship]:
    """Find who committed each of a file's items, by item id. An item that is not committed yet is left out."""
    lines = _cached_blame(context, project, document)
    found = {}
    for item in document.items:
        numbers = range(item.line.start, item.line.end)
        own = [lines[number] for number in numbers if number in lines]
        if not own or len(own) < len(numbers):
            continue
        latest = max(own, key=lambda line: line.at)
        # A date from a wrong clock would outrank every real session.
        if clock.is_future(latest.at, context.now()):
            latest = latest._replace(at=0.0)
        found[item.id] = latest
    return found


def _cached_blame(context: Context, project: Project, document: Document) -> dict[int, Authorship]:
    """Blaming takes longer the older the repository is, so it is done once for each commit and content."""
    head = git_output(project.checkout, "rev-parse", "--verify", "--quiet", "HEAD")
    state = f"{head} {digest(document.data or b'')}"
    path = context.store.cache / f"{project.key}.{digest(document.path, size=8)}.blame.json"
    with contextlib.suppress(SessionCloseError, msgspec.DecodeError):
        stored = fs.read_bytes(path) or b""
        cached = msgspec.json.decode(stored, type=_Cached)
        if cached.state == state:
            return cached.lines

    lines = blame(Path(document.path))
    has_uncommitted_items = any(item.line.start not in lines for item in document.items)
    if has_uncommitted_items and document.path != project.shared_file:
        lines = blame(Path(document.path), moved_from=Path(project.shared_file)) | lines
    # Reading must not make a store where there is none.
    if lines and context.store.home.is_dir():
        with contextlib.suppress(SessionCloseError):
            fs.write(path, msgspec.json.encode(_Cached(state, lines)), durable=False)
    return lines
