"""The list of agents. Other code asks an agent's record, and never compares names."""

import os

from session_close.agents import claude_code, codex, copilot_cli, cursor, gemini_cli, opencode
from session_close.agents.record import Agent

DEFAULT = "claude-code"  # assumed when no agent is named or found
# In the order in which they are listed, and in which transcripts are recognised.
AGENTS = (claude_code.AGENT, codex.AGENT, gemini_cli.AGENT, copilot_cli.AGENT, opencode.AGENT, cursor.AGENT)


def agent_named(name: str) -> Agent | None:
    """The agent that has this name, or whose program has."""
    return next((agent for agent in AGENTS if name.lower() in (agent.name, agent.program)), None)


def calling_sessions() -> list[str]:
    """The session ids in the environment. Any of them may be stale, or inherited from another agent."""
    ids = (os.environ.get(variable, "").strip() for agent in AGENTS for variable in agent.session_variables)
    return list(dict.fromkeys(filter(None, ids)))
