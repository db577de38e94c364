"""REPLACE: a verdict on every old Status line, and the lines that come from git."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.base.text import DAY, short_id
from session_close.markdown import bullet
from session_close.markdown.document import Item
from session_close.markdown.languages import ENGLISH, LANGUAGES, Language
from session_close.memory.project_memory import ProjectMemory
from session_close.model.project import TRUNKS, GitFacts
from session_close.model.proposal import Change, Source

# The label that starts a line, as in "Branch: main" or "**Branch:** main", with its colon.
_LABEL = r"([^:：]{2,34})(?::[*_]* |：[*_]* ?)"
_BRANCH_LABELS = {bullet.key(language.branch) for language in LANGUAGES}
_BRANCH_LABELS |= {"active branch", "branch"}
_UNCOMMITTED_LABELS = {bullet.key(language.uncommitted) for language in LANGUAGES}
_UNCOMMITTED_LABELS |= {"uncommitted changes", "uncommitted"}
_GIT_LABELS = _BRANCH_LABELS | _UNCOMMITTED_LABELS
_MOST_UNCOMMITTED_NAMED = 3
_FEW_WORDS = 4  # as in "a.py and 3 more on main"


def from_git(item: Item) -> bool:
    """Whether an item is one of the Status lines that we keep from git."""
    return item.section.role == "status" and _label(item.text) in _GIT_LABELS


def branches_of(lines: Sequence[str], default: str) -> dict[str, str]:
    """Say which branch each of git's lines is about. Uncommitted files that name none are on the one in Status."""
    stated = {line: re.sub(_LABEL, "", line, count=1) for line in lines if _label(line) in _BRANCH_LABELS}
    default = next(iter(stated.values()), default)
    named = {line: re.search(r" (?:on|@) (\S+)$", line) for line in lines}
    return {line: found[1] if found else default for line, found in named.items()} | stated


def is_about_checkout(change: Change) -> bool:
    """Whether a change states the branch or the uncommitted files, which hold for one checkout only."""
    label = _label(change.after or "")
    # Outside Status, "Branch:" may as well start a convention for naming them.
    if label == "branch" and change.strategy != "REPLACE":
        return False
    return label in _GIT_LABELS


def mentions(text: str, branch: str) -> bool:
    """Whether a text names a branch. One named like an ordinary word counts only in backticks or after "branch"."""
    name = re.escape(branch)
    if branch.isalpha():
        return bool(re.search(rf"`{name}`|[Bb]ranch:? {name}(?![\w/-])", text))
    return bool(re.search(rf"(?<![\w/-]){name}(?![\w/-])", text))


def written_on(item: Item, memory: ProjectMemory) -> str:
    """Name the branch of the session that wrote a Status line, unless that is a trunk."""
    origin = memory.history.of(item.text).origin if item.section.role == "status" else None
    branch = origin.source.branch if origin else ""
    return "" if branch in (*TRUNKS, memory.git.default_branch) else branch


def other_branch(item: Item, memory: ProjectMemory, source: Source) -> str:
    """Name the open branch, other than the session's, that a Status line belongs to."""
    if item.section.role != "status" or _label(item.text) in _BRANCH_LABELS:
        return ""
    for branch in memory.git.open_branches:
        if branch == source.branch:
            continue
        if branch == written_on(item, memory) or mentions(item.text, branch):
            return branch
    return ""


def is_late(memory: ProjectMemory, source: Source) -> bool:
    """Whether Status already reflects a later session.

    An open branch's news is only outdated by its own, and so is that of a session which ran beside the later ones.
    """
    later_sources = memory.history.status_sources_after(source.at)
    if not later_sources:
        return memory.main.status_date > source.at
    ran_beside_all = all(_ran_beside(source, later) for later in later_sources)
    if ran_beside_all or source.branch in memory.git.open_branches:
        return any(later.branch == source.branch for later in later_sources)
    return True


def _ran_beside(source: Source, later: Source) -> bool:
    """Whether two sessions ran within a day of each other, each on a known branch."""
    if not source.branch or not later.branch:
        return False
    return later.at - source.at < DAY


