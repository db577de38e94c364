"""The commits that a session's commands made, and that no later command took back."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.sessions.rules.pulls import Pull
from session_close.sessions.rules.shell import RECEIPT, Command, is_work_branch

_REFUSAL = re.compile(r"nothing to commit|no changes added|nothing added|fatal: |hook failed")
_STEPS_BACK = re.compile(r"\bHEAD[~^]([1-9]\d?)?")
_SHORT_SHA = 7


class Commit(Struct, frozen=True):
    message: str
    quote: str
    sha: str = ""
    branch: str = ""  # empty once merged, or if unknown
    project: str = ""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


def standing_commits(commands: Sequence[Command], pulls: Sequence[Pull]) -> list[Commit]:
    """Replay the commands, and list the commits that are left."""
    made: list[Commit] = []
    merged = {pull.branch for pull in pulls if pull.state == "merged"}
    for command in commands:
        if command.runs("git", "commit"):
            made = _after_commit(made, command)
        elif command.call.failed:
            continue
        elif command.runs("git", "revert"):
            made = _after_revert(made, command)
        elif command.runs("git", "reset"):
            made = _after_reset(made, command)
        elif command.runs("git", "merge") and not is_work_branch(command.branch):
            merged.update(command.words[2:])

    standing = []
    for commit in made:
        if commit.branch in merged or not is_work_branch(commit.branch):
            standing.append(replace(commit, branch=""))
        else:
            standing.append(commit)
    return standing


def _after_commit(made: list[Commit], command: Command) -> list[Commit]:
    commit = _read(command)
    if commit is None:
        return made
    if not made or "--amend" not in command.words:
        return [*made, commit]
    *earlier, amended = made
    # Amending without a message keeps the old one, of which git's receipt shows only the subject.
    if commit.message == amended.subject:
        commit = replace(amended, sha=commit.sha)
    return [*earlier, commit]


def _after_revert(made: list[Commit], command: Command) -> list[Commit]:
    if "HEAD" in command.words:
        return made[:-1]
    targets = {word[:_SHORT_SHA] for word in command.words if word}
    return [commit for commit in made if commit.sha[:_SHORT_SHA] not in targets]


def _after_reset(made: list[Commit], command: Command) -> list[Commit]:
    target = _STEPS_BACK.search(" ".join(command.words))
    if not target or "--" in command.words:
        return made
    steps = int(target[1] or 1)
    return made[:-steps]


def _read(command: Command) -> Commit | None:
    """Return the commit that a `git commit` made, if it made one."""
    message = command.message
    subject = message.partition("\n")[0].strip()
    quote = command.quote(subject)
    # A call can fail after its commit, in a push for instance. Git's receipt settles that.
    for receipt in RECEIPT.finditer(command.call.output):
        if subject in ("", receipt["subject"].strip()):
            return Commit(message or receipt["subject"], quote, receipt["sha"], receipt["branch"])
    refused = command.call.failed or _REFUSAL.search(command.call.output)
    if refused or not message or "--dry-run" in command.words:
        return None
    return Commit(message, quote, branch=command.branch)
