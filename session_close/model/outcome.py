"""The few tool calls whose output tells what a session achieved."""

from session_close.model.session import Kind

# As a reader's `output_limit`: about OUTCOME_LIMIT characters of a call that failed or publishes. Others may get none.
OUTCOMES_ONLY = -1
OUTCOME_LIMIT = 200


def publishes(kind: Kind, text: str) -> bool:
    return kind == "shell" and ("git commit" in text or "gh pr" in text or "gh release" in text or "git tag" in text)
