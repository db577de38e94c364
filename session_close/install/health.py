"""What is set up for each agent, and what of it is broken."""

import os
import shutil
from pathlib import Path
from typing import Literal

from msgspec import Struct

from session_close.agents import command
from session_close.agents.known import AGENTS
from session_close.agents.record import Agent, purpose
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.git import merge_driver
from session_close.install import copies, settings
from session_close.install.draft import Target, is_present, mentions_us, target

SkillState = Literal["missing", "current", "outdated"]
_ESSENTIAL_HOOKS = ("start", "end")
_INSTALL_AGAIN = "Run `session-close install` again."


class HostStatus(Struct, frozen=True):
    agent: str
    found: bool
    skill: SkillState
    hooks: bool
    mcp: bool
    problems: tuple[str, ...]
    plugin: bool
    recall: bool

    @property
    def is_set_up(self) -> bool:
        return self.skill != "missing" or self.hooks or self.mcp or self.plugin


class Programs:
    """Tries the programs that settings name, each once."""

    def __init__(self) -> None:
        self._starts: dict[str, bool] = {}

    def problems(self, runner: object, program: str, *, is_users_own: bool = True) -> list[str]:
        found = shutil.which(program)
        if not found:
            return [f"{runner} runs {program}, which cannot be found. {_INSTALL_AGAIN}"]
        # A program that a repository names, or holds, may have come with the clone.
        if not (os.path.isabs(found) and (is_users_own or program == PROGRAM)):
            return []
        if found not in self._starts:
            self._starts[found] = command.starts(found)
        return [] if self._starts[found] else [f"{runner} runs {found}, which fails to start. {_INSTALL_AGAIN}"]


def status(root: Path | None, programs: Programs) -> list[HostStatus]:
    """Every agent's status, counting both the user's set-up and that of the repository `root`."""
    return [_status(agent, root, programs) for agent in AGENTS]


def driver_problems(folder: Path, programs: Programs) -> list[str]:
    """Check the merge driver that git would run in a folder, unless the user wrote it."""
    driver = merge_driver.registered(folder)
    if not merge_driver.is_ours(driver):
        return []
    program = merge_driver.program_of(driver)
    if not program:
        return [
            "Git's merge driver is from an earlier release, and drops one side of a merge if the program fails. "
            "Run `session-close install` again, in this repository."
        ]
    return programs.problems("Git's merge driver", program)


def _status(agent: Agent, root: Path | None, programs: Programs) -> HostStatus:
    found = _Findings(programs)
    found.inspect(target(agent, None), is_users_own=True)
    if root and root != Path.home():
        found.inspect(target(agent, root), is_users_own=False)

    problems = found.problems
    if found.plugin and found.events:
        problems.append(
            f"The hooks run twice. Remove the plugin, or run `session-close uninstall --agent {agent.name}`."
        )
    return HostStatus(
        agent=agent.name,
        found=is_present(agent),
        skill=found.skill,
        hooks=all(agent.hooks.events[name].name.lower() in found.events for name in _ESSENTIAL_HOOKS),
        mcp=found.mcp,
        problems=tuple(dict.fromkeys(problems)),
        plugin=found.plugin,
        recall=found.plugin or _has_recall(agent, found.events),
    )


def _has_recall(agent: Agent, events: set[str]) -> bool:
    wanted = [event.name.lower() for event in agent.hooks.recall_events.values()]
    return bool(wanted) and events.issuperset(wanted)


class _Findings:
    """What of ours is in one agent's files."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._named: list[tuple[Path, str]] = []  # each file with a program that it runs
        self.skill: SkillState = "missing"
        self.events: set[str] = set()  # that run a hook of ours, in lower case
        self.mcp = False
        self.plugin = False
        self.problems: list[str] = []

    def inspect(self, target: Target, *, is_users_own: bool) -> None:
        self._named = []
        try:
            self._inspect_skill(target)
            lacking = self._inspect_hooks(target)
            if lacking:
                again = "session-close install" if is_users_own else "session-close install --project"
                self.problems.append(f"Running `{again}` again adds {'; '.join(lacking)}.")
            self._inspect_server(target)
        except SessionCloseError as error:
            self.problems.append(error.message)
        for path, program in self._named:
            self.problems += self._programs.problems(path, program, is_users_own=is_users_own)

    def _inspect_skill(self, target: Target) -> None:
        data = fs.read_bytes(target.skill)
        if data is None:
            return
        if data != copies.skill_content():
            self.skill = "outdated"
        elif self.skill == "missing":
            self.skill = "current"

    def _inspect_hooks(self, target: Target) -> list[str]:
        """Note our hooks, if there are any, and list what they lack."""
        if not target.hooks:
            return []
        hooks = target.agent.hooks
        if hooks.script:
            setup = copies.setup_of(fs.read_bytes(target.hooks) or b"")
            if not setup:
                return []
            self._named.append((target.hooks, setup.program[0]))
            self.events.update(event.name.lower() for event in hooks.to_install(recall=setup.recall).values())
            return ["this version's plugin"] if copies.is_outdated(target.hooks, hooks.script.read_bytes()) else []
        found = _settings(target.hooks)
        plugins_key = target.agent.setup.plugins_key
        if plugins_key and found.enables_plugin(plugins_key):
            self.plugin = True
        ours = list(found.hooks())
        if not ours:
            return []
        self.events.update(hook.event.lower() for hook in ours)
        self._named += [(target.hooks, hook.program) for hook in ours]
        has_recall = any(hook.event == event.name for hook in ours for event in hooks.recall_events.values())
        return [f"{what}, for {purpose(stage)}" for stage, what in found.hooks_lacking(hooks, recall=has_recall)]

    def _inspect_server(self, target: Target) -> None:
        program = command.server_program(_settings(target.mcp).server(target.agent.setup.server))
        if program:
            self.mcp = True
            self._named.append((target.mcp, program))


def _settings(path: Path) -> settings.Settings:
    """Read a settings file. One that does not mention us counts as empty."""
    data = fs.read_bytes(path) or b""
    return settings.parse(path, fs.decode(data, path) if mentions_us(data) else "", {})
