"""The coding agents that we work with. Other code asks an agent's record and never compares names.

Each public module in this folder holds one record, called `AGENT`, so adding an agent is adding a file.
Hooks load all of them, so a record only names its transcript reader and imports nothing that is slow.
"""

import os
from functools import cache
from importlib import import_module

from session_close.agents._record import PROGRAM, Agent, Files, HookCommand, HookInput, Hooks, Json, Options, Server

__all__ = [
    "DEFAULT",
    "PROGRAM",
    "WORKSPACE_INBOX",
    "Agent",
    "Files",
    "HookCommand",
    "HookInput",
    "Hooks",
    "Options",
    "Server",
    "calling_sessions",
    "every",
    "hook_input",
    "hook_reply",
    "hooks_of",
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


def hook_input(name: str, payload: Json) -> HookInput:
    """What a hook's payload says.

    Agents also run each other's hooks, so a field that is not under this agent's key is sought under theirs.
    """
    own = hooks_of(name).input_keys
    others = [agent.hooks.input_keys for agent in every() if agent.hooks]
    values = []
    for keys in zip(own, *others, strict=True):
        values.append(_first_text(payload, keys))
    return HookInput(*values)


def hook_reply(name: str, hook: str, context: str) -> Json:
    """What our `hook` prints so that `context` reaches the agent's model."""
    hooks = hooks_of(name)
    return hooks.reply(hooks.events[hook].name, context)


def hooks_of(name: str) -> Hooks:
    """An agent's hook contract. One that we do not know is taken to copy the default's, as most do."""
    agent = named(name)
    if agent and agent.hooks:
        return agent.hooks
    return hooks_of(DEFAULT)


def _first_text(payload: Json, keys: tuple[str, ...]) -> str:
    for key in keys:
        value = payload.get(key)
        if value and isinstance(value, str):
            return value
    return ""
