"""A session touched a project when the conversation shows work on it, and git or the working folder agrees."""

import os
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from session_close.model.project import GitFacts, Project
from session_close.model.session import Session
from session_close.projects import work
from session_close.projects.finder import ProjectFinder
from session_close.text import count

_SAYS_COMMITTED = (
    r"(?im)(?:^|[.!] |\b(?:I|we|I've|we've|have|and|is|are|been|all) )committed\b"
    r"(?! to (?!`|main\b|master\b|the \w+ branch))"
)
_DECIDES = r"(?i)\b(?:decid\w+|decision|let's|uses?|will|should|must|always|never|switch\w*|keeps?)\b"


class Touched(NamedTuple):
    project: Project
    turns: tuple[int, ...]  # the positions of the turns that worked on it
    git: GitFacts = GitFacts()


class Identified(NamedTuple):
    touched: list[Touched]
    warnings: list[str]
    switched_off: tuple[Project, ...] = ()  # those that it ran or worked in; they are not among the touched


class _SessionProjects:
    """The project of each folder that a session names. A long session names the same few again and again."""

    def __init__(self, session: Session, finder: ProjectFinder) -> None:
        self._launched_in = session.cwd
        self._finder = finder
        self._by_folder: dict[str, Project | None] = {}
        self._by_checkout: dict[Path, Project] = {}

    def at(self, folder: str) -> Project | None:
        """Find a folder's project. The home folder and a folder of repositories have none."""
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def _find(self, folder: str) -> Project | None:
        if not os.path.isabs(folder) or "\0" in folder:
            return None
        path = Path(os.path.realpath(folder))
        top = path if self._finder.formerly_at(path) else work.project_folder(path, self._launched_in)
        if top is None:
            return None
        if top not in self._by_checkout:
            self._by_checkout[top] = self._finder.at(top, self._launched_in)
        return self._by_checkout[top]


def identify(session: Session, finder: ProjectFinder, facts: Callable[[Project], GitFacts] | None = None) -> Identified:
    """Find the projects that a session touched. Without `facts`, as in a hook, the conversation is believed."""
    if finder.store.is_tenant:
        return Identified([], [])
    projects = _SessionProjects(session, finder)
    worked_on, kinds_by_key = _work_by_project(session, projects)
    visited = _visited_keys(session, projects)

    touched = []
    warnings = []
    for key, project in worked_on.items():
        if project.why_off:
            continue
        git = facts(project) if facts else GitFacts()
        agreeing = _git_agrees(git)
        if key in visited or within(project.root, session.cwd):
            agreeing.append("the session worked in or above this folder")
        if facts and not agreeing:
            left_out = f"The conversation edits {project.name}, but git shows no change there, so it is left out."
            warnings.append(f"{left_out} {git.problem}".strip())
            continue
        kinds = kinds_by_key[key]
        reasons = (_conversation_shows(list(kinds.values())), *agreeing)
        touched.append(Touched(project._replace(reasons=reasons), tuple(kinds), git))

    launched = projects.at(session.cwd)
    is_only_talked_in = launched and launched.key not in worked_on and not launched.why_off
    if launched and is_only_talked_in and (not touched or _decides_on(launched, session)):
        git = facts(launched) if facts else GitFacts()
        reasons = ("the conversation took place in this folder",)
        touched.append(Touched(launched._replace(reasons=reasons), (), git))

    involved = [launched, *worked_on.values()]
    switched_off = {project.key: project for project in involved if project and project.why_off}
    return Identified(touched, warnings, tuple(switched_off.values()))


def owners(session: Session, touched: list[Touched]) -> list[list[Project]]:
    """For each turn, list the projects worked on between its prompt and the next or, if none, before that."""
    working = {}
    for one in touched:
        working.update(dict.fromkeys(one.turns, one.project))
    starts = []
    for position, turn in enumerate(session.turns):
        if position == 0 or (turn.role == "user" and turn.kind != "answer"):
            starts.append(position)

    # Until some work is done, the talk is about the project that is worked on first.
    current = [working[min(working)]] if working else [one.project for one in touched]
    found = []
    for start, end in pairwise([*starts, len(session.turns)]):
        worked_on = [working[position] for position in range(start, end) if position in working]
        if worked_on:
            current = list(dict.fromkeys(worked_on))
        found += [current] * (end - start)
    return found


def disagreements(session: Session, touched: Touched) -> list[str]:
    """Say where the conversation claims what git does not show."""
    if not touched.git.head or touched.git.commits or not _speaks_of_commit(session, touched):
        return []
    return [f"The conversation speaks of a commit, but git shows no commit in {touched.project.name} for that time."]


def within(path: str, folder: str) -> bool:
    if not path or not folder:
        return False
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _work_by_project(
    session: Session, projects: _SessionProjects
) -> tuple[dict[str, Project], dict[str, dict[int, work.Kind]]]:
    """By project key: the project in the checkout last worked in, and the kind of work at each turn's position."""
    worked_on = {}
    kinds: dict[str, dict[int, work.Kind]] = {}
    for position, turn in enumerate(session.turns):
        for folder, kind in work.work_of(turn, session.cwd):
            project = projects.at(folder)
            if project:
                worked_on[project.key] = project
                kinds.setdefault(project.key, {})[position] = kind
    return worked_on, kinds


def _visited_keys(session: Session, projects: _SessionProjects) -> set[str]:
    folders = {session.cwd} | {turn.cwd for turn in session.turns}
    visited = [projects.at(folder) for folder in folders]
    return {project.key for project in visited if project}


def _conversation_shows(kinds: list[work.Kind]) -> str:
    counts = [count(kinds.count(kind), kind) for kind in ("edit", "commit") if kind in kinds]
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
        if turn.role != "user" or project.name not in turn.text:
            continue
        for sentence in re.split(r"[.!?\n]\s", turn.text):
            if re.search(name, sentence) and re.search(_DECIDES, sentence):
                return True
    return False


def _speaks_of_commit(session: Session, touched: Touched) -> bool:
    for position in touched.turns:
        command = session.turns[position].text
        if "commit" in command and work.find_commit(command):
            return True
    for turn in session.turns:
        if turn.role == "assistant" and "committed" in turn.text.lower() and re.search(_SAYS_COMMITTED, turn.text):
            return True
    return False
