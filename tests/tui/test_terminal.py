"""`review` itself, in a process of its own on a real terminal."""

import os
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")

PROGRAM = """
from pathlib import Path
from session_close.review.tui import review
from tests.tui.driver import FileBackend

backend = FileBackend(Path.home())
{setup}
receipt = review(backend.sample(), backend)
print("result", receipt and receipt.changes, len(backend.saved))
"""


def run(keys, setup=""):
    """A new pty has no size, and the copied environment names none."""
    ours, theirs = pty.openpty()
    command, root = [sys.executable, "-c", PROGRAM.format(setup=setup)], Path(__file__).parents[2]
    # Newer Pythons colour a traceback on a terminal, which splits the text that is waited for.
    environment = os.environ | {"PYTHON_COLORS": "0"}
    process = subprocess.Popen(command, cwd=root, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    output, deadline = b"", time.monotonic() + 60
    try:
        while b"result " not in output.rpartition(b"\x1b[?1049l")[2] and b"SessionCloseError: " not in output:
            assert time.monotonic() < deadline and select.select([ours], [], [], 60)[0], output[-3000:]
            output += os.read(ours, 65536)
            if keys and b"selected" in output:
                keys = keys[os.write(ours, keys) :]
        while select.select([ours], [], [], 0.1)[0]:
            output += os.read(ours, 65536)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    return output.decode("utf-8", "replace")


def test_typing_pasting_and_writing_in_one_read(home):
    assert "result 3 0" in run(b"je\x1b[200~ in\nthe EU\x1b[201~\rw\r")
    assert "- Deployed: production (v2.3) in the EU\n" in (home / "memory/project_shop.md").read_text(encoding="utf-8")


def test_ctrl_c_saves_and_returns_nothing():
    assert "result None 1" in run(b"\x03")


def test_a_crash_does_not_pass_for_leaving():
    assert "The review stopped unexpectedly." in run(b"q", "backend.save = lambda proposal: 1 / 0")
