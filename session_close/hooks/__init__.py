"""The hooks. They call no model, start nothing that outlives them, and exit 0 whatever happens.

Each imports only what it needs, because its time goes mostly to imports.
"""

import gc
import os

from session_close.home import CHILD_MARKER
from session_close.hooks import host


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
    if hook in ("tool", "prompt", "compact"):
        from session_close.hooks import action

        action.run(hook, host.read_payload(), agent)
    elif hook in ("start", "end", "subagent"):
        from session_close.hooks import session

        session.run(hook, host.read_payload(), agent)
    else:
        # A newer plugin may name a hook that this release lacks, and any status but 0 could block the agent.
        host.log(hook, "this release has no such hook; upgrade session-close")


def _agent_name(options: list[str]) -> str:
    """Read `--agent NAME`. Empty if it is not given."""
    for position, option in enumerate(options):
        if option.startswith("--agent="):
            return option.removeprefix("--agent=")
        if option == "--agent":
            return "".join(options[position + 1 : position + 2])
    return ""
