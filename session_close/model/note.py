"""A note: an event that an agent ended a reply with. It is judged while its session is at hand, and then waits."""

from msgspec import Struct

from session_close.model.event import Event
from session_close.model.proposal import Source, Verdict


class Note(Struct, frozen=True):
    id: str
    source: Source  # its time is the reply's
    written: str  # the agent's line
    event: Event | None = None  # None if the line is malformed
    replaces: str = ""  # the first words of a line of memory
    verdict: Verdict = Verdict()
    told: str = ""  # what other sessions may be told before a review; empty if the user's own words do not back it
    settled_by: str = ""  # the write that took or declined it
