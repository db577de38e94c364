"""Units: each section, item and run of other text, with the node that it is in each of the three versions."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass

from session_close import words
from session_close.threeway.matching import Matching, standing_name
from session_close.threeway.tree import Node


@dataclass(eq=False)
class Unit:
    base: Node | None = None
    ours: Node | None = None
    theirs: Node | None = None

    @property
    def node(self) -> Node:
        """Any one of its versions."""
        node = self.ours or self.theirs or self.base
        assert node
        return node

    @property
    def sides(self) -> list[Node]:
        """The versions of the sides that have it."""
        return [node for node in (self.ours, self.theirs) if node]


def align(base: Node, ours: Node, theirs: Node) -> dict[Node, Unit]:
    """Find the unit of every node in three trees. Parents come before their children, for each side."""
    our_matching = Matching(base, ours)
    their_matching = Matching(base, theirs)
    _settle_guesses(our_matching, their_matching)

    units: dict[Node, Unit] = {}
    for node in [base, *base.below()]:
        unit = Unit(node, our_matching.in_side.get(node), their_matching.in_side.get(node))
        for version in (node, *unit.sides):
            units[version] = unit

    our_additions: dict[Hashable, deque[Unit]] = defaultdict(deque)
    for node in ours.below():
        if node not in units:
            unit = Unit(ours=node)
            units[node] = unit
            our_additions[_addition_key(node, units)].append(unit)

    # What they added is one unit with our addition of the same, if there is one.
    for node in theirs.below():
        if node not in units:
            same = our_additions[_addition_key(node, units)]
            unit = same.popleft() if same else Unit()
            unit.theirs = node
            units[node] = unit
    return units


def _settle_guesses(one: Matching, other: Matching) -> None:
    """Take a replaced item for a rewritten one where both sides changed it, so that the clash is seen."""
    # A line that both sides came to is no rewrite by one of them.
    added_by_both = one.added_keys() & other.added_keys()
    for matching in (one, other):
        matching.guesses = {old: new for old, new in matching.guesses.items() if new.key not in added_by_both}

    accepted = []
    for own, rival in ((one, other), (other, one)):
        for old, new in own.guesses.items():
            rivals_version = rival.in_side.get(old)
            is_edited_by_rival = rivals_version is not None and rivals_version.content != old.content
            # Against an edit, a removal is a conflict anyway, and an unrelated new line can stay out of it.
            is_related = bool(words.terms(old.key) & words.terms(new.key))
            if old in rival.guesses or (is_edited_by_rival and is_related):
                accepted.append((own, old, new))
    for own, old, new in accepted:
        own.pair(old, new)


def _addition_key(node: Node, units: dict[Node, Unit]) -> Hashable:
    """Make a key that is equal where both sides added the same thing, or other text at the same place."""
    assert node.parent
    parent = units[node.parent]
    if node.kind == "text":
        siblings = node.parent.children
        nearest_old_sibling = None
        for sibling in siblings[: siblings.index(node)]:
            if units[sibling].base:
                nearest_old_sibling = units[sibling]
        return parent, node.kind, nearest_old_sibling
    if node.kind == "section" and node.section and not node.section.closed:
        return parent, node.kind, standing_name(node)
    return parent, node.kind, node.key
