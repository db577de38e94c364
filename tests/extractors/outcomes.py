"""What the tests of the model extractors share."""

import json
import os
import sys

from session_close.base import config
from tests import kit

POSTGRES = kit.event("Orders are stored in Postgres", "use Postgres for orders", why="they need transactions")
_STAND_IN = """#!{python}
import json, os, sys
call = dict(arguments=sys.argv[1:], stdin=sys.stdin.buffer.read().decode(), env=dict(os.environ), files=os.listdir())
with open({log!r}, "a") as log:
    print(json.dumps(call), file=log)
{body}
"""


def close(chat, *options):
    return kit.run("close", "--yes", "--session", chat.id, *options, cwd=chat.cwd)


def configure(text):
    config.default_home().mkdir(parents=True, exist_ok=True)
    (config.default_home() / "config.toml").write_text(text, "utf-8")


def assert_nothing_saved(chat):
    assert not kit.memory_file(chat.cwd).parent.exists()
    assert kit.run("review", "--json").json == {"proposals": []}
    listing = kit.run("sessions", "--json", cwd=chat.cwd).json
    assert [one["session"] for one in listing["open"]] == [chat.id]


def assert_failed(result, chat, cause):
    assert (result.code, result.out) == (1, "")
    assert cause in result.err.partition("Error: ")[2], result.err
    assert "session stays open" in result.err
    assert result.err.count("Extractor: ") == 1
    assert_nothing_saved(chat)


def stand_in(home, monkeypatch, body, name="claude"):
    """Put a program on PATH that runs `body`. Returns a function that lists its calls."""
    program, log = home / "bin" / name, home / f"{name}-calls.jsonl"
    program.parent.mkdir(exist_ok=True)
    program.write_text(_STAND_IN.format(python=sys.executable, log=str(log), body=body), "utf-8")
    program.chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return lambda: [json.loads(line) for line in log.read_text("utf-8").splitlines()]


def prints(result, status=0):
    return f"print({json.dumps(result)!r}); sys.exit({status})"


def files_holding(text, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if text.encode() in path.read_bytes()]
