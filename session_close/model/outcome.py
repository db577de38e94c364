"""The few tool calls whose output tells what a session achieved."""

from session_close.model.session import Kind

FULL_OUTPUT = 30_000  # characters of each tool's output that are kept as evidence
# As a reader's `output_limit`: about OUTCOME_LIMIT characters of a call that failed or publishes. Others may get none.
OUTCOMES_ONLY = -1
OUTCOME_LIMIT = 600
# Under that limit, a session this long goes on with only a file's first edit and commands that may change something.
ROUTINE_TURNS = 2000
COMMIT_SIGNS = (" commit", " merge", " tag", " cherry-pick")
EDIT_SIGNS = ("sed ", "perl ", "tee ", " >", "git mv ", "git rm ", "git apply ")
_SIGNS = (*COMMIT_SIGNS, *EDIT_SIGNS, "gh ", "session")


def is_routine(text: str) -> bool:
    """Whether a command, or another call's name and subject, shows no edit, commit, pull request or call of ours."""
    for sign in _SIGNS:  # noqa: SIM110  # twice as fast as all(), and run for every call
        if sign in text:
            return False
    return True


def publishes(kind: Kind, text: str) -> bool:
    return kind == "shell" and ("git commit" in text or "gh pr" in text or "gh release" in text or "git tag" in text)
