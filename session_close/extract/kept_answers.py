"""A model's answers to the finished parts of a session, kept so that a second try pays for no part twice.

They live in the store's cache, which `forget` empties. One that cannot be written or read only costs another call.
"""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.event import Event, Handoff
from session_close.text import DAY

KEPT_DAYS = 7


class Answer(Struct, frozen=True):
    """What a model found in one part, checked and redacted."""

    events: tuple[Event, ...]
    handoff: Handoff
    withdrawn: tuple[int, ...]  # the numbers of earlier parts' events that no longer hold


class KeptAnswers:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "parts"

    def get(self, key: str) -> Answer | None:
        path = self._path(key)
        try:
            if _has_expired(path):
                return None
            return msgspec.json.decode(path.read_bytes(), type=Answer)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def keep(self, key: str, answer: Answer) -> None:
        with contextlib.suppress(SessionCloseError):
            fs.write(self._path(key), msgspec.json.encode(answer), durable=False)

    def discard(self, keys: Iterable[str]) -> None:
        """Delete these answers, and any for which no second try came."""
        finished = {self._path(key) for key in keys}
        for path in list(self._folder.glob("*.json")):
            with contextlib.suppress(OSError):
                if path in finished or _has_expired(path):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"


def _has_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > KEPT_DAYS * DAY
