"""The projects that we have met, and what identifies each after a move or a second clone."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.store import files


class Known(NamedTuple):
    key: str
    name: str
    roots: list[str]  # every place where it has been seen, the latest last
    memory_file: str  # claimed, so that no other project takes it
    remote: str = ""
    first_commit: str = ""


class Projects:
    def __init__(self, home: Path) -> None:
        self.folder = home / "projects"

    def all(self) -> list[Known]:
        found = []
        for key in fs.names_in(self.folder):
            with contextlib.suppress(TypeError):
                found.append(Known(**files.load_or_skip(self.folder / key / "project.json") or {}))
        return found

    def save(self, known: Known) -> None:
        files.save(self.folder / known.key / "project.json", known._asdict())
