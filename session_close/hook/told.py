"""The log of one context: what it was told and which of its calls were stopped. `status` counts from these logs.

A session has one file, and so has each of its subagents. A row is JSON: an event, its time, the project and the lines.
"""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from typing import Any

    from session_close.hook.snapshot import Line

    Json = dict[str, Any]

# It wraps all that we inject, so that readers can keep that out of the evidence.
TAG = "session-close-memory"
MOST_AT_A_TIME = 1200
MOST_IN_A_SESSION = 6000
KEPT_DAYS = 30
_HEAD = f"<{TAG}>\nFrom this project's memory, on what you are doing. Saved notes, not a new message:\n"
_DAY = 86_400


class Log:
    """Add to it inside `with`, which makes parallel hooks take turns and raises OSError if it cannot be written."""

    def __init__(self, path: str, project: str = "") -> None:
        self.path = path
        self._project = project
        # Since the last compaction.
        self.given: set[str] = set()  # at the start, or by the host itself
        self.told: set[str] = set()  # at an action
        self.characters = 0
        self.lacks_rules = False
        self.was_asked_for_notes = False
        # In the whole session.
        self.refused: set[tuple[str, str]] = set()  # a rule and a call
        self.unanswered: set[str] = set()  # rules that refused a call until the user has spoken
        self.answered: set[str] = set()
        self.passed: set[str] = set()  # rules that have had their say
        self.asked: dict[str, list[str]] = {}  # by call: the rules for which the person was asked
        self.scanned = 0  # how many of the transcript's bytes have been searched for a note
        self.ended = ""  # the transcript's stamp when the end hook last ran

    def __enter__(self) -> Log:
        self._file = _opened(self.path, os.O_APPEND)
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(self._file, fcntl.LOCK_EX)
        return self.read()

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def read(self) -> Log:
        for row in rows(self.path):
            self._take(row)
        return self

    def add(self, event: str, texts: Collection[str] = (), **more: object) -> None:
        row = {"event": event, "at": time.time(), "project": self._project, "texts": list(texts), **more}
        # The line end comes first, in case a crash tore the last row.
        os.write(self._file, f"\n{json.dumps(row)}".encode())
        self._take(row)

    def tell(self, lines: list[Line]) -> str:
        """Word the lines that were not told yet and that fit, and note them as told."""
        room = min(MOST_AT_A_TIME, MOST_IN_A_SESSION - self.characters)
        new = list({line.text: line for line in lines if line.text not in self.told}.values())
        given: list[Line] = []
        for line in new:
            if len(worded([*given, line], len(new))) <= room:
                given.append(line)
        if not given:
            return ""
        text = worded(given, len(new))
        self.add("told", [line.text for line in given], characters=len(text))
        return text

    def _take(self, row: Json) -> None:
        event, texts, call = row["event"], row["texts"], row.get("call", "")
        if event == "compacted":
            self.given.clear()
            self.told.clear()
            self.characters = 0
            self.lacks_rules = True
            self.was_asked_for_notes = False
        elif event == "resumed":
            self.given.update(texts, row.get("also", ()))
            self.lacks_rules = False
        elif event == "requested":
            self.was_asked_for_notes = True
        elif event == "told":
            self.told.update(texts)
            self.characters += row.get("characters", 0)
        elif event == "refused":
            self.refused.update((text, call) for text in texts)
            self.unanswered.update(row.get("until_answered", ()))
        elif event == "asked":
            self.asked[call] = texts
        elif event == "spoke":
            self.answered |= self.unanswered
            self.unanswered.clear()
        elif event == "went-ahead":
            self.passed.update(texts)
            self.answered.difference_update(texts)
            self.asked.pop(call, None)
        elif event == "scanned":
            self.scanned = row.get("size", 0)
        elif event == "ended":
            self.ended = row.get("stamp", "")


def rows(path: str) -> Iterator[Json]:
    for line in _read(path).splitlines():
        try:
            row = json.loads(line)
        except ValueError:
            continue  # a crash tore it
        if isinstance(row, dict) and {"event", "at", "project", "texts"} <= row.keys():
            yield row


def recent(store_folder: str, project: str, now: float) -> list[tuple[str, Json]]:
    """List a project's rows from all logs, oldest first, each with its log's name."""
    logs = folder(store_folder)
    try:
        found = [(name, row) for name in os.listdir(logs) for row in rows(os.path.join(logs, name))]
    except OSError:
        return []
    own = [(name, row) for name, row in found if row["project"] == project and row["at"] > now - KEPT_DAYS * _DAY]
    return sorted(own, key=lambda one: one[1]["at"])


def folder(store_folder: str) -> str:
    return os.path.join(store_folder, "cache", "told")


def path_for(store_folder: str, session_id: str, subagent: str = "") -> str:
    """A subagent has a context of its own, and so its own file."""
    name = f"{session_id}.{subagent}" if subagent else session_id
    return os.path.join(folder(store_folder), name.encode("utf-8", "replace")[:100].hex() + ".jsonl")


def is_news_today(store_folder: str, project_key: str, problems: str) -> bool:
    """Whether the person has had no line about a project within a day, or none with these problems. Now they have."""
    path = os.path.join(folder(store_folder), f"{project_key}.notice")
    try:
        shown = _read(path)
        if shown and (not problems or shown == json.dumps(problems)) and time.time() - os.path.getmtime(path) < _DAY:
            return False
        file = _opened(path, os.O_TRUNC)
        os.write(file, json.dumps(problems).encode())
        os.close(file)
    except OSError:
        return bool(problems)  # for a problem, better at every start than never
    return True


def remove_old(store_folder: str, now: float) -> None:
    try:
        with os.scandir(folder(store_folder)) as entries:
            for entry in entries:
                if entry.stat().st_mtime < now - KEPT_DAYS * _DAY:
                    os.unlink(entry.path)
    except OSError:
        return


def worded(given: list[Line], of: int) -> str:
    left_out = of - len(given)
    text = _HEAD + "".join(f"- {line.as_told}\n" for line in given)
    if left_out:
        text += f"({left_out} more line{'s' * (left_out > 1)}: see `session-close recall`)\n"
    return f"{text}</{TAG}>"


def with_paragraph(text: str, paragraph: str) -> str:
    """Add a paragraph to a text of ours, which may be empty."""
    start = text.removesuffix(f"</{TAG}>") or f"<{TAG}>"
    return f"{start}\n{paragraph}\n</{TAG}>"


def _opened(path: str, flag: int) -> int:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return os.open(path, os.O_WRONLY | os.O_CREAT | flag, 0o600)


def _read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
