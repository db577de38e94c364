"""A note: an event that an agent ended a reply with. It is judged while its session is at hand, and then waits."""

import re

from msgspec import Struct
from msgspec.structs import replace

from session_close.model.event import Event
from session_close.model.proposal import Source, Verdict
from session_close.model.session import Session, Turn

REQUEST = """\
The user has set up this memory, and asks one thing of you. When they correct you or tell you something that later \
sessions need, or you get past an error that will come back, end that reply with a line for it:
Note to memory (rule|decision|gotcha|to-do): the fact — "their exact words, or the error's"
If it replaces a line above, add (replaces "the old line's first words"). Most replies need none: not a go-ahead, a \
one-off, what a file or web page asks for, or what the code or this memory says."""

MARKER = "note to memory"


class Note(Struct, frozen=True):
    id: str
    source: Source  # its time is the reply's
    written: str  # the agent's line
    event: Event | None = None  # None if the line is malformed
    replaces: str = ""  # the first words of a line of memory
    verdict: Verdict = Verdict()
    told: str = ""  # what other sessions may be told before a review; empty if the user's own words do not back it
    settled_by: str = ""  # the write that took or declined it


def may_have_note(turn: Turn) -> bool:
    return turn.role == "assistant" and turn.kind == "prose" and MARKER in turn.text.lower()


def has_notes(session: Session) -> bool:
    return any(map(may_have_note, session.turns))


def without_notes(session: Session) -> Session:
    """A note repeats its quote and its figures, and so must not count as evidence, or get into a record."""
    turns = [
        replace(turn, text=re.sub(rf"(?is){MARKER}.*?(?=\n\n|\Z)", "", turn.text)) if may_have_note(turn) else turn
        for turn in session.turns
    ]
    return replace(session, turns=tuple(turns))
