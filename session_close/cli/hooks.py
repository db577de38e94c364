"""The application's side of the hooks: a session's end, a stale snapshot, and the log of what went wrong."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from session_close.agents import discovery
from session_close.agents.echoes import without_injected
from session_close.agents.known import agent_named
from session_close.base import config, fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import shorten, without_escapes
from session_close.context import Context, open_store
from session_close.deliver import snapshots
from session_close.git import checkout
from session_close.hook import told
from session_close.hook.hosts import BadInputError, Call
from session_close.hook.snapshot import Snapshot
from session_close.projects import finder, settings
from session_close.redact import redact
from session_close.sessions import intake
from session_close.store.sessions import Ticket

_INPUT_HINT = "A hook is for an agent to run. `session-close doctor` checks how it is set up."
_LOG_LINES = 200
_PATIENCE = 4  # seconds, while a session waits for the answer


class Application:
    def snapshot(self, folder: str) -> Snapshot:
        context = self._context(folder, "tool")
        return snapshots.current(context, context.project())

    def start(self, call: Call) -> dict[str, Any] | None:
        """Take in the sessions that the resume needs, and compile it."""
        context = self._context(call.cwd, "start")
        project = context.project()
        if project.tells == "nothing":
            return None
        if not project.why_off:
            with contextlib.suppress(SessionCloseError):
                finder.refresh(context.projects, project)
            intake.in_start_hook(context, project, call.session)
        told.remove_old(str(context.store.home), context.now())
        return snapshots.compile_start(context, project, call.agent)

    def end(self, call: Call) -> bool:
        """Take a session in, at its end or at that of a turn with a note. False if nothing was to be done."""
        if not call.session and not call.transcript:
            raise BadInputError("The input names no session_id and no transcript_path.")
        store = open_store(for_telling=True)
        # With a problem in config.toml the ticket waits until that is mended, and the question is asked again.
        if call.cwd and settings.switch_at(replace(store.config, problem=None), Path(call.cwd)).why_off:
            return False
        stamp = home.stamp(call.transcript)
        is_unchanged = stamp and not call.reply and stamp == store.sessions.seen(call.agent, call.session)
        # A host saves nothing of a session that ended before its first prompt, or that it was told not to save.
        is_unsaved = call.stage == "end" and call.session and not stamp and not discovery.find(call.session)
        if is_unchanged or is_unsaved or (call.stage == "stop" and store.config.notes is False):
            return False
        ticket = Ticket(call.agent, call.session, call.transcript, call.cwd)
        store.sessions.leave_ticket(ticket)
        store.check_settings()
        context = Context(store, Path(call.cwd), is_hook=True)
        budget = intake.FOR_A_NOTE if call.stage == "stop" else intake.IN_A_HOOK
        intake.finish_ticket(context, ticket, budget, redact(without_injected(without_escapes(call.reply))).strip())
        snapshots.refresh(context)
        return True

    def stands_in(self, call: Call) -> bool:
        """Whether a hook of Claude Code's is to serve the host that borrowed it, whose own are not installed."""
        agent = agent_named(call.agent)
        if agent is None or call.stage not in (*agent.hooks.events, *agent.hooks.recall_events):
            return False
        folder = Path(os.environ.get("CURSOR_PROJECT_DIR") or call.cwd)
        repository = checkout.find(folder)
        own_hook = f"hook start --agent {agent.name}".encode()
        for files in (agent.setup.user_files(), agent.setup.project_files(repository.top if repository else folder)):
            if files.hooks and own_hook in (fs.read_bytes(files.hooks) or b""):
                return False
        return True

    def log(self, hook: str, problem: BaseException | str) -> None:
        """Add a problem to hook.log, if that can be written."""
        with contextlib.suppress(Exception):
            text = str(problem) if isinstance(problem, SessionCloseError | str) else repr(problem)
            if isinstance(problem, BadInputError):
                text = f"{problem} {_INPUT_HINT}"
            line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {shorten(redact(f'hook {hook}: {text}'), 500)}\n"
            path = config.default_home() / "hook.log"
            earlier = (fs.read_bytes(path) or b"").splitlines(keepends=True)
            fs.write(path, b"".join(earlier[-_LOG_LINES:]) + line.encode(), durable=False)

    def _context(self, folder: str, hook: str) -> Context:
        store = open_store(for_telling=True, patience=_PATIENCE)
        return Context(store, Path(folder), lambda problem: self.log(hook, problem), is_hook=True)
