"""The doubted change that disputes a line: one file for each line, named by a digest of it."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from session_close.base import fs
from session_close.model.proposal import Change, DisputeUpdate
from session_close.store import files, typed


class Disputes:
    """They are kept apart from proposals, since a close whose only event was dropped leaves none."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "disputes"

    def path(self, line_key: str) -> Path:
        return self.folder / f"{line_key}.json"

    def keys(self) -> set[str]:
        return {name.removesuffix(".json") for name in fs.names_in(self.folder, ".json")}

    def get(self, line_keys: Iterable[str]) -> dict[str, Change]:
        """Read the disputes that these lines have. A damaged file is skipped, and `doctor` names it."""
        stored = self.keys()
        found = {}
        for key in line_keys if stored else ():
            with contextlib.suppress(files.DamagedError):
                change = typed.load(self.path(key), Change) if key in stored else None
                if change:
                    found[key] = change
        return found

    def record(self, updates: Sequence[DisputeUpdate], at: float) -> None:
        """Store what a session that ended `at` raised and settled. It has no say in a later session's dispute."""
        stored = self.get(update.line for update in updates)
        for update in updates:
            earlier = stored.get(update.line)
            if earlier and earlier.source.at > at:
                continue
            if update.doubted:
                typed.save(self.path(update.line), update.doubted)
            elif earlier:
                fs.remove(self.path(update.line))