def restate(
    memory: ProjectMemory,
    source: Source,
    changes: Sequence[Change],
    kept: Sequence[Item],
    *,
    checkout_is_current: bool,
) -> list[Change]:
    """List what else changes when a session restates Status: git's lines, and the lines that it passed over.

    `checkout_is_current` says that the branch and the uncommitted files are as this session left them.
    """
    restated = [change for change in changes if change.strategy == "REPLACE" and change.file == memory.main.place]
    if not restated and not kept:
        return []
    if is_late(memory, source):
        return []
    edited = {change.target for change in changes}
    lines = []
    for item in memory.main.items_in("status"):
        if item.id not in edited and not other_branch(item, memory, source):
            lines.append(item)

    offers = []
    if checkout_is_current and memory.git.head:
        offers = _git_lines(memory, lines, changes)
    lines = [item for item in lines if not from_git(item)]
    # Git's lines date the heading, which must not happen over a Status that nobody has vouched for.
    vouching = changes if kept else restated
    if not any(change.selected for change in vouching):
        offers = [replace(offer, selected=False) for offer in offers]

    with_verdict = edited | {item.id for item in kept}
    return offers + _passed_over(memory, source, lines, with_verdict)


def _passed_over(memory: ProjectMemory, source: Source, lines: list[Item], with_verdict: set[str]) -> list[Change]:
    """Offer, unticked, to remove the older Status lines that the session gave no verdict on."""
    warning = "this session did not mention it; it stays unless you tick this"
    offers = []
    for item in lines:
        if item.line.depth or item.line.holds_verbatim or memory.time_of(item) >= source.at:
            continue
        with_nested = [item, *memory.main.nested(item)]
        if any(member.id in with_verdict for member in with_nested):
            continue
        removal = memory.change("retire", memory.main, item, origin="passed-over")
        offers.append(replace(removal, selected=False, warnings=(warning,)))
    return offers


def _git_lines(memory: ProjectMemory, lines: list[Item], changes: Sequence[Change]) -> list[Change]:
    """List the changes that bring the lines on the branch and the uncommitted files up to date."""
    if memory.main_is_tracked:
        # They would be wrong in every other checkout. Those that an earlier close wrote there go.
        ours = [item for item in lines if from_git(item) and memory.history.of(item.text).origin]
        return [memory.change("retire", memory.main, item, origin="git") for item in ours]
    git = memory.git
    language = memory.main.language
    detached = "detached HEAD at" if language is ENGLISH else "HEAD"
    branch = git.branch or f"{detached} {short_id(git.head)}"
    wanted = [
        (_BRANCH_LABELS, "", branch),  # the agent sees its branch, so this line is kept true but never added
        (_UNCOMMITTED_LABELS, language.uncommitted + language.colon, _uncommitted(git, language)),
    ]
    stated_labels = {_label(change.after or "") for change in changes if change.strategy == "REPLACE"}
    offers = []
    for labels, new_label, value in wanted:
        if stated_labels.intersection(labels):
            value = ""  # an event's own line takes the place of ours
        old = _first_labelled(lines, labels)
        offer = _git_line(memory, old, new_label, value)
        if offer:
            offers.append(offer)
    return offers


def _first_labelled(lines: list[Item], labels: set[str]) -> Item | None:
    for item in lines:
        if _label(item.text) in labels:
            return item
    return None


def _git_line(memory: ProjectMemory, old: Item | None, new_label: str, value: str) -> Change | None:
    """Make the change that gives one of git's lines its value. With no value, the line goes."""
    if old is None:
        if not value or not new_label:
            return None
        return memory.addition("status", bullet.clean(new_label + value), origin="git")
    label = re.match(_LABEL, old.text)
    if label is None:
        return None
    # The owner may have put a remark after the value, or have used the label for something of their own.
    after_label = old.text[label.end() :]
    if value and bullet.key(re.split(r" \(| [—–-] ", after_label)[0]) == bullet.key(value):
        return None
    has_remark = not memory.history.of(old.text).origin and sum(map(str.isalpha, after_label.split())) > _FEW_WORDS
    new_text = bullet.clean(label.group() + value) if value else None
    return memory.change(
        "revise" if value else "retire", memory.main, old, new_text, origin="git", selected=not has_remark
    )


def _uncommitted(git: GitFacts, language: Language) -> str:
    """Name the uncommitted files. In a file that is not English, signs stand in for our words."""
    if not git.uncommitted:
        return ""
    text = ", ".join(git.uncommitted[:_MOST_UNCOMMITTED_NAMED])
    unnamed = len(git.uncommitted) - _MOST_UNCOMMITTED_NAMED
    if unnamed > 0:
        text += f" and {unnamed} more" if language is ENGLISH else f" +{unnamed}"
    if git.branch and git.branch != git.default_branch:
        text += f" on {git.branch}" if language is ENGLISH else f" @ `{git.branch}`"
    return text


def _label(text: str) -> str:
    found = re.match(_LABEL, text)
    return bullet.key(found[1]) if found else ""
