"""Commits that the session made and that still stand at its end."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from session_close.extract.rules.candidate import CLAIM_LIMIT, Candidate
from session_close.extract.rules.findings import weigh
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.shell import Command, verbatim
from session_close.extract.rules.shipping import TRUNKS, merged_after
from session_close.extract.rules.wording import as_done, plain, standalone
from session_close.extract.rules.words import Cues, words
from session_close.model.event import Event
from session_close.model.project import GitFacts
from session_close.model.session import Session

_RECEIPT = re.compile(r"^\[(\S+)(?: \(root-commit\)| HEAD)? ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_REFUSALS = ("nothing to commit", "no changes added to commit", "nothing added to commit", "fatal: ", "hook failed")
_MINOR_KINDS = ("style", "chore", "wip", "lint", "fixup", "typo")
_KIND_SCORES = {"feat": 1.0, "fix": 0.0, "perf": 0.0, "refactor": -1.0, "build": -1.0, "ci": -1.0}
_KIND_SCORES |= {"docs": -1.5, "test": -1.5, "tests": -1.5}
_TRIVIAL = Cues(
    "typo,typos,lint,linter,linting,wip,fixup,whitespace,fmt,gofmt,rustfmt,prettier,clippy,reformat,fix formatting,"
    "nit,nits,review comments,review feedback,pr feedback,pr comments,address review,merge branch,merge pull request,"
    "merge remote,initial commit,update changelog,update readme,fix tests,fix test,fix ci,fix build,minor,misc"
)


class _Commit(NamedTuple):
    message: str
    sha: str
    branch: str  # empty once merged, or if unknown
    turn: int
    quote: str
    project: str = ""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


def candidates(session: Session, commands: Sequence[Command], git: Mapping[str, GitFacts]) -> Iterator[Candidate]:
    made = {commit.subject: commit for commit in _from_shell(session, commands)}
    for project, facts in git.items():
        branch = facts.branch if facts.branch in facts.open_branches else ""
        for known in facts.commits:
            seen = made.get(known.subject)
            where = seen.branch if seen and seen.branch in facts.open_branches else branch
            turn = seen.turn if seen else len(session.turns)
            made[known.subject] = _Commit(known.message, known.sha, where, turn, known.subject, project)
    reverted = {subject[8:-1] for subject in made if subject.startswith('Revert "')}
    for subject, commit in made.items():
        if subject not in reverted and (candidate := _candidate(commit)):
            yield candidate


def _from_shell(session: Session, commands: Sequence[Command]) -> list[_Commit]:
    made: list[_Commit] = []
    for command in commands:
        if command.runs("git", "commit") and "--dry-run" not in command.words:
            commit = _read(command, session)
            if commit and "--amend" in command.words and made:
                # Amending without a message keeps the old one.
                old = made.pop()
                commit = old._replace(sha=commit.sha) if commit.message == old.subject else commit
            made += [commit] if commit else []
        elif (command.runs("git", "revert") or command.runs("git", "reset")) and not command.failed:
            _take_back(made, command)
    merged = merged_after(commands)
    return [commit._replace(branch="") if commit.turn <= merged else commit for commit in made]


def _read(command: Command, session: Session) -> _Commit | None:
    message = ("\n\n".join(command.values("m", "--message")) or command.stdin).strip().replace("\\n", "\n")
    subject = message.partition("\n")[0].strip()
    receipts = _RECEIPT.findall(command.output)
    receipt = next((found for found in receipts if not subject or found[2].strip() == subject), None)
    # A call can fail after its commit, in a push for instance. Git's receipt settles that.
    if not receipt and (command.failed or not message or any(mark in command.output for mark in _REFUSALS)):
        return None
    branch, sha, printed = receipt or (session.branch, "", "")
    quote = verbatim(subject, session.turns[command.turn].text)
    branch = "" if branch in (*TRUNKS, "detached", "HEAD") else branch
    return _Commit(message or printed.strip(), sha, branch, command.turn, quote)


def _take_back(made: list[_Commit], command: Command) -> None:
    for target in command.words[2:]:
        if command.runs("git", "reset"):
            if target.startswith(("HEAD~", "HEAD^")) and "--" not in command.words:
                del made[-(int(target[5:]) if target[5:].isdecimal() and len(target) < 9 else 1) or len(made) :]
        elif target == "HEAD":
            del made[-1:]
        elif len(target) >= 7:
            made[:] = [commit for commit in made if commit.sha[:7] != target[:7]]


def split_kind(subject: str) -> tuple[str, str]:
    """`feat(auth): add login` as "feat" and "add login (auth)". Any other subject has no kind."""
    prefix, found, rest = subject.partition(": ")
    kind, _, scope = prefix.rstrip("!)").lower().partition("(")
    if not found or not (kind in _KIND_SCORES or kind in _MINOR_KINDS):
        return "", subject
    return kind, f"{rest} ({scope})" if scope and scope not in rest.lower() else rest


def _candidate(commit: _Commit) -> Candidate | None:
    kind, subject = split_kind(commit.subject)
    said = words(subject)
    if kind in _MINOR_KINDS or _TRIVIAL.within(said) or said[:1] in (["revert"], ["merge"], ["squash"]):
        return None
    claim = standalone(as_done(plain(subject)), 160)
    if not claim or (len(said) < 3 and len(subject) < 12):
        return None
    claim += f" (unmerged, on `{commit.branch}`)" if commit.branch else ""
    why, weight = _reason(commit.message.partition("\n")[2], CLAIM_LIMIT - len(claim))
    event = Event("IMPLEMENTATION", claim, commit.quote, why=why, project=commit.project)
    return Candidate(event, 6.5 + _KIND_SCORES.get(kind, 0) + min(weight, 6) / 3, commit.turn, "commit")


def _reason(body: str, room: int) -> tuple[str, float]:
    """The most telling sentence of a commit's body."""
    best = ("", 0.0)
    for sentence in sentences(body, wrapped=True):
        trailer = sentence.text.partition(" ")[0].endswith(":") or "Generated with" in sentence.text
        line = "" if trailer else standalone(plain(sentence.text), room)
        if len(line) > 25 and (weight := 1 + weigh(line).score) > best[1]:
            best = (line, weight)
    return best
