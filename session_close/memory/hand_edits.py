"""Dating lines that no write made. Each intake notes checksums of the lines that memory has at that moment."""

from pathlib import Path
from zlib import crc32

from msgspec import Struct

from session_close.base import fs
from session_close.model.project import Project
from session_close.projects.memory_file import possible_paths
from session_close.store.root import Store


class Sightings(Struct, frozen=True):
    at: float = 0.0  # when the latest session ended that has been taken in
    files: dict[str, dict[int, float]] = {}  # by path and a line's checksum: what `lacked_after` says

    def lacked_after(self, path: str, line: str) -> float:
        """When the latest session ended after which a file was seen without a line; 0 if it never was."""
        return self.files[path].get(_checksum(line), self.at) if path in self.files else 0.0


def load(store: Store, project: Project) -> Sightings:
    return store.cached(f"lines {project.key}", Sightings) or Sightings()


def note(store: Store, project: Project, session_end: float) -> None:
    old = load(store, project)
    texts = {path: fs.readable(fs.peek(Path(path))) for path in possible_paths(project)}
    files = {
        path: {_checksum(line): old.lacked_after(path, line) for line in text.splitlines()}
        for path, text in texts.items()
        if text
    }
    store.keep_cached(f"lines {project.key}", Sightings(max(old.at, session_end), files))


def _checksum(line: str) -> int:
    return crc32(line.strip().encode())
