"""`doctor`: what is wrong with each agent's set-up, a project's memory or our store, found without changing any."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from session_close.agents import claude_paths, command
from session_close.agents.known import AGENTS
from session_close.agents.record import Agent, purpose
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.base.text import count
from session_close.close.extractors import table
from session_close.context import Context
from session_close.deliver import lines
from session_close.git import ask, merge_driver
from session_close.install import settings
from session_close.install.draft import Target, is_outdated, is_present, mentions_us, setup_of, skill_content, target
from session_close.markdown import catalog
from session_close.memory import moved_lines, reading
from session_close.memory.topics import ProjectFile
from session_close.model.project import Project
from session_close.projects.settings import off_notice
from session_close.review.approval import Review
from session_close.review.preview import over_budget

SkillState = Literal["missing", "current", "outdated"]
_ESSENTIAL_HOOKS = ("start", "end")
_INSTALL_AGAIN = "Run `session-close install` again."


class Diagnosis(Struct, frozen=True):
    store: str
    extractor: str
    extractor_by_agent: dict[str, str]  # the exceptions
    project: str
    root: str
    memory_file: str
    shared_file: str  # empty if the project is not shared
    merge_driver: bool  # git has one for the shared file
    waiting: int  # proposals
    waiting_notes: int
    open_sessions: int
    problems: list[str]


def diagnose(context: Context, project: Project) -> Diagnosis:
    """Run every check. One that fails is itself a problem, and stops no other."""
    store = context.store
    problems: list[str] = []
    for check in (_project_settings, _memory, _merges, _cloud_memory, _index, _identity, _store):
        try:
            problems.extend(check(context, project))
        except SessionCloseError as error:
            problems.append(str(error))
    waiting_notes = 0
    with contextlib.suppress(SessionCloseError):  # `_memory` has said why
        waiting_notes = lines.read(context, project, None).waiting_notes
    return Diagnosis(
        store=str(store.home),
        extractor=table.choose(store.config.extractor).name,
        extractor_by_agent=table.choices_by_agent(store.config.extractor),
        project=project.name,
        root=project.root,
        memory_file=project.memory_file,
        shared_file=project.shared_file,
        merge_driver=bool(project.shared_file and merge_driver.registered(project.checkout)),
        waiting=len(Review(context).waiting_in(project)),
        waiting_notes=waiting_notes,
        open_sessions=store.sessions.count_open(project.key),
        problems=problems,
    )


def _project_settings(context: Context, project: Project) -> Iterator[str]:
    if project.why_off:
        yield off_notice(project)
    yield from project.settings.problems
    refused = ask.why_refused(project.checkout)
    if refused:
        yield refused


def _memory(context: Context, project: Project) -> Iterator[str]:
    if not claude_paths.memory_enabled(Path(project.root)):
        yield "Claude Code's auto memory is off, so only the start hook gives it this memory."
    for path in reading.other_paths(context, project):
        try:
            yield from reading.document(context, project, path).conflict_warnings()
        except SessionCloseError as error:
            yield str(error)
    main = reading.document(context, project, project.memory_file)
    yield from main.conflict_warnings()
    yield from over_budget(main, context.config_for(project))


def _merges(context: Context, project: Project) -> Iterator[str]:
    documents = []
    for path in (project.memory_file, *reading.other_paths(context, project)):
        with contextlib.suppress(SessionCloseError):  # `_memory` has said why
            documents.append(reading.document(context, project, path))
    for stale in moved_lines.find(project, documents):
        yield f"{stale.document.path}, line {stale.item.line.start + 1}: {moved_lines.PROBLEM}."


def _cloud_memory(context: Context, project: Project) -> Iterator[str]:
    backups = claude_paths.cloud_backups(Path(project.memory_file))
    if backups:
        yield (
            f"Claude Code's cloud memory has set this project's memory aside in {backups}, where it is not read. "
            "Make this folder's memory local again in Claude Code's /memory, and remove that copy once it is back."
        )


def _index(context: Context, project: Project) -> Iterator[str]:
    """Check that MEMORY.md loads, lists the memory file, and links only to files that exist."""
    try:
        main = reading.document(context, project, project.memory_file)
    except SessionCloseError:
        return  # `_memory` has said why
    index_path = os.path.join(project.memory_dir, catalog.INDEX)
    index = reading.document(context, project, index_path)
    yield from catalog.warnings(index)

    has_index = ProjectFile(project, main.place).index_file is not None and main.path != index.path
    if main.data and has_index and not catalog.lists(index, main.name):
        yield f"{main.name} is not in the part of {catalog.INDEX} that loads; the next close adds its line."
    for link in catalog.links(index):
        if not os.path.exists(os.path.join(project.memory_dir, link.target)):
            yield f"{catalog.INDEX} links to {link.target}, which does not exist; see `session-close tidy`."


def _identity(context: Context, project: Project) -> Iterator[str]:
    """Check for a move, a reused path, and two paths that Claude Code gives one folder."""
    host_folder = claude_paths.memory_dir(Path(project.root))
    encoded_root = claude_paths.encode(project.root)
    for known in context.projects.known:
        if known.key == project.key:
            for root in known.roots:
                if root != project.root and not os.path.isdir(root):
                    yield f"{project.name} has moved from {root} to {project.root}."
        elif project.root in known.roots:
            yield f"Another repository stood at {project.root} before. Its memory is {known.memory_file}."
        else:
            alike = [root for root in known.roots if claude_paths.encode(root) == encoded_root]
            if alike:
                paths = f"{alike[0]} and {project.root}"
                yield f"Path collision: {paths} share the folder {host_folder}, though not a file."
    if Path(project.memory_dir) != host_folder:
        yield f"A session started here loads {host_folder}; move {project.memory_file} there to have it indexed."


def _store(context: Context, project: Project) -> Iterator[str]:
    if not ask.is_installed():
        yield "git was not found, so commits and branches cannot be checked."
    yield from context.store.problems()

    log = context.store.home / "hook.log"
    data = fs.read_bytes(log) or b""
    logged = data.decode("utf-8", "replace").splitlines()
    if logged:
        yield f"The hooks logged {count(len(logged), 'problem')} in {log}; the last: {logged[-1]}"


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
        if data != skill_content():
            self.skill = "outdated"
        elif self.skill == "missing":
            self.skill = "current"

    def _inspect_hooks(self, target: Target) -> list[str]:
        """Note our hooks, if there are any, and list what they lack."""
        if not target.hooks:
            return []
        hooks = target.agent.hooks
        if hooks.script:
            setup = setup_of(fs.read_bytes(target.hooks) or b"")
            if not setup:
                return []
            self._named.append((target.hooks, setup.program[0]))
            self.events.update(event.name.lower() for event in hooks.to_install(recall=setup.recall).values())
            return ["this version's plugin"] if is_outdated(target.hooks, hooks.script.read_bytes()) else []
        found = _settings(target.hooks)
        plugins_key = target.agent.setup.plugins_key
        if plugins_key and found.enables_plugin(plugins_key):
            self.plugin = True
        ours = list(found.hooks())
        if found.disables_hooks() and (ours or self.plugin):
            self.problems.append(f"{target.hooks} sets disableAllHooks, so no hook runs. Take that out.")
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
