"""How the checkout at hand differs from the one that memory describes."""

import re
from pathlib import Path

from session_close.flows.resume.cache import CachedMemory
from session_close.git import checkout
from session_close.git.branches import Branches
from session_close.git.merges import Merges
from session_close.git.run import refusal, run_git
from session_close.memory import bullet
from session_close.memory.languages import LANGUAGES
from session_close.model.project import Project
from session_close.model.trunks import TRUNKS
from session_close.redact import redact
from session_close.text import count

_MOST_COMMITS = 1000


def since_last_close(project: Project, memory: CachedMemory) -> list[str]:
    """Say what git has seen since the last close."""
    head = memory.closed_head
    if not head.isalnum():
        return []
    # With "...", the commits that only the closed checkout had are listed too, marked "<".
    arguments = ("log", f"-{_MOST_COMMITS}", "--left-right", "--format=%m %ct %s", f"{head}...HEAD", "--")
    log = run_git(project.checkout, *arguments)
    if not log.ok:
        refused = refusal(project.checkout, run_git(project.checkout, "rev-parse", "--git-dir"))
        return [refused] if refused else []

    lines = []
    subjects = _new_subjects(log.output, memory.closed_at)
    if subjects:
        lines.append(f"{count(len(subjects), 'commit')} since the last close; the latest: {redact(subjects[0])}")
    branch = memory.closed_branch
    if branch and branch not in TRUNKS and Merges(Branches(project.checkout)).includes(branch, head):
        lines.append(f"Branch {branch} has been merged, so notes that call it open are out of date")
    return lines


def _new_subjects(log: str, closed_at: float) -> list[str]:
    commits = [line.split(" ", 2) for line in log.split("\n") if line]
    # Another branch can differ by commits that are older than the close.
    is_other_branch = any(side == "<" for side, _, _ in commits)
    subjects = []
    for side, at, subject in commits:
        if side == ">" and (not is_other_branch or int(at) >= int(closed_at)):
            subjects.append(subject)
    return subjects


def status_here(project: Project, status: list[str]) -> list[str]:
    """Leave out the lines that give another checkout's branch or uncommitted files as the present ones."""
    repository = checkout.find(Path(project.checkout)) if status and project.checkout else None
    if repository is None:
        return status
    current = repository.branch() or "detached HEAD"
    values = {line: re.split(r"[:：][*_]* ?", line, maxsplit=1)[-1] for line in status}
    labels = ("branch", "active branch", *(bullet.key(language.branch) for language in LANGUAGES))
    is_branch = {line: bullet.key(line).startswith(labels) for line in status}
    stated = next((values[line] for line in status if is_branch[line]), current)
    kept = []
    for line in status:
        # Uncommitted files that name no branch are on the one that Status gives.
        on_branch = re.search(r" (?:on|@) (\S+)$", line)
        branch = values[line] if is_branch[line] else on_branch[1] if on_branch else stated
        if _names(branch, current):
            kept.append(line)
    return kept


def _names(text: str, branch: str) -> bool:
    """Whether a line's value starts with this branch, as in "`main` (clean)"."""
    return bool(re.match(rf"[`*_]*{re.escape(branch)}(?![\w/-]|\.\w)", text))
