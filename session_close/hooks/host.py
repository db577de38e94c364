"""Talking to the host that runs a hook: its payload, our reply, and a log of what went wrong."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INPUT_HINT = "A hook is for an agent to run. `session-close doctor` checks how it is set up."
_INPUT_SECONDS = 0.3
_INPUT_BYTES = 16 * 1024 * 1024  # a tool's whole output can be in it
_LOG_LINES = 200


def read_payload() -> dict[str, Any]:
    """Read one JSON object, without waiting for a host that leaves stdin open. A thread works on every platform."""
    found: list[object] = []
    finished = _thread.allocate_lock()
    finished.acquire()

    def read() -> None:
        try:
            found.append(_read_json())
        except (OSError, RecursionError):
            pass
        finally:
            finished.release()

    _thread.start_new_thread(read, ())
    finished.acquire(timeout=_INPUT_SECONDS)
    if not found or not isinstance(found[0], dict):
        from session_close.errors import SessionCloseError

        raise SessionCloseError("The input on stdin was empty, unfinished or not a JSON object.", INPUT_HINT)
    return found[0]


def reply(content: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(content) + "\n")
    sys.stdout.flush()


def log(hook: str, problem: BaseException | str) -> None:
    """Add a problem to hook.log, if that can be written."""
    try:
        from session_close import config, fs
        from session_close.errors import SessionCloseError
        from session_close.redact import redact
        from session_close.text import shorten

        text = str(problem) if isinstance(problem, SessionCloseError | str) else repr(problem)
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {shorten(redact(f'hook {hook}: {text}'), 500)}\n"
        path = config.default_home() / "hook.log"
        earlier = (fs.read_bytes(path) or b"").splitlines(keepends=True)
        fs.write(path, b"".join(earlier[-_LOG_LINES:]) + line.encode(), durable=False)
    except Exception:
        return


def _read_json() -> object:
    data = bytearray()
    while len(data) < _INPUT_BYTES:
        more = os.read(0, 1024 * 1024)
        if not more:
            break
        data += more
        if more.rstrip().endswith((b"}", b"}\0")):
            try:
                return json.loads(data)
            except ValueError:
                continue
    return None
