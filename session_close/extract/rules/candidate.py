"""A fact that a rule offers, before ranking."""

from typing import NamedTuple

from session_close.model.event import Event

FROM_PROSE = "picked from prose by offline rules"
CLAIM_LIMIT = 280


class Candidate(NamedTuple):
    event: Event
    score: float  # about 10 for what a maintainer would surely keep, about 4 for a maybe
    turn: int  # its position in the session; past the last turn for what only git knows
    source: str  # the rule that found it; each has a share of the ten places
    overrules: frozenset[str] = frozenset()  # terms of the option that a decision turns down
