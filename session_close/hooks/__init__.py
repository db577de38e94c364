"""The hooks. They call no model, start nothing that outlives them, and exit 0 whatever happens.

Each imports only what it needs, because its time goes mostly to imports.
"""

import gc
import os

from session_close.home import CHILD_MARKER
from session_close.hooks import host

_ACTION_HOOKS = ("tool", "prompt", "compact")
_SESSION_HOOKS = ("start", "end", "subagent")


def main(hook: str, options: list[str]) -> None:
    gc.disable()
    try:
        if not os.environ.get(CHILD_MARKER):
            _run(hook, _agent_name(options))
    except BaseException as error:
        host.log(hook, error)
    # The thread that reads stdin may still be waiting, and an orderly shutdown only costs time.
    os._exit(0)


def _run(hook: str, agent: str) -> None:
    if hook not in _ACTION_HOOKS + _SESSION_HOOKS:
        # A newer plugin may name a hook that this release lacks, and any status but 0 could block the agent.
        host.log(hook, "this release has no such hook; upgrade session-close")
        return

    payload = host.read_payload()
    borrower = _borrower(payload, agent)
    if borrower:
        from session_close.hooks import borrowed

        if not borrowed.is_needed(borrower, hook, payload):
            host.reply({})  # before a tool, Cursor may take no reply at all for a refusal
            return
        agent = borrower

    if hook in _ACTION_HOOKS:
        from session_close.hooks import action

        action.run(hook, payload, agent)
    else:
        from session_close.hooks import session

        session.run(hook, payload, agent)


def _borrower(payload: dict[str, object], agent: str) -> str:
    """Name the host, if it is running a hook that was installed for Claude Code."""
    if "cursor_version" in payload and agent != "cursor":
        return "cursor"
    # Claude Code inherits the variable when Copilot starts it, but always names a transcript.
    if os.environ.get("COPILOT_CLI") and agent in ("", "claude-code") and not payload.get("transcript_path"):
        return "copilot-cli"
    return ""


def _agent_name(options: list[str]) -> str:
    """Read `--agent NAME`. Empty if it is not given."""
    for position, option in enumerate(options):
        if option.startswith("--agent="):
            return option.removeprefix("--agent=")
        if option == "--agent":
            return "".join(options[position + 1 : position + 2])
    return ""
