"""Which projects a session touched: the conversation shows work on one, and git or the working folder agrees."""

import os
import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import shell
from session_close.base.text import count, sentences
from session_close.git import checkout
from session_close.model.project import GitFacts, Project
from session_close.model.session import Session, Turn, is_routine
from session_close.projects import settings
from session_close.projects.finder import ProjectFinder, repositories_in

_COMMITTING = ("commit", "merge", "tag", "cherry-pick")
_MANIFESTS = ("README.md", "pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Makefile")
_STATE_FOLDERS = (".claude", ".cache")  # in the home folder

Kind = Literal["edit", "commit"]
_ProjectAt = Callable[[str], Project | None]


_SAYS_COMMITTED = (
    r"(?im)(?:^|[.!] |\b(?:I|we|I've|we've|have|and|is|are|been|all) )committed\b"
    r"(?! to (?!`|main\b|master\b|the \w+ branch))"
)
_DECIDES = r"(?i)\b(?:decid\w+|decision|let's|uses?|will|should|must|always|never|switch\w*|keeps?)\b"


def work_of(turn: Turn, launched_in: str) -> list[tuple[str, Kind]]:
    """List the folders that a write or a command changed, and how."""
    if turn.failed:
        return []
    cwd = turn.cwd or launched_in
    work: dict[str, Kind] = {os.path.dirname(os.path.join(cwd, path)): "edit" for path in turn.paths}
    for command in _commands_of(turn):
        for file in command.edited():
            work.setdefault(os.path.dirname(os.path.normpath(os.path.join(cwd, command.folder, file))), "edit")
        folder, subcommand, arguments = command.git()
        folder = os.path.normpath(os.path.join(cwd, folder))
        if subcommand in _COMMITTING and arguments[:1] not in (["-l"], ["--list"]):
            work[folder] = "commit"
        elif subcommand in ("mv", "rm", "apply"):
            work.setdefault(folder, "edit")
    return list(work.items())


def has_commit(turn: Turn) -> bool:
    """Whether a turn ran `git commit`. A merge or a tag is work too, but commits none of the session's own."""
    if turn.failed or "commit" not in turn.text:
        return False
    return any(subcommand == "commit" for _, subcommand, _ in map(shell.Command.git, _commands_of(turn)))


def _commands_of(turn: Turn) -> list[shell.Command]:
    return shell.commands(turn.text) if turn.kind == "shell" and not is_routine(turn.text) else []


def project_folder(path: Path, launched_in: str) -> Path | None:
    """Find the checkout that holds a real path or, outside git, the folder that stands for its project."""
    home = Path(os.path.realpath(Path.home()))
    repository = checkout.find(path)
    if any(path.is_relative_to(home / name) for name in _STATE_FOLDERS):
        # A repository there is a plugin or a cache, unless it is a worktree of a project elsewhere.
        is_worktree = repository and repository.root != repository.top
        return repository.top if repository and is_worktree else None
    if repository:
        return repository.top

    if not os.path.isdir(launched_in):
        return None
    launch = Path(os.path.realpath(launched_in))
    if not path.is_relative_to(launch):
        return None
    holds_projects = launch in (home, Path(launch.anchor)) or repositories_in(launch)
    return _project_below(launch, path) if holds_projects else launch


def _project_below(launch: Path, path: Path) -> Path | None:
    """On the way from `launch` down to `path`, take the first folder with a manifest, or else the first."""
    steps = path.relative_to(launch).parts
    if not steps or steps[0].startswith(".") or not os.path.isdir(launch / steps[0]):
        return None
    folder = launch
    for step in steps:
        folder = folder / step
        if any(os.path.exists(folder / name) for name in _MANIFESTS):
            return folder
    return launch / steps[0]


class Touched(Struct, frozen=True):
    project: Project
    turns: tuple[int, ...]  # the positions of the turns that worked on it
    git: GitFacts = GitFacts()


