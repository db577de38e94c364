"""Real repositories, transcripts in Claude Code's format, and the command line, for tests to build scenarios from."""

import contextlib
import io
import json
import os
import sqlite3
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from session_close.agents import claude_paths
from session_close.base import config
from session_close.cli import app
from session_close.context import Context, open_store

DAY = 86_400
COMMAND = [sys.executable, "-m", "session_close"]


def git(folder, *arguments, at=None):
    dates = {f"GIT_{who}_DATE": f"@{int(at)} +0000" for who in ("AUTHOR", "COMMITTER")} if at else {}
    done = subprocess.run(["git", *arguments], cwd=folder, env=os.environ | dates, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit(folder, message, files=None, at=None):
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message, at=at)
    return git(folder, "rev-parse", "HEAD")


def repository(folder):
    """A repository whose one commit is a year old, so that it is in no session's time span."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    commit(folder, "Start", {"README.md": "# Shop\n\nA small web shop.\n"}, at=int(time.time() / DAY - 365) * DAY)
    return folder


def memory_file(root, text=None):
    path = claude_paths.memory_dir(root) / f"project_{root.name}.md"
    if text is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return path


def context(cwd=None, tenant=None):
    return Context(open_store(tenant=tenant), cwd or Path.cwd())


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def event(claim, quote=None, type="DECISION", **fields):
    return {"type": type, "claim": claim, "quote": quote or claim, **fields}


class Chat:
    """A Claude Code session, saved where the client would save it after every turn."""

    def __init__(self, cwd, *said, at=None, branch="main"):
        self.id, self.cwd, self.branch = str(uuid.uuid4()), cwd, branch
        self.at = at or time.time() - 600
        self.path = claude_paths.config_dir() / "projects" / claude_paths.encode(str(cwd)) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.last = None
        for text in said:
            self.user(text).assistant("Understood.")

    def user(self, text):
        return self._record("user", text)

    def assistant(self, text):
        return self._record("assistant", [{"type": "text", "text": text}])

    def tool(self, name, output="", **arguments):
        call = f"toolu_{uuid.uuid4().hex}"
        self._record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        return self._record("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])

    def failure(self, error, command):
        call = f"toolu_{uuid.uuid4().hex}"
        self._record("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}])
        return self._record("user", [{"type": "tool_result", "tool_use_id": call, "content": error, "is_error": True}])

    def write(self, path, text="x = 1\n"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return self.tool("Write", "File created", file_path=str(path), content=text)

    def fork(self):
        other = Chat(self.cwd, at=self.at, branch=self.branch)
        other.path.write_text(self.path.read_text("utf-8").replace(self.id, other.id), "utf-8")
        other.last = self.last
        return other

    def hook_input(self):
        return json.dumps({"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.cwd)})

    def _record(self, role, content):
        self.at += 1
        parent, self.last = self.last, str(uuid.uuid4())
        record = {"type": role, "uuid": self.last, "parentUuid": parent, "sessionId": self.id, "cwd": str(self.cwd)}
        record |= {"gitBranch": self.branch, "timestamp": datetime.fromtimestamp(self.at, UTC).isoformat()}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record | {"message": {"role": role, "content": content}}) + "\n")
        os.utime(self.path, (self.at, self.at))
        return self


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def run(*arguments, stdin="", cwd=None):
    """The command line in this process. An unexpected exception fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd or Path.cwd()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        mock.patch.dict(os.environ, SESSION_CLOSE_DEBUG="1"),
    ):
        try:
            app.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Result(stop.code, out.getvalue(), err.getvalue())


def spawn(*arguments, stdin="", cwd=None, **environment):
    """The command line as a real process."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin.encode(), cwd=cwd, env=os.environ | environment, capture_output=True)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def hook(name, cwd, agent="claude-code", environment=None, **payload):
    """A hook as a host runs it. Returns the JSON objects that it printed, merged into one."""
    given = json.dumps({"session_id": str(uuid.uuid4()), "cwd": str(cwd)} | payload)
    result = spawn("hook", name, "--agent", agent, stdin=given, **(environment or {}))
    assert (result.code, result.err) == (0, "")
    merged = {}
    for line in result.out.splitlines():
        merged |= json.loads(line)
    return merged | merged.pop("hookSpecificOutput", {})


def is_guarded(command, cwd, **arguments):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command, **arguments}}
    return "permissionDecision" in hook("tool", cwd, **call)


def configure(text):
    path = store() / "config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def store():
    return config.default_home()


def sql(statement, *values, folder=None):
    """Look into the database or change it, as only tests of what is stored should."""
    with contextlib.closing(sqlite3.connect((folder or store()) / "store.db")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def rows(kind):
    return dict(sql("SELECT key, data FROM rows WHERE kind = ?", kind)) if (store() / "store.db").exists() else {}


def overwrite_rows(kind, data):
    sql("UPDATE rows SET data = ? WHERE kind = ?", data, kind)


def propose(chat, *events, options=(), handoff=None):
    payload = json.dumps({"events": events, "handoff": handoff})
    return run("propose", "--session", chat.id, "--events", "-", "--json", *options, stdin=payload, cwd=chat.cwd).json


def close(chat, *events, choice=(), **more):
    proposal = propose(chat, *events, **more)
    assert proposal["id"], proposal["dropped"]
    run("apply", proposal["id"], "--json", *choice).json  # noqa: B018
    return proposal


def stated(proposal):
    """The changes that come from events, without those that ride along."""
    return [change for change in proposal["changes"] if change["origin"] == "event"]
