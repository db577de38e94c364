"""Rival decisions in the shared files. Two branches can each add one, and git merges both without a word."""

from msgspec import Struct

from session_close.memory import bullet
from session_close.model.proposal import Change, Evidence
from session_close.reconcile import consolidate, contradictions
from session_close.reconcile.project_memory import Fact, ProjectMemory
from session_close.text import short_id, shorten

_ROLES = ("decisions", "rules", "stack")
_SHOWN_CHARACTERS = 80


class RivalPair(Struct, frozen=True):
    warning: str
    removals: tuple[Change, Change]  # unticked, since only the team knows which line holds


def find(memory: ProjectMemory) -> list[RivalPair]:
    """List the pairs of shared lines that contradict each other, but for those where the user chose to keep both."""
    facts = []
    for fact in memory.editable_items:
        item = fact.item
        is_over = item.is_finished or item.section.closed
        is_choice = item.section.role in _ROLES and not is_over and not item.line.holds_verbatim
        if is_choice and memory.is_shared(fact.document):
            facts.append(fact)
    claims = [bullet.without_reason(fact.item.text) for fact in facts]

    found = []
    for first, second in sorted(consolidate.pairs_sharing_words(claims)):
        one = facts[first]
        other = facts[second]
        if not contradictions.conflict(claims[first], claims[second]) or _written_together(memory, one, other):
            continue
        removals = (_removal(memory, one, other), _removal(memory, other, one))
        if not all(memory.history.settled(removal) for removal in removals):
            warning = f"Rival lines in the shared memory: {_described(memory, one)} and {_described(memory, other)}."
            found.append(RivalPair(warning, removals))
    return found


def _written_together(memory: ProjectMemory, one: Fact, other: Fact) -> bool:
    """Whether both came in one commit, or in one close. Then their author has seen them side by side."""
    committed = memory.authors.get(one.item.id)
    if committed is not None:
        return committed == memory.authors.get(other.item.id)
    origin = memory.history.origin(one.item.text)
    other_origin = memory.history.origin(other.item.text)
    return origin is not None and other_origin is not None and origin.source == other_origin.source


def _removal(memory: ProjectMemory, fact: Fact, rival: Fact) -> Change:
    # The rival is the evidence, so keeping a line beside one rival does not settle the next.
    return memory.change(
        "retire",
        fact.document,
        fact.item,
        origin="cleanup",
        selected=False,
        evidence=Evidence(rival.item.text, "git"),
        warnings=("it may contradict that line; tick the one that no longer holds",),
    )


def _described(memory: ProjectMemory, fact: Fact) -> str:
    text = shorten(fact.item.text, _SHOWN_CHARACTERS)
    committed = memory.authors.get(fact.item.id)
    if committed is None:
        return f'"{text}"'
    return f'"{text}" ({committed.author}, {short_id(committed.commit)})'
