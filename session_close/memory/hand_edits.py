"""Dating lines that no write made. Each intake notes checksums of the lines that memory has at that moment."""

import re
from pathlib import Path
from zlib import crc32

from msgspec import Struct

from session_close.base import fs
from session_close.model.project import Project
from session_close.projects.memory_file import possible_paths
from session_close.store.root import Store

# An intake has no time for the markdown parser. This finds an item with its wrapped lines, or else one line.
_MARKER = r"[ \t]*(?:[-+*]|\d+[.)])[ \t]"
_STATEMENT = rf"(?m)^{_MARKER}(.*(?:\n(?!{_MARKER})[ \t]+\S.*)*)|^.+"


class Sightings(Struct, frozen=True):
    at: float = 0.0  # when the latest session ended that has been taken in
    paths: list[str] = []  # of the files that had lines, in any checkout
    lines: dict[int, float] = {}  # by checksum: when the latest session ended after which memory lacked it

    def lacked_after(self, text: str) -> float:
        """When the latest session ended after which memory was seen without this text; 0 if it never was."""
        return max(map(self.of_line, _checksums(text)), default=0.0)

    def of_line(self, checksum: int) -> float:
        # Where there was no memory at all, what turns up was brought along, and may be of any age.
        return self.lines.get(checksum, self.at) if self.lines else 0.0


def load(store: Store, project: Project) -> Sightings:
    return store.cached(f"lines {project.key}", Sightings) or Sightings()


def note(store: Store, project: Project, session_end: float) -> None:
    old = load(store, project)
    texts = {path: fs.readable(fs.peek(Path(path))) for path in (*old.paths, *possible_paths(project))}
    lines = {checksum: old.of_line(checksum) for text in texts.values() for checksum in _checksums(text)}
    paths = [path for path, text in texts.items() if text]
    store.keep_cached(f"lines {project.key}", Sightings(max(old.at, session_end), paths, lines))


def _checksums(text: str) -> list[int]:
    """Wrapping and the kind of bullet do not count."""
    statements = (found[1] or found[0] for found in re.finditer(_STATEMENT, text))
    return [crc32(" ".join(statement.split()).encode()) for statement in statements]
