"""A conversation, the same whichever agent held it. All of its text is already redacted."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Role = Literal["user", "assistant", "tool", "program"]  # for the last, see `Session.unclaimed`
Kind = Literal[
    "prose",
    "question",  # assistant: a multiple-choice question, with its options on the following lines
    "answer",  # user: the option chosen for the question just before
    "plan",  # user: a plan that they approved or told the agent to implement
    "recap",  # assistant: a summary of where things stand, made by the host
    "shell",  # tool: text is the command
    "write",  # tool: changed `paths`
    "tasks",  # tool: text is the whole task list at that moment, as "- [ ] " and "- [x] " lines
    "pr",  # tool: the host linked a pull request; text is "PR #<number> <url>"
    "call",  # tool: any other; text is its name and main argument
]


_UNCLAIMED = (
    "The prompts of a headless run do not count as your words. If you wrote them, close it with `--session {id}`."
)


FULL_OUTPUT = 30_000  # characters of each tool's output that are kept as evidence
# As a reader's `output_limit`: about OUTCOME_LIMIT characters of a call that failed or publishes. Others may get none.
OUTCOMES_ONLY = -1
OUTCOME_LIMIT = 600
REPORT_LIMIT = 1200  # the same, of a subagent's report
# Under that limit, a session this long goes on with only a file's first edit and commands that may change something.
ROUTINE_TURNS = 2000
_COMMIT_SIGNS = (" commit", " merge", " tag", " cherry-pick")
_EDIT_SIGNS = ("sed ", "perl ", "tee ", " >", "git mv ", "git rm ", "git apply ")
_SIGNS = (*_COMMIT_SIGNS, *_EDIT_SIGNS, "gh ", "session")


# How far two sound clocks may differ, in seconds.
DRIFT = 60


class Turn(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str
    id: str  # the same after a resume or in a fork, and different in any other session
    at: float = 0.0  # seconds since the epoch; 0 if unknown
    kind: Kind = "prose"
    output: str = ""  # what a tool returned, cut at line boundaries
    failed: bool = False  # the tool call failed or was refused
    paths: tuple[str, ...] = ()
    cwd: str = ""
    refused: bool = False  # the user did not allow the tool call, so it never ran; `failed` is set too
    headless: bool = False  # a prompt that came through an SDK or a headless run, so a program may have written it
    has_image: bool = False


class Session(Struct, frozen=True):
    id: str
    agent: str  # claude-code, codex, gemini-cli, copilot-cli, opencode, cursor, or what the caller says
    turns: tuple[Turn, ...]
    started: float
    ended: float
    path: str = ""  # the transcript
    cwd: str = ""  # where the agent was launched
    branch: str = ""  # the last one seen
    title: str = ""
    compacted: bool = False
    condensed: bool = False  # our own kept copy, which has no tool output
    warnings: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return session_key(self.agent, self.id)

    @property
    def named_branch(self) -> str:
        """Its branch; empty on a detached HEAD too."""
        return "" if self.branch == "HEAD" else self.branch

    @property
    def has_user_words(self) -> bool:
        return any(turn.role == "user" and not turn.headless for turn in self.turns)

    def unclaimed(self) -> "Session":
        """The session as it counts while nobody has named it as theirs.

        An extractor still reads its headless prompts, but as evidence they are no better than a tool's output.
        """
        if not any(turn.headless and turn.role == "user" for turn in self.turns):
            return self
        turns = tuple(
            replace(turn, role="program", kind="call", output=turn.text) if turn.headless else turn
            for turn in self.turns
        )
        return replace(self, turns=turns, warnings=(*self.warnings, _UNCLAIMED.format(id=self.id)))


class Transcript(Struct, frozen=True):
    """A session found on disk and not read yet."""

    id: str
    agent: str
    path: str
    cwd: str
    modified: float


def session_key(agent: str, session_id: str) -> str:
    return f"{agent}:{session_id}"


def is_routine(text: str) -> bool:
    """Whether a command, or another call's name and subject, shows no edit, commit, pull request or call of ours."""
    for sign in _SIGNS:  # noqa: SIM110  # twice as fast as all(), and run for every call
        if sign in text:
            return False
    return True


def publishes(kind: Kind, text: str) -> bool:
    return kind == "shell" and ("git commit" in text or "gh pr" in text or "gh release" in text or "git tag" in text)


def is_report(kind: Kind, text: str) -> bool:
    return kind == "call" and text.partition(" ")[0].lower() in ("task", "agent", "notification")


def is_future(at: float, now: float) -> bool:
    return at > now + DRIFT
