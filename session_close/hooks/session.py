"""The hooks at a session's start and end, and at a subagent's start."""

import contextlib
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from session_close import agents, config, fs
from session_close.agents import HookInput
from session_close.errors import SessionCloseError
from session_close.hooks import host
from session_close.redact import redact
from session_close.text import DAY, shorten

if TYPE_CHECKING:
    from session_close.context import Context

# Hosts give the end hook as little as a second. What is too large or too slow waits, as a ticket, for a later command.
_LARGEST_AT_END = 8 * fs.MB
_ALWAYS_IN_TIME = 2 * fs.MB
_END_SECONDS = 0.6
_LONGEST_NOTICE = 600


def run(hook: str, payload: dict[str, Any], agent: str) -> None:
    agent = agent or agents.DEFAULT
    given = agents.hook_input(agent, payload)
    given = given._replace(cwd=given.cwd or os.environ.get("CLAUDE_PROJECT_DIR", ""))
    if hook == "end":
        _end(given, agent)
    elif hook == "subagent" or payload.get("hook_event_name") == "SubagentStart":
        _subagent(given, agent)
    else:
        _start(given, agent, is_fresh_context=payload.get("source") in ("compact", "clear"))


def _start(given: HookInput, agent: str, *, is_fresh_context: bool) -> None:
    from session_close.flows import missed_sessions, resume
    from session_close.projects import register
    from session_close.recall import delivered
    from session_close.sources import claude_paths

    context = _context(given, "start")
    project = context.project()
    if project.tells == "nothing":
        return
    if not project.why_off:
        with contextlib.suppress(SessionCloseError):
            register.refresh(context.projects, project)
        missed_sessions.in_start_hook(context, project, given.session)
    hooks = agents.hooks_of(agent)
    has_own_memory = hooks.loads_claude_memory and claude_paths.memory_enabled(Path(project.root))
    text = resume.resume(context, project, prompt=given.prompt, with_host_files=not has_own_memory)
    reply = agents.hook_reply(agent, "start", text) if text else {}
    notice = _notice(context, project.key, resume.problems(context, project))
    for content in filter(None, hooks.with_notice(reply, notice) if notice else [reply]):
        host.reply(content)

    deliveries = delivered.path_for(str(context.store.home), given.session)
    if is_fresh_context:
        delivered.note_compaction(deliveries)
    rules = resume.rules_in(text, context, project)
    if rules and given.session:
        fs.make_private(Path(deliveries).parent)
        delivered.note_rules(deliveries, rules)
    delivered.remove_old(str(context.store.home), context.now())


def _notice(context: "Context", project_key: str, problems: list[str]) -> str:
    """Word the line for the person, unless they were shown it within a day."""
    if not problems or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0":
        return ""
    notice = shorten(redact(f"session-close: {' '.join(problems)}"), _LONGEST_NOTICE)
    shown = context.store.cache / f"{project_key}.notice"
    with contextlib.suppress(SessionCloseError):
        if fs.read_bytes(shown) == notice.encode() and context.now() - fs.modified_at(shown) < DAY:
            return ""
        fs.write(shown, notice.encode(), durable=False)
    return notice


def _subagent(given: HookInput, agent: str) -> None:
    from session_close.flows import resume

    hooks = agents.hooks_of(agent)
    context = _context(given, "subagent")
    text = resume.rules_only(context, context.project())
    if text and "subagent" in hooks.recall_events:
        host.reply(hooks.reply(hooks.recall_events["subagent"].name, text))


def _context(given: HookInput, hook: str) -> "Context":
    from session_close.context import Context, open_store

    if not os.path.isdir(given.cwd):
        raise SessionCloseError("The input names no existing cwd.", host.INPUT_HINT)
    return Context(open_store(for_telling=True), Path(given.cwd), lambda problem: host.log(hook, problem), is_hook=True)


def _end(given: HookInput, agent: str) -> None:
    from session_close.store.sessions import Sessions

    home = config.default_home()
    if not given.session and not given.transcript:
        raise SessionCloseError("The input names no session_id and no transcript_path.", host.INPUT_HINT)
    if _is_off(home, given.cwd):
        return
    sessions = Sessions(home)
    stamp = fs.stamp(given.transcript)
    if stamp and stamp == sessions.seen(agent, given.session):
        return
    ticket = sessions.leave_ticket(
        {"agent": agent, "session": given.session, "transcript": given.transcript, "cwd": given.cwd}
    )

    from session_close.context import Context
    from session_close.flows import missed_sessions
    from session_close.store.root import Store

    store = Store(home)
    store.check_settings()
    store.check_format()
    with contextlib.suppress(OSError):
        if os.path.getsize(given.transcript) > _ALWAYS_IN_TIME:
            threading.Timer(_END_SECONDS, os._exit, [0]).start()
    missed_sessions.finish_ticket(Context(store, Path(given.cwd)), ticket, missed_sessions.Budget(_LARGEST_AT_END))


def _is_off(home: Path, folder: str) -> bool:
    """Whether the folder's project is switched off. This is asked before a ticket is left, so it opens no store."""
    from session_close.projects import settings

    # With a problem in config.toml the ticket waits until that is mended, and the question is asked again.
    sound_settings = config.load(home)._replace(problem=None)
    return bool(folder) and settings.is_off_at(sound_settings, Path(folder))
