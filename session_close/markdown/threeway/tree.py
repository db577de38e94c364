"""One version of a file as a tree of sections, list items and other text, which together hold every line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from session_close.markdown import bullet
from session_close.markdown.blocks import Line
from session_close.markdown.document import Document
from session_close.markdown.outline import Section

Kind = Literal["root", "frontmatter", "section", "item", "text", "end"]


@dataclass(eq=False)
class Node:
    kind: Kind
    lines: list[str]  # its own, with their line ends: a section's are its heading
    gap: str = ""  # the blank lines above it
    start: int = 0  # the number of its first line
    key: str = ""  # equal for two nodes that say the same
    marker: str = ""  # an item's bullet or number, with its indent
    done: bool = False
    section: Section | None = None  # the one that it is, or is in
    parent: "Node | None" = None
    children: "list[Node]" = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def content(self) -> str:
        """The text without the marker, which changes when a list is only renumbered."""
        return self.text[len(self.marker) :]

    @property
    def level(self) -> int:
        return self.section.level if self.kind == "section" and self.section else 0

    def below(self) -> "Iterator[Node]":
        """Yield every node below this one, in file order."""
        for child in self.children:
            yield child
            yield from child.below()


def read(document: Document) -> Node:
    return _Reader(document).read()


class _Reader:
    """Walks down the lines. What lies between one heading or item and the next becomes a node of other text."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.done = 0  # the lines above this are in the tree
        self.section = document.sections[0]

    def read(self) -> Node:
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
                    self._add_items(open_sections[-1], block.lines)

        end = len(document.lines)
        self._add_text(open_sections[-1], end)
        self._add(root, "end", end, end)
        return root

    def _add_items(self, section: Node, lines: tuple[Line, ...]) -> None:
        open_items: list[tuple[Node, int]] = []  # each with the line at which it stops
        for line in lines:
            while open_items and open_items[-1][1] <= line.start:
                self._add_text(*open_items.pop())
            parent = open_items[-1][0] if open_items else section
            self._add_text(parent, line.start)
            node = self._add(parent, "item", line.start, line.end)
            node.marker = self.document.lines[line.start][: len(line.marker)]
            node.key = bullet.key(node.content[len(line.box) :].lstrip())
            node.done = line.done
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
