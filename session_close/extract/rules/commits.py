"""Commits that the session made and that still stand at its end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from session_close.extract.rules.candidate import CLAIM_LIMIT, Candidate
from session_close.extract.rules.pulls import Pull
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.shell import TRUNKS, Command, verbatim
from session_close.extract.rules.weight import weigh
from session_close.extract.rules.wording import as_done, plain, standalone
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event
from session_close.model.project import GitFacts
from session_close.model.session import Session

_REFUSALS = ("nothing to commit", "no changes added to commit", "nothing added to commit", "fatal: ", "hook failed")
_MINOR_KINDS = ("style", "chore", "wip", "lint", "fixup", "typo")
_KIND_SCORES = {"feat": 1.0, "fix": 0.0, "perf": 0.0, "refactor": -1.0, "build": -1.0, "ci": -1.0}
_KIND_SCORES |= {"docs": -1.5, "test": -1.5, "tests": -1.5}
_TRIVIAL = Cues(
    "typo,typos,lint,linter,linting,wip,fixup,whitespace,fmt,gofmt,rustfmt,prettier,clippy,reformat,fix formatting,"
    "nit,nits,after review,review comments,review feedback,review findings,fix review,pr feedback,pr comments,"
    "initial commit,update changelog,update readme,fix tests,fix test,fix ci,fix build,minor,misc"
)
_UPKEEP = Cues("test,tests,docs,doc,document,comment,comments,cleanup,clean up,simplify,tidy,wording,changelog")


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


def candidates(
    session: Session, commands: Sequence[Command], pulls: Sequence[Pull], git: Mapping[str, GitFacts]
) -> list[Candidate]:
    made = {commit.subject: commit for commit in _from_shell(session, commands, pulls)}
    for project, facts in git.items():
        branch = facts.branch if facts.branch in facts.open_branches else ""
        for known in facts.commits:
            seen = made.get(known.subject)
            where = seen.branch if seen and seen.branch in facts.open_branches else branch
            turn = seen.turn if seen else len(session.turns)
            made[known.subject] = _Commit(known.message, known.sha, where, turn, known.subject, project)
    reverted = {subject[8:-1] for subject in made if subject.startswith('Revert "')}
    found = [offer for subject, commit in made.items() if subject not in reverted and (offer := _candidate(commit))]
    # Tests, docs and tidying are worth a line only when they are what the session was about.
    main = [offer for offer in found if offer.source == "commit"]
    return main if len(main) > 1 else [offer._replace(source="commit") for offer in found]


def _from_shell(session: Session, commands: Sequence[Command], pulls: Sequence[Pull]) -> list[_Commit]:
    made: list[_Commit] = []
    merged = {pull.branch: pull.turn for pull in pulls if pull.state == "merged"}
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
        elif command.runs("git", "merge") and command.branch in TRUNKS and not command.failed:
            merged |= dict.fromkeys(command.words[2:], command.turn)
    return [commit._replace(branch="") if commit.turn <= merged.get(commit.branch, -1) else commit for commit in made]


def _read(command: Command, session: Session) -> _Commit | None:
    message = ("\n\n".join(command.values("m", "--message")) or command.stdin).strip().replace("\\n", "\n")
    subject = message.partition("\n")[0].strip()
    receipt = next((found for found in command.receipts() if not subject or found[2].strip() == subject), None)
    # A call can fail after its commit, in a push for instance. Git's receipt settles that.
    if not receipt and (command.failed or not message or any(mark in command.output for mark in _REFUSALS)):
        return None
    branch, sha, printed = receipt or (command.branch, "", "")
    quote = verbatim(subject, session.turns[command.turn].text)
    branch = "" if branch in (*TRUNKS, "detached") else branch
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


def _split_kind(subject: str) -> tuple[str, str, str]:
    """The kind, the area and the rest of `feat(auth): add login`, or of `auth: add login`."""
    prefix, found, rest = subject.partition(": ")
    kind, _, area = prefix.rstrip("!)").partition("(")
    if not found or " " in kind:
        return "", "", subject
    return (kind.lower(), area, rest) if kind.lower() in (*_KIND_SCORES, *_MINOR_KINDS) else ("", prefix, rest)


def _candidate(commit: _Commit) -> Candidate | None:
    kind, area, subject = _split_kind(commit.subject)
    said = words(subject)
    if (
        kind in _MINOR_KINDS
        or _TRIVIAL.within(words(commit.subject))
        or said[:1] in (["revert"], ["merge"], ["squash"])
    ):
        return None
    claim = standalone(as_done(plain(subject)), 160)
    if not claim or (len(said) < 3 and len(subject) < 8) or (said[:1] == ["address"] and "review" in said):
        return None
    notes = [area] if area and area.lower() not in claim.lower() else []
    notes += [f"unmerged, on `{commit.branch}`"] if commit.branch else []
    claim += f" ({'; '.join(notes)})" if notes else ""
    why, weight = _reason(commit.message.partition("\n")[2], terms(subject), CLAIM_LIMIT - len(claim))
    event = Event("IMPLEMENTATION", claim, commit.quote, why=why, project=commit.project)
    bonus = _KIND_SCORES.get(kind, -1.5 * _UPKEEP.within(said))
    score = 7 + bonus + min(weight, 6) / 3
    removed = (
        terms(subject.partition(" ")[2].partition(" - ")[0]) if said[:1] in (["remove"], ["drop"]) else frozenset()
    )
    return Candidate(
        event, score, commit.turn, "upkeep" if bonus < -1 else "commit", removed if len(removed) > 1 else frozenset()
    )


def _reason(body: str, known: frozenset[str], room: int) -> tuple[str, float]:
    """The sentence of a commit's body that adds most to its subject."""
    best = ("", 0.0)
    for sentence in sentences(body[:3000], wrapped=True):
        trailer = sentence.text.partition(" ")[0].endswith(":") or "Generated with" in sentence.text
        line = "" if trailer else standalone(plain(sentence.text), room)
        about = terms(line)
        if len(about - known) >= 4 and len(line.split()) > 5:
            # Prose gives the reason; a list only names the edits.
            weight = weigh(line).score + 2 * len(about - known) / len(about) - sentence.listed
            best = max(best, (line, weight), key=lambda found: found[1])
    return best
