"""What search looks through, and what it finds."""

from typing import Any

from msgspec import Struct

KINDS = ("fact", "superseded", "record", "conversation")


class Entry(Struct, frozen=True):
    """One fact, session record or turn."""

    kind: str
    text: str
    at: float
    projects: dict[str, str]  # key to name
    source: str  # the file that holds it
    agent: str = ""
    session: str = ""
    type: str = ""  # a fact's event type, in lower case
    role: str = ""
    section: str = ""
    turn: str = ""


class Filters(Struct, frozen=True):
    project_key: str = ""
    type: str = ""  # a kind or an event type
    agent: str = ""
    since: str = ""  # YYYY-MM-DD; both days count
    until: str = ""


class Hit(Struct, frozen=True):
    text: str
    score: float
    metadata: dict[str, Any]
