"""What each session has been told, so that a line comes once. One file a session, with one JSON row a delivery."""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from io import TextIOWrapper

    from session_close.hook.snapshot import Line

# It wraps all that we inject, so that readers can keep that out of the evidence.
TAG = "session-close-memory"
MOST_AT_A_TIME = 1200
MOST_IN_A_SESSION = 6000
_HEAD = f"<{TAG}>\nFrom this project's memory, on what you are doing. Saved notes, not a new message:\n"
_DAY = 86_400
_KEPT_SECONDS = 14 * _DAY


class Told:
    """The deliveries of one session, or of one of its subagents."""

    def __init__(self, path: str) -> None:
        self.texts: set[str] = set()  # since the last compaction, like `characters`
        self.characters = 0
        self.rules: list[str] = []  # in the whole session
        for row in _read(path).splitlines():
            try:
                self._add(**json.loads(row))
            except (ValueError, TypeError):
                continue  # a crash tore it

    def _add(self, texts: list[str], rules: list[str], characters: int, compacted: bool = False) -> None:
        if compacted:
            self.texts.clear()
            self.characters = 0
        self.texts.update(texts)
        self.characters += characters
        self.rules += [rule for rule in rules if rule not in self.rules]


def folder(store_folder: str) -> str:
    return os.path.join(store_folder, "cache", "told")


def path_for(store_folder: str, session_id: str, subagent: str = "") -> str:
    """A subagent has a context of its own, and so its own file."""
    name = f"{session_id}.{subagent}" if subagent else session_id
    return os.path.join(folder(store_folder), name.encode("utf-8", "replace")[:100].hex() + ".jsonl")


def tell(path: str, lines: list[Line]) -> str:
    """Word the lines that are new and fit, and note them as told. Parallel hooks take turns at this."""
    with _open(path, os.O_APPEND) as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        told = Told(path)
        room = min(MOST_AT_A_TIME, MOST_IN_A_SESSION - told.characters)
        new = list({line.text: line for line in lines if line.text not in told.texts}.values())
        given: list[Line] = []
        for line in new:
            if len(_worded([*given, line], len(new))) <= room:
                given.append(line)
        if not given:
            return ""
        text = _worded(given, len(new))
        rules = [line.text for line in given if line.role == "rules"]
        file.write(_row([line.text for line in given], rules, len(text)))
    return text


def note_rules(path: str, rules: list[str]) -> None:
    """Note the rules that a resume gave. Recall still gives each again when it matters."""
    with _open(path, os.O_APPEND) as file:
        file.write(_row([], rules, 0))


def note_compaction(path: str) -> None:
    if os.path.exists(path):
        with _open(path, os.O_APPEND) as file:
            file.write(_row([], [], 0, compacted=True))


def is_news_today(store_folder: str, project_key: str, notice: str) -> bool:
    """Whether the person has not been shown this line about a project within a day. Notes that they now are."""
    path = os.path.join(folder(store_folder), f"{project_key}.notice")
    try:
        if _read(path) == json.dumps(notice) and time.time() - os.path.getmtime(path) < _DAY:
            return False
        with _open(path, os.O_TRUNC) as file:
            file.write(json.dumps(notice))
    except OSError:
        return True  # better at every start than never
    return True


def remove_old(store_folder: str, now: float) -> None:
    try:
        with os.scandir(folder(store_folder)) as entries:
            for entry in entries:
                if entry.stat().st_mtime < now - _KEPT_SECONDS:
                    os.unlink(entry.path)
    except OSError:
        return


def _worded(given: list[Line], of: int) -> str:
    left_out = of - len(given)
    text = _HEAD + "".join(f"- {line.as_told}\n" for line in given)
    if left_out:
        text += f"({left_out} more line{'s' * (left_out > 1)}: see `session-close recall`)\n"
    return f"{text}</{TAG}>"


def _row(texts: list[str], rules: list[str], characters: int, **more: bool) -> str:
    """The line end comes first, in case a crash tore the last row."""
    return "\n" + json.dumps({"texts": texts, "rules": rules, "characters": characters, **more})


def _open(path: str, flag: int) -> TextIOWrapper:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | flag, 0o600), "w", encoding="ascii")


def _read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return ""
