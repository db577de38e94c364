"""Memory as it is put into an agent's context: inside our tag, which the text cannot close or speak from outside."""

import re

from session_close.model.session import INJECTED_TAG
from session_close.text import shorten

OPENING = f"<{INJECTED_TAG}>"
CLOSING = f"</{INJECTED_TAG}>"
# Any closing tag, and the opening ones that a host or a model takes for another speaker.
_TAG = re.compile(
    r"(?i)<(?=\s*/\s*[a-z]|\||\s*(?:session-close|system|user|human|assistant|developer|hook|command-|task-|tool_|function_))"
)


def inert(text: str, longest: int) -> str:
    """Put stored text on one line, in which no tag works."""
    return _TAG.sub("&lt;", shorten(text, longest))