class Identified(NamedTuple):
    touched: list[Touched]
    warnings: list[str]
    switched_off: tuple[Project, ...] = ()  # those that it ran or worked in; they are not among the touched


class _Work(NamedTuple):
    """What a session did in one project."""

    project: Project  # in the checkout that was worked in last
    kinds: dict[int, Kind]  # by the turn's position


def _projects_by_folder(finder: ProjectFinder, launched_in: str) -> _ProjectAt:
    """A long session names the same few folders again and again, so each is looked up once."""
    of_checkout = cache(finder.at)

    @cache
    def project_at(folder: str) -> Project | None:
        """The home folder and a folder of repositories have no project."""
        if not os.path.isabs(folder) or "\0" in folder:
            return None
        path = Path(os.path.realpath(folder))
        top = path if finder.formerly_at(path) else project_folder(path, launched_in)
        return of_checkout(top, launched_in) if top else None

    return project_at


def identify(session: Session, finder: ProjectFinder, facts: Callable[[Project], GitFacts] | None = None) -> Identified:
    """Find the projects that a session touched. Without `facts`, as in a hook, the conversation is believed."""
    if finder.store.is_tenant:
        return Identified([], [])
    project_at = _projects_by_folder(finder, session.cwd)
    worked_on = _work_by_project(session, project_at)
    folders = {session.cwd, *(turn.cwd for turn in session.turns)}
    visited = {project.key for project in map(project_at, folders) if project}

    touched = []
    warnings = []
    for project, kinds in worked_on.values():
        if project.why_off:
            continue
        git = facts(project) if facts else GitFacts()
        agreeing = _git_agrees(git)
        if project.key in visited or within(project.root, session.cwd):
            agreeing.append("the session worked in or above this folder")
        if facts and not agreeing:
            left_out = f"The conversation edits {project.name}, but git shows no change there, so it is left out."
            warnings.append(f"{left_out} {git.problem}".strip())
            continue
        reasons = (_conversation_shows(list(kinds.values())), *agreeing)
        touched.append(Touched(replace(project, reasons=reasons), tuple(kinds), git))

    launched = project_at(session.cwd)
    is_unedited = launched and not launched.why_off and launched.key not in worked_on
    if launched and is_unedited and (not touched or _decides_on(launched, session)):
        git = facts(launched) if facts else GitFacts()
        reasons = ("the conversation took place in this folder",)
        touched.append(Touched(replace(launched, reasons=reasons), (), git))

    return Identified(touched, warnings, _switched_off(session, finder, project_at, worked_on))


def owners(session: Session, touched: list[Touched]) -> list[list[Project]]:
    """For each turn, list the projects worked on between its prompt and the next or, if none, before that."""
    project_by_turn = {}
    for one in touched:
        for position in one.turns:
            project_by_turn[position] = one.project

    # Until some work is done, the talk is about the project that is worked on first.
    if project_by_turn:
        current = [project_by_turn[min(project_by_turn)]]
    else:
        current = [one.project for one in touched]

    found = []
    for exchange in _exchanges(session):
        worked_on = [project_by_turn[position] for position in exchange if position in project_by_turn]
        if worked_on:
            current = list(dict.fromkeys(worked_on))
        found += [current] * len(exchange)
    return found


def part_about(session: Session, touched: list[Touched], project: Project) -> Session:
    """Keep of a session the turns that are about one of its projects."""
    owned = zip(session.turns, owners(session, touched), strict=True)
    return replace(session, turns=tuple(turn for turn, about in owned if any(one.key == project.key for one in about)))


