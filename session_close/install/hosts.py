"""Where each agent keeps its skills, hooks and MCP servers."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from session_close.config import agent_home
from session_close.errors import SessionCloseError
from session_close.sources import claude_paths

NAME = "session-close"
_PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "opencode": "opencode",
    "cursor": "cursor-agent",
}
AGENTS = tuple(_PROGRAMS)
_IN_PROJECT = {
    "claude-code": (".claude/settings.json", ".mcp.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "gemini-cli": (".gemini/settings.json", ".gemini/settings.json"),
    "copilot-cli": (f".github/hooks/{NAME}.json", ".github/mcp.json"),
    "opencode": ("", "opencode.json"),
    "cursor": ("", ".cursor/mcp.json"),
}
_IN_FOLDER = {
    "claude-code": ("settings.json", ".claude.json"),
    "codex": ("hooks.json", "config.toml"),
    "gemini-cli": ("settings.json", "settings.json"),
    "copilot-cli": (f"hooks/{NAME}.json", "mcp-config.json"),
    "opencode": ("", "opencode.json"),
    "cursor": ("", "mcp.json"),
}


class Host(NamedTuple):
    agent: str
    skill: Path
    hooks: Path | None  # None where no end hook is confirmed
    mcp: Path


def host(agent: str, root: Path | None) -> Host:
    """An agent's files in the repository `root`, or else in the user's home."""
    base = root or _folder(agent)
    hooks, server = (_IN_PROJECT if root else _IN_FOLDER)[agent]
    mcp = base / server
    # Every agent but Claude Code reads the shared folder, and would list a second copy twice.
    skills = (root or Path.home()) / ".agents"
    if agent == "claude-code":
        skills = root / ".claude" if root else base
        if not root and not os.environ.get("CLAUDE_CONFIG_DIR"):
            mcp = Path.home() / server
    if agent == "opencode" and os.path.exists(mcp.with_suffix(".jsonc")):
        mcp = mcp.with_suffix(".jsonc")
    return Host(agent, skills / "skills" / NAME / "SKILL.md", base / hooks if hooks else None, mcp)


def found(agent: str) -> bool:
    return os.path.isdir(_folder(agent)) or bool(shutil.which(_PROGRAMS[agent]))


def choose(names: Sequence[str]) -> list[str]:
    """The agents that `names` stand for; with no names, those on this machine."""
    known = {name: [agent] for agent, program in _PROGRAMS.items() for name in (agent, program)} | {"all": [*AGENTS]}
    for name in names:
        if name.lower() not in known:
            raise SessionCloseError(f"Unknown agent {name!r}.", f"Choose from {', '.join(AGENTS)} or all.")
    chosen = {agent for name in names for agent in known[name.lower()]} if names else set(filter(found, AGENTS))
    return [agent for agent in AGENTS if agent in chosen] or ["claude-code"]


def repository(folder: Path) -> Path:
    """The checkout that holds `folder`, or `folder` itself. A home kept in git does not count as its project."""
    above = (parent for parent in (folder, *folder.parents) if parent != Path.home())
    return next((parent for parent in above if os.path.exists(parent / ".git")), folder)


def _folder(agent: str) -> Path:
    return {
        "claude-code": claude_paths.config_dir(),
        "codex": agent_home("CODEX_HOME", ".codex"),
        "gemini-cli": agent_home("GEMINI_CLI_HOME", "") / ".gemini",
        "copilot-cli": agent_home("COPILOT_HOME", ".copilot"),
        "opencode": agent_home("XDG_CONFIG_HOME", ".config") / "opencode",
        "cursor": Path.home() / ".cursor",
    }[agent]
