"""The two hooks. They call no model, start nothing that outlives them, and exit 0 whatever happens."""

import contextlib
import gc
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

from session_close import config, fs
from session_close.errors import SessionCloseError

_INPUT_SECONDS = 0.3
_INPUT_BYTES = fs.MB
# Hosts give the end hook as little as a second. What is too large or too slow waits, as a ticket, for a later command.
_LARGEST_AT_END = 8 * fs.MB
_ALWAYS_IN_TIME, _END_SECONDS = 2 * fs.MB, 0.6
_LOG_LINES = 200


def main(event: str, options: list[str]) -> None:
    gc.disable()
    try:
        if not os.environ.get(config.CHILD_MARKER):
            agent = next((option.removeprefix("--agent=") for option in options if option != "--agent"), "claude-code")
            (_start if event == "start" else _end)(_input(), agent)
    except BaseException as error:
        _log(event, str(error) if isinstance(error, SessionCloseError) else repr(error))
    # The thread that reads stdin may still be waiting, and an orderly shutdown only costs time.
    os._exit(0)


def _start(given: dict[str, Any], agent: str) -> None:
    from session_close.context import Context
    from session_close.flows import catch_up, resume
    from session_close.projects import register
    from session_close.store.root import Store

    def report(problem: str) -> None:
        _log("start", problem)

    folder = _folder(given)
    if not os.path.isdir(folder):
        raise SessionCloseError("The input names no existing cwd.")
    store = Store(config.default_home())
    store.open()
    context = Context(store, Path(folder), report)
    project = context.project()
    if project.why_off:
        return
    with contextlib.suppress(SessionCloseError):
        register.refresh(context.projects, project)
    catch_up.in_start_hook(context, project, _text(given, "session_id", "sessionId"))
    if text := resume.resume(context, project, prompt=_text(given, "initialPrompt", "prompt")):
        output: dict[str, Any] = {"additionalContext": text}
        if not agent.startswith("copilot"):
            output = {"hookSpecificOutput": {"hookEventName": "SessionStart", **output}}
        sys.stdout.write(json.dumps(output) + "\n")
        sys.stdout.flush()


def _end(given: dict[str, Any], agent: str) -> None:
    from session_close.store.sessions import Sessions

    home = config.default_home()
    session, transcript = _text(given, "session_id", "sessionId"), _text(given, "transcript_path", "transcriptPath")
    if not session and not transcript:
        raise SessionCloseError("The input names no session_id and no transcript_path.")
    if _is_off(home, _folder(given)):
        return
    sessions = Sessions(home)
    if (stamp := fs.stamp(transcript)) and stamp == sessions.seen(agent, session):
        return
    ticket = sessions.leave_ticket(
        {"agent": agent, "session": session, "transcript": transcript, "cwd": _folder(given)}
    )

    from session_close.context import Context
    from session_close.flows import catch_up
    from session_close.store.root import Store

    store = Store(home)
    store.check_format()
    with contextlib.suppress(OSError):
        if os.path.getsize(transcript) > _ALWAYS_IN_TIME:
            threading.Timer(_END_SECONDS, os._exit, [0]).start()
    catch_up.finish_ticket(Context(store, Path(_folder(given))), ticket, catch_up.Budget(_LARGEST_AT_END))


def _is_off(home: Path, folder: str) -> bool:
    """Whether the folder's project is switched off. This is asked before a ticket is left, so it opens no store."""
    from session_close.projects import settings

    try:
        return bool(folder) and settings.is_off_at(config.load(home), Path(folder))
    except SessionCloseError:
        return False  # the ticket waits until config.toml is mended, and the question is asked again


def _folder(given: dict[str, Any]) -> str:
    return _text(given, "cwd") or os.environ.get("CLAUDE_PROJECT_DIR", "")


def _text(given: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := given.get(name), str) and value), "")


def _input() -> dict[str, Any]:
    """One JSON object, without waiting for a host that leaves stdin open. A thread works on every platform."""
    found: list[Any] = []

    def read() -> None:
        data = b""
        with contextlib.suppress(OSError, RecursionError):
            while len(data) < _INPUT_BYTES and (more := os.read(0, 65_536)):
                data += more
                with contextlib.suppress(ValueError):
                    found.append(json.loads(data))
                    return

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_INPUT_SECONDS)
    if not found or not isinstance(found[0], dict):
        raise SessionCloseError("The input on stdin was empty, unfinished or not a JSON object.")
    return found[0]


def _log(event: str, problem: str) -> None:
    with contextlib.suppress(Exception):
        from session_close.redact import redact
        from session_close.text import shorten

        path = Path(config.default_home(), "hook.log")
        earlier = (fs.read_bytes(path) or b"").splitlines(keepends=True)
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} hook {event}: {shorten(redact(problem), 500)}\n"
        fs.write(path, b"".join(earlier[-_LOG_LINES:]) + line.encode(), durable=False)
