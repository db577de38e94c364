"""The few commits that say what a session's work was. The others are in git's log, and need no line."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from session_close.base import words
from session_close.model.event import Event
from session_close.model.project import GitFacts
from session_close.sessions.rules import wording
from session_close.sessions.rules.commit_commands import Commit, standing_commits
from session_close.sessions.rules.pulls import Pull
from session_close.sessions.rules.shell import Command

_MOST_COMMITS = 3
_FEWEST_NEW_TERMS = 4  # with fewer, a reason only repeats the subject
_PREFIX = re.compile(r"(?P<kind>[\w./-]+)(?:\((?P<area>[^)]*)\))?!?: ")
_LIST_OR_TRAILER = re.compile(r"^\s*(?:[-*] |\d\. |[\w-]+: |\W*Generated with)", re.MULTILINE)
_MAIN_KINDS = words.vocabulary("feat feature fix perf")
_UPKEEP_KINDS = words.vocabulary("build chore ci doc docs refactor style test tests")
_UPKEEP_VERBS = words.vocabulary(
    "address apply clarify clean dedup document explain extract merge polish refactor revert simplify squash tidy trim"
)
_UPKEEP_WORDS = words.vocabulary(
    """
    changelog ci cleanup clippy comments docs documentation feedback fixup fmt formatting gofmt init initial lint
    linter linting lints minor misc nit nits prettier readme readme.md review test tests typo typos whitespace wip
    """
)
# With one of these, a later commit on a branch brings something of its own, rather than mending the first.
_ADDING_VERBS = words.vocabulary("add implement introduce support")
_REMOVING_VERBS = words.vocabulary("remove drop")
# Finished work must not read as a to-do. Other verbs stay as they were written.
_REGULAR_VERBS = words.vocabulary(
    """
    add allow avoid batch bump cache change create default delete disable enable expose fix handle implement improve
    introduce migrate move prevent reject remove rename replace require support switch treat update upgrade use
    """
)


class _Subject(Struct, frozen=True):
    kind: str  # of a conventional commit, such as "feat"
    area: str
    summary: str


def main_commits(commands: Sequence[Command], pulls: Sequence[Pull], git: Mapping[str, GitFacts]) -> list[Commit]:
    """Pick, of the commits that still stand, the first on each branch and those that add something."""
    by_subject = {commit.subject: commit for commit in standing_commits(commands, pulls)}
    for project, facts in git.items():
        for logged in facts.commits:
            seen = by_subject.get(logged.subject)
            branch = facts.branch
            if seen and seen.branch:
                branch = seen.branch
            if branch not in facts.open_branches:
                branch = ""
            by_subject[logged.subject] = Commit(logged.message, logged.subject, logged.sha, branch, project)

    picked: list[Commit] = []
    for commit in by_subject.values():
        subject = _split(commit.subject)
        was_reverted = f'Revert "{commit.subject}"' in by_subject
        if was_reverted or not _is_lasting(subject):
            continue
        verb, *rest = words.split(subject.summary)
        if verb in _REMOVING_VERBS:
            removed = words.terms(" ".join(rest))
            picked = [earlier for earlier in picked if not removed <= words.terms(earlier.subject)]
        if subject.kind == "feat" or verb in _ADDING_VERBS or _starts_new_work(commit, picked):
            picked.append(commit)
    return picked[:_MOST_COMMITS]


def event(commit: Commit) -> Event:
    """Word a commit as finished work, with its area, its unmerged branch and its reason."""
    subject = _split(commit.subject)
    verb, _, rest = subject.summary.partition(" ")
    if verb.lower() in _REGULAR_VERBS and not rest.startswith(("for ", "of ", "and ")):
        verb = verb.removesuffix("e") + "ed"
    claim = wording.capitalised(f"{verb} {rest}".strip())

    notes = []
    if subject.area.lower() not in claim.lower():
        notes.append(subject.area)
    if commit.branch:
        notes.append(f"unmerged, on `{commit.branch}`")
    if notes:
        claim += f" ({'; '.join(notes)})"
    return Event("IMPLEMENTATION", claim, commit.quote, why=_reason(commit), project=commit.project)


def _starts_new_work(commit: Commit, picked: Sequence[Commit]) -> bool:
    for earlier in picked:
        # An unknown branch may be the same one.
        same_branch = earlier.branch == commit.branch or "" in (earlier.branch, commit.branch)
        if same_branch and earlier.project == commit.project:
            return False
    return True


def _split(subject: str) -> _Subject:
    """Take apart `feat(auth): add login`, or `auth: add login`."""
    line = wording.plain(subject)
    prefix = _PREFIX.match(line)
    if not prefix:
        return _Subject("", "", line)
    summary = line[prefix.end() :]
    kind = prefix["kind"].lower()
    if kind in _MAIN_KINDS or kind in _UPKEEP_KINDS:
        return _Subject(kind, prefix["area"] or "", summary)
    return _Subject("", prefix["kind"], summary)


def _is_lasting(subject: _Subject) -> bool:
    """Tell a change in what the project does from upkeep, and from a subject that says too little."""
    if subject.kind in _UPKEEP_KINDS or not wording.stands_alone(subject.summary):
        return False
    if subject.kind == "feat":
        return True
    said = words.split(subject.summary)
    if said[0] in _UPKEEP_VERBS or subject.area.lower() in _UPKEEP_WORDS:
        return False
    return _UPKEEP_WORDS.isdisjoint(said)


def _reason(commit: Commit) -> str:
    """Return the first sentence of a commit's body, if it says why rather than what."""
    body = commit.message.partition("\n")[2].strip()
    paragraph = body.partition("\n\n")[0]
    if _LIST_OR_TRAILER.search(paragraph):
        return ""
    reason = wording.first_sentence(paragraph.replace("\n", " "))
    if not wording.stands_alone(reason):
        return ""
    names_an_edit = reason.partition(" ")[0].lower() in _REGULAR_VERBS
    new_terms = words.terms(reason) - words.terms(commit.subject)
    if names_an_edit or len(new_terms) < _FEWEST_NEW_TERMS:
        return ""
    return reason
