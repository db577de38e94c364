"""REPLACE: a verdict on every old Status line, and the lines that come from git."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.memory import bullet
from session_close.memory.document import Item
from session_close.model.project import GitFacts
from session_close.model.proposal import Change, Source
from session_close.reconcile.project_memory import ProjectMemory

_LABEL = re.compile(r"([^:]{2,30}):[*_]* ")
_BRANCH_LABELS = ("current branch", "active branch", "branch")
_UNCOMMITTED_LABELS = ("uncommitted work", "uncommitted changes", "uncommitted")


def _label(text: str) -> str:
    found = _LABEL.match(text)
    return bullet.key(found[1]) if found else ""


def from_git(item: Item) -> bool:
    return item.section.role == "status" and _label(item.text) in _BRANCH_LABELS + _UNCOMMITTED_LABELS


def mentions(text: str, branch: str) -> bool:
    """A branch named like an ordinary word counts only in backticks or after "branch"."""
    name = re.escape(branch)
    if branch.isalpha():
        return bool(re.search(rf"`{name}`|[Bb]ranch:? {name}(?![\w/-])", text))
    return bool(re.search(rf"(?<![\w/-]){name}(?![\w/-])", text))


def other_branch(item: Item, memory: ProjectMemory, source: Source) -> str:
    """The open branch, other than the session's, that a Status line belongs to."""
    if item.section.role != "status" or _label(item.text) in _BRANCH_LABELS:
        return ""
    origin = memory.history.origin(item.text)
    others = (branch for branch in memory.git.open_branches if branch != source.branch)
    return next((b for b in others if mentions(item.text, b) or (origin and origin.source.branch == b)), "")


def is_late(memory: ProjectMemory, source: Source) -> bool:
    """Whether Status already reflects a later session. An open branch's news is only outdated by its own."""
    newer = [c for _, c in memory.history.applied if c.strategy == "REPLACE" and c.source.at > source.at]
    if newer and source.branch in memory.git.open_branches:
        return any(change.source.branch == source.branch for change in newer)
    return bool(newer) or memory.main.status_date > source.at


def restate(
    memory: ProjectMemory, source: Source, changes: Sequence[Change], kept: Sequence[Item], *, checkout_is_current: bool
) -> list[Change]:
    """What else changes when a session restates Status."""
    restated = [change for change in changes if change.strategy == "REPLACE" and change.file == memory.main.place]
    if not (restated or kept) or is_late(memory, source):
        return []
    judged = {change.target for change in changes}
    lines = [item for item in memory.main.items_in("status") if item.id not in judged]
    ours = [item for item in lines if not other_branch(item, memory, source)]
    offers = _git_lines(memory, ours, changes) if checkout_is_current and memory.git.head else []
    # Git's lines date the heading, which must not happen over a Status that nobody has vouched for.
    if not any(change.selected for change in (changes if kept else restated)):
        offers = [replace(offer, selected=False) for offer in offers]
    judged |= {item.id for item in kept}
    for item in ours:
        family = [item, *memory.main.nested(item)]
        if item.line.depth or item.line.holds_verbatim or (checkout_is_current and memory.git.head and from_git(item)):
            continue
        if not any(member.id in judged for member in family) and memory.time_of(item) < source.at:
            warning = "this session did not mention it; it stays unless you tick this"
            offers.append(
                memory.change("retire", memory.main, item, origin="passed-over", selected=False, warnings=(warning,))
            )
    return offers


def _git_lines(memory: ProjectMemory, lines: list[Item], changes: Sequence[Change]) -> list[Change]:
    git = memory.git
    stated = {_label(change.after or "") for change in changes if change.strategy == "REPLACE"}
    offers = []
    values = {_BRANCH_LABELS: git.branch or f"detached HEAD at {git.head[:8]}", _UNCOMMITTED_LABELS: _uncommitted(git)}
    for labels, fact in values.items():
        old = next((item for item in lines if _label(item.text) in labels), None)
        value = "" if stated.intersection(labels) else fact  # an event's own line takes the place of ours
        if old is None and value:
            offers.append(memory.addition("status", bullet.clean(f"{labels[0].capitalize()}: {value}"), origin="git"))
        elif old and not value:
            offers.append(memory.change("retire", memory.main, old, origin="git"))
        elif old and (label := _LABEL.match(old.text)):
            written = bullet.key(old.text[label.end() :]).partition(" (")[0]
            if written != bullet.key(value):
                offers.append(memory.change("revise", memory.main, old, bullet.clean(label[0] + value), origin="git"))
    return offers


def _uncommitted(git: GitFacts) -> str:
    more = f" and {len(git.uncommitted) - 3} more" if len(git.uncommitted) > 3 else ""
    where = f" on {git.branch}" if git.branch != git.default_branch and git.branch else ""
    return ", ".join(git.uncommitted[:3]) + more + where if git.uncommitted else ""
