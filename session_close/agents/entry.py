"""A turn while its transcript is still being read, and how it gets its lasting id."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from session_close.base.text import clauses, digest
from session_close.model.session import Kind, Role, Turn

# Our own traces: the start of our skill, a call of ours, and a call whose output the assistant will repeat.
Mark = Literal["", "invocation", "call", "printing"]


_ID_SIZE = 16
_LONGEST_SHORT_REPLY = 20  # "yes" twice can be two answers, but a longer message was sent again
_LONGEST_FILLER = 200
_NO_REPLY = "No response requested."
_NUMBER = r"(?:\d+|one|two|three|four|five|six|both|all)"
_FILLER_SENTENCE = rf"""(?ix)
    (?:(?:ok|okay|now|just|still|i'm|i\ am|i'll|i\ will|let\ me|let's|keep|continue|continuing|to),?\ )*
    (?:waiting\b|wait\ (?:for|on|until|a\ )|standing\ by).*
  | (?:[\w'-]+\ ){{0,5}}(?:still|are)\ (?:running|in\ progress|pending|going)(?:\ \w+){{0,2}}\W*
  | (?:i\ have\ )?{_NUMBER}\ of\ {_NUMBER}(?:\ \w+){{0,2}}\W*
"""


class Entry(Struct, eq=False, gc=False):
    """A turn that can still change, because a call's result comes in a later record."""

    role: Role
    kind: Kind
    text: str
    ref: str  # the record's own id and the position in it, if it has an id
    at: float
    cwd: str
    output: str = ""
    failed: bool = False
    refused: bool = False
    headless: bool = False
    has_image: bool = False
    paths: tuple[str, ...] = ()
    mark: Mark = ""
    quiet: bool = False  # its output is not kept

    def as_turn(self, turn_id: str) -> Turn:
        return Turn(
            self.role,
            self.text,
            turn_id,
            self.at,
            self.kind,
            self.output,
            self.failed,
            self.paths,
            self.cwd,
            self.refused,
            self.headless,
            self.has_image,
        )


def to_turns(entries: Iterable[Entry], session_id: str) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    taken: set[object] = set()  # the ids so far, and what else tells a copy
    repeats: dict[str, int] = {}
    for entry in entries:
        if not entry.text:
            continue
        # A record with an id of its own is the same in a fork, and the same if it is written twice.
        turn_id = digest(f"{entry.ref or session_id}\0{entry.at:.3f}\0{entry.text}", size=_ID_SIZE)
        if not entry.ref:
            repeats[turn_id] = repeats.get(turn_id, 0) + 1
            turn_id = digest(turn_id, str(repeats[turn_id]), size=_ID_SIZE)
        if turn_id in taken:
            continue
        taken.add(turn_id)

        if entry.kind == "prose" and (entry.text == _NO_REPLY or _is_doubled(entry, turns, taken)):
            continue
        # The last thing that the assistant says to the user stays: what it waits for there is an open thread.
        if turns and turns[-1].role == "assistant" and entry.role != "user" and _is_filler(turns[-1]):
            turns.pop()
        turns.append(entry.as_turn(turn_id))
    return tuple(turns)


def _is_doubled(entry: Entry, earlier: list[Turn], taken: set[object]) -> bool:
    """Whether a message was just said, or is a copy of an earlier one under a new id."""
    is_short_reply = entry.role == "user" and len(entry.text) <= _LONGEST_SHORT_REPLY
    if is_short_reply:
        return False
    if earlier and earlier[-1].role == entry.role and earlier[-1].text == entry.text:
        return True
    if not entry.ref or not entry.at:
        return False
    said = (entry.role, entry.at, entry.text)
    was_said = said in taken
    taken.add(said)
    return was_said


def _is_filler(turn: Turn) -> bool:
    """Whether a message only says that the assistant is waiting."""
    text = turn.text
    if len(text) > _LONGEST_FILLER or turn.kind != "prose":
        return False
    # Words are looked for first, since nearly every message lacks them.
    if "ait" not in text and "till " not in text and "tanding by" not in text:
        return False
    if "because" in text or "`" in text:
        return False  # it gives a reason or names something in the code
    parts = clauses(re.sub(r"(?<=…)\s|\s[—–]\s", "\n", text))
    return all(re.fullmatch(_FILLER_SENTENCE, part) for part in parts)
