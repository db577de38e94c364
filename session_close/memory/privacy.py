"""Private is a place: a line in the private file stays there, and one that is called private goes there."""

from msgspec.structs import replace

from session_close.markdown import bullet
from session_close.memory import likeness
from session_close.memory.project_memory import Fact, ProjectMemory, why_it_cannot_move
from session_close.model import places
from session_close.model.project import PRIVATE
from session_close.model.proposal import Change

_ALIKE_AFTER_A_HAND_EDIT = 0.5


def needs_moving(memory: ProjectMemory, fact: Fact) -> bool:
    """Whether a line could be shared one day where it stands. Status never is, and a personal line neither."""
    document, item = fact
    if memory.is_private(document) or memory.is_personal(document) or memory.is_tracked(document.place):
        return False
    return item.id not in memory.links and item.section.role != "status"


def to_private_file(memory: ProjectMemory, change: Change, fact: Fact) -> Change:
    """Make a change to a line also take it to the private file."""
    section = change.to_section or memory.section_for(memory.private, fact.item)
    return replace(change.sent_to(memory.private.place, section), private=True)


def move(memory: ProjectMemory, fact: Fact) -> Change:
    return to_private_file(memory, memory.change("move", *fact), fact)


def refusal(memory: ProjectMemory, change: Change) -> str:
    """Say why a private line cannot be written: the user's own settings have put the memory folder in git."""
    place = change.final_file
    if change.private and change.op != "retire" and memory.is_tracked(place):
        return f"it is private, and git would commit {place.partition(':')[2]}; add that file to .gitignore"
    return ""


def left_a_stray(change: Change) -> bool:
    """Whether a change is all that marks a line as private which could be shared."""
    is_in_place = change.final_file.endswith(f"_{PRIVATE}.md") or places.anchor_of(change.file) == places.PERSONAL
    return change.private and change.has_wording and change.strategy != "REPLACE" and not is_in_place


def strays(memory: ProjectMemory) -> list[Fact]:
    """Find the private lines outside the private file, which only the history knows as such.

    Earlier releases saved them there. One that was then edited by hand is told by its likeness.
    """
    texts = memory.history.private_outside(memory.private.place)
    edited = [text for text in texts.values() if not memory.holding(text)]

    def was_private(text: str) -> bool:
        is_alike = any(likeness.likeness(text, old) >= _ALIKE_AFTER_A_HAND_EDIT for old in edited)
        return bullet.key(text) in texts or (is_alike and not memory.history.of(text).origin)

    return [fact for fact in memory.items if texts and was_private(fact.item.text) and needs_moving(memory, fact)]


def moves_of_strays(memory: ProjectMemory) -> list[Change]:
    """Move the private lines that lie elsewhere to the private file."""
    facts = [fact for fact in strays(memory) if not fact.item.line.depth and not why_it_cannot_move(fact)]
    moves = [replace(move(memory, fact), origin="cleanup") for fact in facts]
    return [move for move in moves if not refusal(memory, move)]
