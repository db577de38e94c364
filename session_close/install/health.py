"""What is set up for each agent, and what of it is broken."""

import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.install import codex_config, command, skill
from session_close.install.hosts import AGENTS, Host, found, host
from session_close.install.plan import mentions_us
from session_close.install.settings import Settings


class HostStatus(NamedTuple):
    agent: str
    found: bool
    skill: Literal["missing", "current", "outdated"]
    hooks: bool
    mcp: bool
    problems: tuple[str, ...]
    plugin: bool


def status(root: Path | None) -> list[HostStatus]:
    """Every agent, counting both the user's set-up and that of the repository `root`."""
    return [_status(agent, list(dict.fromkeys([host(agent, None), host(agent, root)]))) for agent in AGENTS]


def _status(agent: str, places: list[Host]) -> HostStatus:
    current: list[bool] = []
    events: set[str] = set()
    mcp = plugin = False
    problems = []
    for place in places:
        programs = []
        try:
            if (data := fs.read_bytes(place.skill)) is not None:
                current.append(data == skill.content())
            if place.hooks and mentions_us(place.hooks):
                settings = Settings(place.hooks, _text(place.hooks), {})
                plugin = plugin or (agent == "claude-code" and settings.enables_plugin())
                for pointer, program in settings.hooks():
                    events.add(str(pointer[1]).lower())
                    programs.append((place.hooks, program))
            if mentions_us(place.mcp) and (program := _server_program(place)):
                mcp = True
                programs.append((place.mcp, program))
        except SessionCloseError as error:
            problems.append(error.message)
        problems += [
            f"{path} runs {program}, which cannot be found. Run `session-close install` again."
            for path, program in programs
            if not shutil.which(program)
        ]
    missing = [moment for moment in ("start", "end") if f"session{moment}" not in events]
    if len(missing) == 1:
        problems.append(f"The {missing[0]} hook is missing. Run `session-close install` again.")
    if plugin and events:
        problems.append("The hooks run twice. Remove the plugin, or run `session-close uninstall --agent claude-code`.")
    return HostStatus(
        agent,
        found(agent),
        "missing" if not current else "current" if all(current) else "outdated",
        not missing,
        mcp,
        tuple(dict.fromkeys(problems)),
        plugin,
    )


def _server_program(place: Host) -> str:
    if place.agent == "codex":
        return command.server_program(codex_config.server(place.mcp, _text(place.mcp)))
    return command.server_program(Settings(place.mcp, _text(place.mcp), {}).server(place.agent))


def _text(path: Path) -> str:
    return fs.decode(fs.read_bytes(path) or b"", path)
