"""Which agents to set up, and which of their files."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from session_close import agents
from session_close.agents import PROGRAM, Agent
from session_close.errors import SessionCloseError

AGENTS = tuple(agent.name for agent in agents.every())


class Target(Struct, frozen=True):
    """One agent's files, in the home folder or in a repository."""

    agent: Agent
    skill: Path
    hooks: Path | None
    mcp: Path
    mcp_mode: int | None

    @property
    def mcp_is_toml(self) -> bool:
        return self.mcp.suffix == ".toml"


def target(agent: Agent, root: Path | None) -> Target:
    """An agent's files in the repository `root`, or else in the user's home."""
    files = agent.setup.project_files(root) if root else agent.setup.user_files()
    skill = files.skills / PROGRAM / "SKILL.md"
    return Target(agent, skill, files.hooks, files.mcp, files.mcp_mode)


def is_present(agent: Agent) -> bool:
    """Whether this machine has the agent."""
    return os.path.isdir(agent.folder()) or bool(shutil.which(agent.program))


def choose(names: Sequence[str]) -> list[str]:
    """The agents that `names` stand for; with no names, those on this machine."""
    if not names:
        present = [agent.name for agent in agents.every() if is_present(agent)]
        return present or [agents.DEFAULT]

    chosen: set[str] = set()
    for name in names:
        agent = agents.named(name)
        if agent:
            chosen.add(agent.name)
        elif name.lower() == "all":
            chosen.update(AGENTS)
        else:
            raise SessionCloseError(f"Unknown agent {name!r}.", f"Choose from {', '.join(AGENTS)} or all.")
    return [name for name in AGENTS if name in chosen]


def repository(folder: Path) -> Path:
    """The checkout that holds `folder`, or `folder` itself. A home kept in git does not count as its project."""
    for parent in (folder, *folder.parents):
        if parent != Path.home() and os.path.exists(parent / ".git"):
            return parent
    return folder
