"""The `claude` extractor: `claude -p` on the user's own login, with no tools, hooks, memory or attachments."""

import json
import os
import shutil
import subprocess
import tempfile

from session_close.config import CHILD_MARKER, Config
from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.extract.chunks import STILL_OPEN, Reply
from session_close.redact import redact
from session_close.text import shorten

_TIMEOUT = 600
# Not --bare, which ignores a subscription login.
_SEALED = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")
_ROLE = "You extract project memory from a coding session. Follow the rubric at the start of the message."


def available() -> bool:
    return shutil.which("claude") is not None


def ask(config: Config, system: str, prompt: str) -> Reply:
    program = shutil.which("claude")
    if program is None:
        raise SessionCloseError("The claude command is not on PATH.", "Install Claude Code, or use --extractor rules.")
    # The rubric goes in on stdin: a Windows .cmd launcher cuts an argument at its first newline.
    command = [os.path.abspath(program), "-p", *_SEALED, "--system-prompt", _ROLE, "--model", config.model or "sonnet"]
    command += ["--output-format", "json", "--json-schema", json.dumps(payload.schema())]
    # Without the first variable, an @path in the transcript makes the client read and send that file.
    environment = os.environ | {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", CHILD_MARKER: "1"}
    message = f"{system}\n\n{prompt}".encode("utf-8", "replace")
    try:
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(
                command, input=message, capture_output=True, env=environment, cwd=empty, timeout=_TIMEOUT
            )
    except subprocess.TimeoutExpired:
        raise _failure(f"no answer in {_TIMEOUT // 60} minutes") from None
    except OSError as error:
        raise _failure(str(error)) from None
    try:
        result = json.loads(done.stdout)
    except ValueError:
        result = None
    if isinstance(result, list) and result:  # With its `verbose` setting on, the client prints every message.
        result = result[-1]
    if not isinstance(result, dict):
        raise _failure((done.stderr or done.stdout).decode("utf-8", "replace") or f"exit status {done.returncode}")
    if result.get("is_error") or done.returncode:
        said = result.get("result") or "; ".join(map(str, result.get("errors") or ()))
        raise _failure(str(said or result.get("subtype") or f"exit status {done.returncode}"))
    if result.get("structured_output") is None:
        raise _failure("the model answered in prose, with no events")
    usage = result.get("usage") or {}
    sent = sum(usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_"))
    return Reply(result["structured_output"], sent, usage.get("output_tokens") or 0)


def _failure(cause: str) -> SessionCloseError:
    return SessionCloseError(f"`claude -p` failed: {shorten(redact(cause), 300).rstrip('.')}.", STILL_OPEN)
