"""What each session has been told, so that a line comes once. One file a session, with one JSON row a delivery."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from session_close.recall.matching import Match

MOST_AT_A_TIME = 1200
MOST_IN_A_SESSION = 6000
_KEPT_SECONDS = 14 * 86_400


class Delivered:
    """The deliveries of one session, or of one of its subagents."""

    def __init__(self, path: str) -> None:
        self.texts: set[str] = set()  # since the last compaction, like `characters`
        self.characters = 0
        self.rules: list[str] = []  # in the whole session
        for row in _rows(path):
            if row.get("compacted"):
                self.texts.clear()
                self.characters = 0
                continue
            self.texts.update(row["texts"])
            self.characters += row["characters"]
            self.rules += [rule for rule in row["rules"] if rule not in self.rules]

    def new(self, found: list[Match]) -> list[Match]:
        return [match for match in found if match.line.text not in self.texts]

    @property
    def room(self) -> int:
        return min(MOST_AT_A_TIME, MOST_IN_A_SESSION - self.characters)


def folder(store_folder: str) -> str:
    return os.path.join(store_folder, "cache", "delivered")


def path_for(store_folder: str, session_id: str, subagent: str = "") -> str:
    """A subagent has a context of its own, and so its own file."""
    name = f"{session_id}.{subagent}" if subagent else session_id
    return os.path.join(folder(store_folder), name.encode("utf-8", "replace")[:100].hex() + ".jsonl")


def note(path: str, given: list[Match], characters: int) -> None:
    texts = [match.line.text for match in given]
    rules = [match.line.text for match in given if match.line.role == "rules"]
    _append(path, {"texts": texts, "rules": rules, "characters": characters})


def note_rules(path: str, rules: list[str]) -> None:
    """Note the rules that a resume gave. Recall still gives each again when it matters."""
    _append(path, {"texts": [], "rules": rules, "characters": 0})


def remove_old(store_folder: str, now: float) -> None:
    try:
        with os.scandir(folder(store_folder)) as entries:
            for entry in entries:
                if entry.name.endswith(".jsonl") and entry.stat().st_mtime < now - _KEPT_SECONDS:
                    os.unlink(entry.path)
    except FileNotFoundError:
        return


def note_compaction(path: str) -> None:
    if os.path.exists(path):
        _append(path, {"compacted": True})


def _append(path: str, row: dict[str, object]) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    with open(descriptor, "w", encoding="ascii") as file:
        file.write("\n" + json.dumps(row))  # the line end comes first, in case a crash tore the last row


def _rows(path: str) -> list[dict[str, Any]]:
    try:
        with open(path, "rb") as file:
            lines = file.read().splitlines()
    except FileNotFoundError:
        return []
    rows = []
    for line in lines:
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if isinstance(row, dict) and (row.get("compacted") or row.keys() >= {"texts", "rules", "characters"}):
            rows.append(row)
    return rows
