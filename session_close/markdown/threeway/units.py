"""A file's versions as trees of sections, items and other text, and which nodes are one unit. Files hold no ids."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import Literal

from msgspec import Struct

from session_close.base import words
from session_close.markdown import bullet, sections
from session_close.markdown.blocks import Block
from session_close.markdown.document import Document
from session_close.markdown.outline import Section
from session_close.model.proposal import under_label

Kind = Literal["root", "frontmatter", "section", "item", "text", "end"]
_SHARED_TERMS = 0.5  # of the shorter text's, for a line to be a rewording of another
_MOST_COMPARISONS = 10_000


class Node(Struct, eq=False):
    kind: Kind
    lines: list[str]  # its own, with their line ends: a section's are its heading
    gap: str = ""  # the blank lines above it
    start: int = 0  # the number of its first line
    key: str = ""  # equal for two nodes that say the same
    marker: str = ""  # an item's bullet or number, with its indent
    box: str = ""
    done: bool = False
    label: str = ""  # of an item's list
    section: Section | None = None  # the one that it is, or is in
    parent: "Node | None" = None
    children: "list[Node]" = []

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def content(self) -> str:
        """The text without the marker, which changes when a list is only renumbered."""
        return self.text[len(self.marker) :]

    @property
    def is_nested(self) -> bool:
        return self.parent is not None and self.parent.kind == "item"

    @property
    def level(self) -> int:
        return self.section.level if self.kind == "section" and self.section else 0

    def below(self) -> "Iterator[Node]":
        """Yield every node below this one, in file order."""
        for child in self.children:
            yield child
            yield from child.below()


def read_tree(document: Document, *, splits_prose: bool = False) -> Node:
    """With `splits_prose`, each statement of a paragraph, such as a field, is a node of its own."""
    return _Reader(document).read(splits_prose)


class _Reader:
    """Walks down the lines. What lies between one heading or item and the next becomes a node of other text."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.done = 0  # the lines above this are in the tree
        self.section = document.sections[0]

    def read(self, splits_prose: bool) -> Node:
        document = self.document
        root = Node("root", [])
        if document.body:
            self._add(root, "frontmatter", document.next_text(0), document.body)

        open_sections = [root]
        for section in document.sections:
            if section.heading:
                self._add_text(open_sections[-1], section.start)
                while open_sections[-1].level >= section.level:
                    open_sections.pop()
                self.section = section
                node = self._add(open_sections[-1], "section", section.start, section.heading.end)
                node.key = bullet.key(section.heading.title)
                open_sections.append(node)
            for block in section.blocks:
                if block.kind == "list":
                    self._add_items(open_sections[-1], block)
                elif block.kind == "prose" and splits_prose:
                    self._add_text(open_sections[-1], block.start)
                    self._add_text(open_sections[-1], block.end)

        end = len(document.lines)
        self._add_text(open_sections[-1], end)
        self._add(root, "end", end, end)
        return root

    def _add_items(self, section: Node, block: Block) -> None:
        open_items: list[tuple[Node, int]] = []  # each with the line at which it stops
        label = self.document.label_of(block)
        for line in block.lines:
            while open_items and open_items[-1][1] <= line.start:
                self._add_text(*open_items.pop())
            parent = open_items[-1][0] if open_items else section
            self._add_text(parent, line.start)
            node = self._add(parent, "item", line.start, line.end)
            node.marker = self.document.lines[line.start][: len(line.marker)]
            node.key = bullet.key(node.content[len(line.box) :].lstrip())
            node.box, node.done, node.label = line.box, line.done, label
            open_items.append((node, line.stop))
        while open_items:
            self._add_text(*open_items.pop())

    def _add_text(self, parent: Node, end: int) -> None:
        """Add whatever text is left above line `end`."""
        # A generated block starts a node of its own, since sections get added right above it.
        for span in self.document.generated:
            if self.done < span.start < end:
                self._add_run(parent, span.start)
        self._add_run(parent, end)

    def _add_run(self, parent: Node, end: int) -> None:
        while end > self.done and self.document.is_blank(end - 1):
            end -= 1
        if end > self.done:
            node = self._add(parent, "text", self.document.next_text(self.done), end)
            node.key = node.text

    def _add(self, parent: Node, kind: Kind, start: int, end: int) -> Node:
        lines = self.document.lines
        gap = "".join(lines[self.done : start])
        node = Node(kind, lines[start:end], gap, start, section=self.section, parent=parent)
        parent.children.append(node)
        self.done = end
        return node


