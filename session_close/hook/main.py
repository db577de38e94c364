"""Running one hook. It calls no model, starts nothing that outlives it, and exits 0 whatever happens."""

from __future__ import annotations

import gc
import os

from session_close.base.home import CHILD_MARKER, store_folder
from session_close.hook import hosts, snapshot, told
from session_close.hook.hosts import Call
from session_close.hook.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from session_close.cli.hooks import Application

HOOKS = ("start", "end", "tool", "prompt", "subagent", "compact")


def main(hook: str, options: list[str]) -> None:
    gc.disable()
    try:
        if not os.environ.get(CHILD_MARKER):
            _run(hook, _agent_name(options))
    except BaseException as error:
        _application().log(hook, error)
    # The thread that reads stdin may still be waiting, and an orderly shutdown only costs time.
    os._exit(0)


def _application() -> Application:
    from session_close.cli.hooks import Application

    return Application()


def _agent_name(options: list[str]) -> str:
    """Read `--agent NAME`. Empty if it is not given."""
    for position, option in enumerate(options):
        if option.startswith("--agent="):
            return option.removeprefix("--agent=")
        if option == "--agent":
            return "".join(options[position + 1 : position + 2])
    return ""


def _run(hook: str, agent: str) -> None:
    if hook not in HOOKS:
        # A newer plugin may name a hook that this release lacks, and any status but 0 could block the agent.
        raise hosts.BadInputError("This release has no such hook; upgrade session-close.")
    call = Call(hook, agent, hosts.read_payload())
    if call.is_borrowed and not _application().stands_in(call):
        hosts.reply({})  # before a tool, Cursor may take no reply at all for a refusal
    elif call.stage == "end":
        _application().end(call)
    elif call.stage == "compact":
        told.note_compaction(_log_of(call))
    elif not os.path.isdir(call.cwd):
        raise hosts.BadInputError("The input names no existing cwd.")
    elif call.stage == "start":
        _start(call)
    elif call.stage == "subagent":
        text = _snapshot_of(snapshot.folder_of(call.cwd, call.cwd)).header["subagent"]
        if text and call.host.has_subagent_hook:
            hosts.reply(call.host.context(call, text))
    else:
        _action(call)


def _log_of(call: Call) -> str:
    return told.path_for(store_folder(), call.session, call.text("agent_id"))


def _snapshot_of(folder: str) -> Snapshot:
    found = snapshot.load(store_folder(), folder)
    return found if found and found.has_fresh_lines() else _application().snapshot(folder)


def _start(call: Call) -> None:
    found = snapshot.load(store_folder(), snapshot.folder_of(call.cwd, call.cwd))
    start = found.fresh_start(call.cwd, call.session) if found and not call.prompt else None
    start = start or _application().start(call)
    if start is None:
        return
    text, rules = start["for_claude_code" if call.host.loads_claude_memory else "for_others"]
    replies = [call.host.context(call, text) if text else {}]
    is_attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
    if start["notice"] and is_attended and told.is_news_today(store_folder(), start["project"], start["notice"]):
        replies = call.host.with_notice(replies[0], start["notice"])
    for reply in filter(None, replies):
        hosts.reply(reply)

    if call.text("source") in ("compact", "clear"):
        told.note_compaction(_log_of(call))
    if rules and call.session:
        told.note_rules(_log_of(call), rules)


def _action(call: Call) -> None:
    from session_close.hook import actions, matching

    action = actions.of_prompt(call) if call.stage == "prompt" else actions.of_tool_call(call)
    if not (action.files or action.commands or action.prompt):
        return
    own = _snapshot_of(action.folder)
    if call.stage == "before" and call.host.can_ask:
        rules = []
        for folder, commands in actions.by_project(action).items():
            acted_on = own if folder == action.folder else _snapshot_of(folder)
            rules += matching.guarding_rules(acted_on, commands, action.cwd)
        if rules:
            hosts.reply(call.host.question(call, f"A rule in this project's memory: {'; '.join(dict.fromkeys(rules))}"))
            return
    if not call.session or (call.stage == "before" and not call.host.takes_context_before_tool):
        return
    try:
        lines = [match.line for match in matching.matches(own, action)]
    except (ValueError, TypeError):
        os.unlink(snapshot.path_for(store_folder(), action.folder))  # it is damaged, and the next call makes it again
        raise
    text = told.tell(_log_of(call), lines) if lines else ""
    if text:
        hosts.reply(call.host.context(call, text))