def withheld(session: Session, finder: ProjectFinder) -> set[str]:
    """Find the ids of the turns in a project that is off, and of the talk before and after them up to other work."""
    found: set[str] = set()
    since_work: list[str] = []
    is_off = False
    for exchange in _exchanges(session):
        turns = session.turns[exchange.start : exchange.stop]
        since_work += (turn.id for turn in turns)
        touched, _, switched_off = identify(replace(session, turns=turns), finder)
        has_work = any(one.turns for one in touched)
        is_off = bool(switched_off) or (is_off and not has_work)
        if is_off or has_work:
            found.update(since_work if is_off else ())
            since_work = []
    return found


def _exchanges(session: Session) -> list[range]:
    """List the positions from each prompt up to the next."""
    prompts = [position for position, turn in enumerate(session.turns) if turn.role == "user" and turn.kind != "answer"]
    return [range(start, end) for start, end in pairwise([0, *prompts, len(session.turns)]) if start < end]


def disagreements(session: Session, touched: Touched) -> list[str]:
    """Say where the conversation claims what git does not show."""
    if not touched.git.head or touched.git.commits or not _speaks_of_commit(session, touched):
        return []
    return [f"The conversation speaks of a commit, but git shows no commit in {touched.project.name} for that time."]


def within(path: str, folder: str) -> bool:
    if not path or not folder:
        return False
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _work_by_project(session: Session, project_at: _ProjectAt) -> dict[str, _Work]:
    """Collect a session's work by project key."""
    worked_on: dict[str, _Work] = {}
    for position, turn in enumerate(session.turns):
        for folder, kind in work_of(turn, session.cwd):
            project = project_at(folder)
            if project is None:
                continue
            earlier = worked_on.get(project.key)
            kinds = earlier.kinds if earlier else {}
            if kinds.get(position) != "commit":
                kinds[position] = kind
            worked_on[project.key] = _Work(project, kinds)
    return worked_on


def _switched_off(
    session: Session, finder: ProjectFinder, project_at: _ProjectAt, worked_on: dict[str, _Work]
) -> tuple[Project, ...]:
    """The user can also switch off a folder inside a project, or one in which no project is any more."""
    config = finder.store.config
    folders = {turn.cwd for turn in session.turns}
    if config.disabled_projects:
        folders.update(os.path.dirname(path) for turn in session.turns for path in turn.paths)
    launched = [session.cwd] if os.path.isabs(session.cwd) and "\0" not in session.cwd else []
    involved = [project_at(session.cwd), *(one.project for one in worked_on.values())]
    for folder in sorted({*launched, *filter(project_at, folders)}):
        switch = settings.switch_at(config, Path(folder))
        if switch.tells == "nothing":
            involved.append(replace(finder.at(folder), why_off=switch.why_off, tells=switch.tells))
    return tuple({project.key: project for project in involved if project and project.why_off}.values())


def _conversation_shows(kinds: list[Kind]) -> str:
    counts = []
    for kind in ("edit", "commit"):
        if kind in kinds:
            counts.append(count(kinds.count(kind), kind))
    return f"the conversation has {' and '.join(counts)}"


def _git_agrees(git: GitFacts) -> list[str]:
    reasons = []
    if git.commits:
        reasons.append(f"git shows {count(len(git.commits), 'commit')} during the session")
    if git.uncommitted:
        reasons.append(f"git shows {count(len(git.uncommitted), 'uncommitted file')}")
    return reasons


def _decides_on(project: Project, session: Session) -> bool:
    """Whether the user settles something about a project by name, while the edits are all elsewhere."""
    name = rf"(?<![\w/-]){re.escape(project.name)}(?![\w/-])"
    for turn in session.turns:
        if turn.role != "user":
            continue
        for sentence in sentences(turn.text):
            if re.search(name, sentence) and re.search(_DECIDES, sentence):
                return True
    return False


def _speaks_of_commit(session: Session, touched: Touched) -> bool:
    if any(has_commit(session.turns[at]) for at in touched.turns):
        return True
    said = (turn.text for turn in session.turns if turn.role == "assistant" and "committed" in turn.text.lower())
    return any(re.search(_SAYS_COMMITTED, text) for text in said)
