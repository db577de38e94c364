"""The coding agents that we work with. Other code asks an agent's record and never compares names.

Each public module in this folder holds one record, called `AGENT`, so adding an agent is adding a file.
Hooks load all of them, so a record only names its transcript reader and imports nothing that is slow.
"""

import os
from functools import cache
from importlib import import_module

from session_close.agents._record import PROGRAM, Agent, Files, HookCommand, Hooks, Options, Server

__all__ = [
    "DEFAULT",
    "PROGRAM",
    "WORKSPACE_INBOX",
    "Agent",
    "Files",
    "HookCommand",
    "Hooks",
    "Options",
    "Server",
    "calling_sessions",
    "every",
    "named",
]

DEFAULT = "claude-code"  # assumed when no agent is named or found
WORKSPACE_INBOX = f".{PROGRAM}-inbox"  # for an agent that `keeps_to_workspace`


@cache
def every() -> tuple[Agent, ...]:
    """All records, by rank."""
    found: list[Agent] = []
    for file in os.listdir(os.path.dirname(__file__)):
        module, extension = os.path.splitext(file)
        if extension == ".py" and module[0].isalpha():
            found.append(import_module(f"{__name__}.{module}").AGENT)
    return tuple(sorted(found, key=lambda agent: agent.rank))


def named(name: str) -> Agent | None:
    """The agent that has this name, or whose program has."""
    for agent in every():
        if name.lower() in (agent.name, agent.program):
            return agent
    return None


def calling_sessions() -> list[str]:
    """The session ids in the environment. Any of them may be stale, or inherited from another agent."""
    ids = []
    for agent in every():
        for variable in agent.session_variables:
            session_id = os.environ.get(variable, "").strip()
            if session_id and session_id not in ids:
                ids.append(session_id)
    return ids