class Matching:
    """The pairs between the base and one side.

    `guesses` holds the items that only stand where another stood. Each may be a rewrite, or a removal and an addition.
    """

    def __init__(self, base: Node, side: Node) -> None:
        self.in_side = {base: side}
        self.in_base = {side: base}
        self.guesses: dict[Node, Node] = {}
        self._side = side

        self._pair_downwards(base)
        # What has moved, and then what is below that.
        for kind, key in product(("section", "item", "text"), (_what_it_says, with_its_label)):
            old_nodes = self._unpaired(base, kind)
            new_nodes = self._unpaired(side, kind)
            for moved in self._pair_by(old_nodes, new_nodes, key):
                self._pair_downwards(moved)
        for node in base.below():
            self._pair_by_children(node)
        # A parent comes before its children, so one that is paired here has them paired in turn.
        for node in [base, *base.below()]:
            if node in self.in_side:
                self._pair_downwards(node)
                self._pair_edited_children(node)

    def added_keys(self) -> set[str]:
        """Return the keys of what the side has and the base lacks."""
        return {node.key for node in self._free(self._side.below())}

    def pair(self, old: Node, new: Node) -> None:
        self.in_side[old] = new
        self.in_base[new] = old

    def _is_free(self, node: Node) -> bool:
        return node not in self.in_side and node not in self.in_base

    def _free(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if self._is_free(node)]

    def _unpaired(self, root: Node, kind: str) -> list[Node]:
        return [node for node in self._free(root.below()) if node.kind == kind and _can_move(node)]

    def _pair_by(self, old_nodes: list[Node], new_nodes: list[Node], key: Callable[[Node], Hashable]) -> list[Node]:
        """Pair free nodes of one kind that have the same key, in order. Returns the base's."""
        waiting: dict[Hashable, deque[Node]] = defaultdict(deque)
        for new in self._free(new_nodes):
            waiting[new.kind, key(new)].append(new)
        paired = []
        for old in self._free(old_nodes):
            candidates = waiting[old.kind, key(old)]
            if candidates:
                self.pair(old, candidates.popleft())
                paired.append(old)
        return paired

    def _pair_downwards(self, parent: Node) -> None:
        """Pair the children of a pair that say the same, and so on down."""
        new_children = self.in_side[parent].children
        for key in (_exact_text, _what_it_says, standing_name):
            for child in self._pair_by(parent.children, new_children, key):
                self._pair_downwards(child)

    def _pair_by_children(self, old: Node) -> None:
        """Pair a renamed section or a rewritten item with the new node that has most of its children."""
        if not self._is_free(old):
            return
        parents = Counter(self.in_side[child].parent for child in old.children if child in self.in_side)
        if not parents:
            return
        new, children_there = parents.most_common(1)[0]
        has_half = children_there >= len(old.children) / 2
        if new and has_half and self._is_free(new) and _may_become(old, new):
            self.pair(old, new)

    def _pair_edited_children(self, parent: Node) -> None:
        """Pair what is left between the same neighbours."""
        old_by_place = self._free_children_by_place(parent)
        new_by_place = self._free_children_by_place(self.in_side[parent])
        for (place, kind), old_nodes in old_by_place.items():
            new_nodes = new_by_place.get((place, kind), [])
            if kind != "section":
                self._pair_similar(old_nodes, new_nodes)
            for old, new in zip(self._free(old_nodes), self._free(new_nodes), strict=False):
                if kind == "text":
                    self.pair(old, new)
                elif kind == "item":
                    self.guesses[old] = new

    def _free_children_by_place(self, parent: Node) -> dict[tuple[Node | None, str], list[Node]]:
        """Group the unpaired children by the paired sibling above them, and by their kind."""
        groups: dict[tuple[Node | None, str], list[Node]] = defaultdict(list)
        partners = self.in_side if parent in self.in_side else self.in_base
        above = None  # in the base's form, and only one that both versions have here
        for child in parent.children:
            if child not in partners:
                groups[above, child.kind].append(child)
            elif partners[child].parent is partners[parent]:
                above = self.in_base.get(child, child)
        return groups

    def _pair_similar(self, old_nodes: list[Node], new_nodes: list[Node]) -> None:
        """Pair lines with their rewordings, the most alike first."""
        if len(old_nodes) * len(new_nodes) > _MOST_COMPARISONS:
            return
        scores = {}
        for old, new in product(old_nodes, new_nodes):
            score = rewording_score(old.key, new.key)
            if score:
                scores[old, new] = score
        for old, new in sorted(scores, key=lambda pair: scores[pair], reverse=True):
            if self._is_free(old) and self._is_free(new):
                self.pair(old, new)


def rewording_score(old: str, new: str) -> float:
    """Return the share of all their terms that two texts have in common; 0 if it is too few for a rewording."""
    old_terms = words.terms(old)
    new_terms = words.terms(new)
    shared = len(old_terms & new_terms)
    needed = _SHARED_TERMS * min(len(old_terms), len(new_terms))
    if not shared or shared < needed:
        return 0.0
    return shared / len(old_terms | new_terms)


def _may_become(old: Node, new: Node) -> bool:
    """Whether one node can be a new form of another. Lines that go from Backlog to Decisions have only moved."""
    if old.kind != new.kind:
        return False
    if old.kind != "section" or old.section is None or new.section is None:
        return True
    roles = {old.section.own_role, new.section.own_role} - {""}
    return len(roles) <= 1


def _can_move(node: Node) -> bool:
    """Whether an equal node elsewhere is this one, moved. A "---" is not."""
    return node.kind != "text" or any(char.isalnum() for char in node.text)


def _exact_text(node: Node) -> str:
    return node.content


def _what_it_says(node: Node) -> str:
    return node.key


def with_its_label(node: Node) -> str:
    """Make the key that a node has once a move has put its label in front of it."""
    return bullet.key(under_label(node.label, node.key)) if node.label else node.key


def standing_name(node: Node) -> Hashable:
    """Name a section without the date that says how fresh it is. Any other node has a name of its own."""
    if node.kind == "section" and node.section and not node.section.closed:
        return sections.name_key(node.section.name)
    return node


class Unit(Struct, eq=False):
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
