"""A session touched a project when the conversation shows work on it, and git or the working folder agrees."""

import os
import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.git import checkout
from session_close.model.outcome import COMMIT_SIGNS, EDIT_SIGNS
from session_close.model.project import GitFacts, Project
from session_close.model.session import Session, Turn
from session_close.projects.finder import ProjectFinder
from session_close.text import count

# Left to re's cache, and tried only after a substring search: most commands are none of these.
_COMMIT = r"\bgit\b(?: +-[cC] +(?:\"[^\"]*\"|'[^']*'|\S+))* +(?:commit|merge|tag|cherry-pick)\b(?!-| +(?:-l|--list))"
_EDIT = r"\b(?:sed|perl) +-\w*i|\btee |\b(?:cat|echo|printf)\b[^|\n]{0,200} >>? *[\w\"'./~]|\bgit (?:mv|rm|apply) "
_FOLDER = r"(?:\bcd|\bgit +-C) +(?:\"([^\"]+)\"|'([^']+)'|([^\s;&|)]+))"
_CLAIM = (
    r"(?im)(?:^|[.!] |\b(?:I|we|I've|we've|have|and|is|are|been|all) )committed\b"
    r"(?! to (?!`|main\b|master\b|the \w+ branch))"
)
_DECIDES = r"(?i)\b(?:decid\w+|decision|let's|uses?|will|should|must|always|never|switch\w*|keeps?)\b"
_MANIFESTS = ("README.md", "pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Makefile")


class Touched(NamedTuple):
    project: Project
    turns: tuple[int, ...]  # the positions of the turns that worked on it
    git: GitFacts = GitFacts()


class Identified(NamedTuple):
    touched: list[Touched]
    warnings: list[str]


def identify(session: Session, finder: ProjectFinder, facts: Callable[[Project], GitFacts] | None = None) -> Identified:
    """Without `facts`, as in a hook, the conversation is taken at its word."""
    if finder.store.is_tenant:
        return Identified([], [])
    folders = cache(lambda folder: _project_folder(folder, session.cwd))
    located = cache(lambda folder: finder.at(folder, session.cwd))
    work: dict[str, tuple[Project, dict[int, str]]] = {}
    for position, turn in enumerate(session.turns):
        if turn.failed or turn.kind not in ("write", "shell"):
            continue
        for place, kind in _work(turn, session.cwd):
            if folder := folders(place):
                project = located(folder)
                kinds = work[project.key][1] if project.key in work else {}
                kinds[position] = kind
                work[project.key] = project, kinds

    launched = home_project(session, finder)
    visited = {located(folder).key for cwd in {turn.cwd for turn in session.turns} if cwd and (folder := folders(cwd))}
    touched, warnings = [], []
    for project, kinds in work.values():
        git = facts(project) if facts else GitFacts()
        shown = [count(n, kind) for kind in ("edit", "commit") if (n := list(kinds.values()).count(kind))]
        agreeing = _git_agrees(git)
        if project.key in visited or (launched and launched.key == project.key) or within(project.root, session.cwd):
            agreeing.append("the session worked in or above this folder")
        if facts and not agreeing:
            warnings.append(f"The conversation edits {project.name}, but git shows no change there, so it is left out.")
            continue
        reasons = (f"the conversation has {' and '.join(shown)}", *agreeing)
        touched.append(Touched(project._replace(reasons=reasons), tuple(kinds), git))
    if launched and launched.key not in work and (not touched or _decides_on(launched, session)):
        reasons = ("the conversation took place in this folder",)
        touched.append(Touched(launched._replace(reasons=reasons), (), facts(launched) if facts else GitFacts()))
    return Identified(touched, warnings)


def _decides_on(project: Project, session: Session) -> bool:
    """Whether the user settles something about a project by name, while the edits are all elsewhere."""
    prompts = (turn.text for turn in session.turns if turn.role == "user" and project.name in turn.text)
    name = rf"(?<![\w/-]){re.escape(project.name)}(?![\w/-])"
    sentences = (sentence for prompt in prompts for sentence in re.split(r"[.!?\n]\s", prompt))
    return any(re.search(name, sentence) and re.search(_DECIDES, sentence) for sentence in sentences)


