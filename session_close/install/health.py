"""What is set up for each agent, and what of it is broken."""

import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from session_close import agents, fs
from session_close.agents import Agent, Hooks
from session_close.errors import SessionCloseError
from session_close.install import codex_config, command, script, skill
from session_close.install.draft import mentions_us
from session_close.install.settings import Settings
from session_close.install.targets import Target, is_present, target

SkillState = Literal["missing", "current", "outdated"]
_ESSENTIAL_HOOKS = ("start", "end")
_INSTALL_AGAIN = "Run `session-close install` again."


class HostStatus(NamedTuple):
    agent: str
    found: bool
    skill: SkillState
    hooks: bool
    mcp: bool
    problems: tuple[str, ...]
    plugin: bool
    recall: bool


def status(root: Path | None) -> list[HostStatus]:
    """Every agent's status, counting both the user's set-up and that of the repository `root`."""
    return [_status(agent, root) for agent in agents.every()]


def _status(agent: Agent, root: Path | None) -> HostStatus:
    found = _Findings()
    found.inspect(target(agent, None))
    if root:
        found.inspect(target(agent, root))

    problems = found.problems
    missing = _missing_hooks(agent, found.events)
    if len(missing) == 1:
        problems.append(f"The {missing[0]} hook is missing. {_INSTALL_AGAIN}")
    if found.plugin and found.events:
        problems.append(
            f"The hooks run twice. Remove the plugin, or run `session-close uninstall --agent {agent.name}`."
        )
    return HostStatus(
        agent=agent.name,
        found=is_present(agent),
        skill=found.skill,
        hooks=not missing,
        mcp=found.mcp,
        problems=tuple(dict.fromkeys(problems)),
        plugin=found.plugin,
        recall=found.plugin or _has_recall(agent, found.events),
    )


def _has_recall(agent: Agent, events: set[str]) -> bool:
    wanted = [event.name.lower() for event in agent.hooks.recall_events.values()] if agent.hooks else []
    return bool(wanted) and events.issuperset(wanted)


def _missing_hooks(agent: Agent, events: set[str]) -> list[str]:
    missing = []
    for name in _ESSENTIAL_HOOKS:
        if not agent.hooks or agent.hooks.events[name].name.lower() not in events:
            missing.append(name)
    return missing


class _Findings:
    """What of ours is in one agent's files."""

    def __init__(self) -> None:
        self.skill: SkillState = "missing"
        self.events: set[str] = set()  # that run a hook of ours, in lower case
        self.mcp = False
        self.plugin = False
        self.problems: list[str] = []

    def inspect(self, target: Target) -> None:
        try:
            self._inspect_skill(target)
            self._inspect_hooks(target)
            self._inspect_server(target)
        except SessionCloseError as error:
            self.problems.append(error.message)

    def _inspect_skill(self, target: Target) -> None:
        data = fs.read_bytes(target.skill)
        if data is None:
            return
        if data != skill.content():
            self.skill = "outdated"
        elif self.skill == "missing":
            self.skill = "current"

    def _inspect_hooks(self, target: Target) -> None:
        if not target.hooks or not mentions_us(target.hooks):
            return
        if target.agent.hooks and target.agent.hooks.script:
            self._inspect_script(target.hooks, target.agent.hooks)
            return
        settings = Settings(target.hooks, _text(target.hooks), {})
        plugins_key = target.agent.setup.plugins_key
        if plugins_key and settings.enables_plugin(plugins_key):
            self.plugin = True
        for hook in settings.hooks():
            self.events.add(hook.event.lower())
            self._check_program(target.hooks, hook.program)

    def _inspect_script(self, path: Path, hooks: Hooks) -> None:
        setup = script.setup_of(fs.read_bytes(path) or b"")
        if setup:
            self._check_program(path, setup.program[0])
            for _, event in hooks.to_install(recall=setup.recall):
                self.events.add(event.name.lower())

    def _inspect_server(self, target: Target) -> None:
        if not mentions_us(target.mcp):
            return
        text = _text(target.mcp)
        if target.mcp_is_toml:
            entry = codex_config.server(target.mcp, text)
        else:
            entry = Settings(target.mcp, text, {}).server(target.agent.setup.server)
        program = command.server_program(entry)
        if program:
            self.mcp = True
            self._check_program(target.mcp, program)

    def _check_program(self, path: Path, program: str) -> None:
        if not shutil.which(program):
            self.problems.append(f"{path} runs {program}, which cannot be found. {_INSTALL_AGAIN}")


def _text(path: Path) -> str:
    return fs.decode(fs.read_bytes(path) or b"", path)