def home_project(session: Session, finder: ProjectFinder) -> Project | None:
    """The project that the session was launched in. The home folder and a folder of repositories are none."""
    folder = session.cwd and _project_folder(session.cwd, session.cwd)
    return finder.at(folder, session.cwd) if folder else None


def owners(session: Session, touched: list[Touched]) -> list[list[Project]]:
    """For each turn, the projects worked on between its prompt and the next or, if none, before that."""
    working = {position: one.project for one in touched for position in one.turns}
    starts = [n for n, turn in enumerate(session.turns) if n == 0 or (turn.role == "user" and turn.kind != "answer")]
    current = [working[min(working)]] if working else [one.project for one in touched]
    found = []
    for start, end in zip(starts, [*starts[1:], len(session.turns)], strict=False):
        current = list(dict.fromkeys(working[n] for n in range(start, end) if n in working)) or current
        found += [current] * (end - start)
    return found


def disagreements(session: Session, touched: Touched) -> list[str]:
    """Where the conversation claims what git does not show."""
    if not touched.git.head or touched.git.commits:
        return []
    commands = (session.turns[position].text for position in touched.turns)
    ran = any("commit" in command and re.search(_COMMIT, command) for command in commands)
    replies = (turn.text for turn in session.turns if turn.role == "assistant")
    said = any("committed" in reply.lower() and re.search(_CLAIM, reply) for reply in replies)
    if ran or said:
        return [
            f"The conversation speaks of a commit, but git shows no commit in {touched.project.name} for that time."
        ]
    return []


def within(path: str, folder: str) -> bool:
    return bool(path and folder) and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _git_agrees(git: GitFacts) -> list[str]:
    reasons = [f"git shows {count(len(git.commits), 'commit')} during the session"] if git.commits else []
    return reasons + ([f"git shows {count(len(git.uncommitted), 'uncommitted file')}"] if git.uncommitted else [])


def _work(turn: Turn, launched_in: str) -> list[tuple[str, str]]:
    """The folders that a write or a command changed, and how."""
    cwd = turn.cwd or launched_in
    if turn.kind == "write":
        return [(_folder_of(path, cwd), "edit") for path in turn.paths]
    commit = _search(_COMMIT, COMMIT_SIGNS, turn.text) if "git " in turn.text else None
    if not (found := commit or _search(_EDIT, EDIT_SIGNS, turn.text)):
        return []
    for step in re.findall(_FOLDER, turn.text[: found.end()]):
        cwd = os.path.normpath(os.path.join(cwd, os.path.expanduser("".join(step))))
    return [(cwd, "commit" if commit else "edit")]


def _search(pattern: str, signs: tuple[str, ...], command: str) -> re.Match[str] | None:
    for sign in signs:
        if sign in command:
            return re.search(pattern, command)
    return None


@lru_cache(maxsize=1024)
def _folder_of(path: str, cwd: str) -> str:
    return os.path.dirname(os.path.join(cwd, path))


def _project_folder(place: str, launched_in: str) -> Path | None:
    """The checkout that holds `place` or, outside git, the folder that stands for its project."""
    if not os.path.isabs(place) or "\0" in place:
        return None
    path, home = Path(os.path.realpath(place)), Path(os.path.realpath(Path.home()))
    if _is_hidden_state(path, home):
        return repository.top if (repository := checkout.find(path)) and repository.root != repository.top else None
    if repository := checkout.find(path):
        return repository.top
    launch = Path(os.path.realpath(launched_in))
    if not launched_in or not path.is_relative_to(launch) or not os.path.isdir(launch):
        return None
    if launch not in (home, Path(launch.anchor)) and not _holds_repositories(launch):
        return launch
    below = [folder for folder in (path, *path.parents) if launch in folder.parents][::-1]
    if not below or below[0].name.startswith(".") or not os.path.isdir(below[0]):
        return None
    return next((f for f in below if any(os.path.exists(f / name) for name in _MANIFESTS)), below[0])


def _is_hidden_state(path: Path, home: Path) -> bool:
    depth = len(home.parts)
    return path.parts[depth : depth + 1] in ((".claude",), (".cache",)) and path.is_relative_to(home)


def _holds_repositories(folder: Path) -> bool:
    try:
        return any(os.path.exists(folder / name / ".git") for name in fs.names_in(folder)[:500])
    except OSError:
        return False
