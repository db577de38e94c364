"""The order of a parent's children, and what stands between two neighbours."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from session_close.memory.blocks import LABEL_LEVEL
from session_close.threeway.lines import changed
from session_close.threeway.tree import Node
from session_close.threeway.units import Unit

_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}")


def merged_order(base: list[Unit], ours: list[Unit], theirs: list[Unit]) -> list[Unit]:
    """Order all that either side has. Each addition follows its own neighbour; at one place, ours come first."""
    if _is_reordered(base, theirs) and not _is_reordered(base, ours):
        leading = theirs
        following = ours
    else:
        leading = ours
        following = theirs

    runs = _runs_missing_from(leading, following)
    known = {*base, *following}
    order: list[Unit] = []
    waiting = runs[None]
    for unit in leading:
        # A waiting item stays with its list, ahead of new text below that list.
        leaves_list = bool(waiting) and waiting[0].node.kind == "item" and unit.node.kind != "item"
        if unit in known or leaves_list:
            order += waiting
            waiting = []
        order.append(unit)
        waiting = waiting + runs[unit]
    return sorted(order + waiting, key=_rank)


def _runs_missing_from(leading: list[Unit], following: list[Unit]) -> dict[Unit | None, list[Unit]]:
    """Group what only the following side has by the unit above it that both have; None is the top."""
    in_leading = set(leading)
    runs: dict[Unit | None, list[Unit]] = defaultdict(list)
    above = None
    for unit in following:
        if unit in in_leading:
            above = unit
        else:
            runs[above].append(unit)
    return runs


def _is_reordered(base: list[Unit], side: list[Unit]) -> bool:
    common = set(base) & set(side)
    base_order = [unit for unit in base if unit in common]
    side_order = [unit for unit in side if unit in common]
    return base_order != side_order


def _rank(unit: Unit) -> int:
    """Keep everything below its own heading: text comes before child sections, and a "###" before a "##"."""
    node = unit.node
    if node.kind == "frontmatter":
        return -1
    if node.kind == "section":
        return LABEL_LEVEL + 1 - node.level
    if node.kind == "end":
        return LABEL_LEVEL + 1
    return 0


class Spacing:
    """The blank lines and separators that the three versions have between neighbours."""

    def __init__(self, root: Unit, units: dict[Node, Unit], line_end: str) -> None:
        self._line_end = line_end
        self._between: list[dict[tuple[Unit, Unit], str]] = []  # in the base, in ours and in theirs
        self._above: dict[tuple[str, Unit], str] = {}  # by the kind of what is above
        self._below: dict[tuple[Unit, str], str] = {}  # by the kind of what is below
        self._closing_lines: list[Counter[str]] = []  # of each run of text, in each version
        self._text_above: dict[Node, Node] = {}
        for version in (root.base, root.ours, root.theirs):
            assert version
            texts = [node.text for node in version.below() if node.kind == "text"]
            self._closing_lines.append(Counter(map(_closing_line, texts)))
            between = {}
            for upper, lower in pairwise([version, *version.below()]):
                between[units[upper], units[lower]] = lower.gap
                self._above[upper.kind, units[lower]] = lower.gap
                self._below[units[upper], lower.kind] = lower.gap
                if upper.kind == "text":
                    self._text_above[lower] = upper
            self._between.append(between)

    def separator(self, upper: Unit, upper_text: str, lower: Unit) -> str:
        """Repeat a line, such as "---", with which both sides began different entries. It was merged into one."""
        text_above = self._text_above.get(lower.node)
        if text_above is None or lower.base or upper.base or len(lower.sides) > 1:
            return ""
        line = _closing_line(text_above.text)
        base, ours, theirs = (counts[line] for counts in self._closing_lines)
        separates = bool(line) and (base > 0 or _RULE.fullmatch(line))
        if not separates or min(ours, theirs) <= base or _closing_line(upper_text) == line:
            return ""
        return self._line_end + line + self._line_end + lower.node.gap

    def gap(self, upper: Unit, lower: Unit) -> str:
        """Space two units as a version has them, or else as each is spaced from a neighbour of the other's kind."""
        neighbours = (upper, lower)
        base, ours, theirs = [between.get(neighbours) for between in self._between]
        if ours is not None and theirs is not None:
            return changed(base, ours, theirs) or ""
        for gap in (ours, theirs, base):
            if gap is not None:
                return gap

        upper_kind = upper.node.kind
        lower_kind = lower.node.kind
        if upper_kind == "root" or lower_kind == "end":
            return ""
        if "text" not in (upper_kind, lower_kind):
            if (upper_kind, lower) in self._above:
                return self._above[upper_kind, lower]
            if (upper, lower_kind) in self._below:
                return self._below[upper, lower_kind]
        if upper_kind == "item" and lower_kind == "item":
            return ""
        return self._line_end


def _closing_line(text: str) -> str:
    """Return a text's last line, if that is a paragraph by itself."""
    *_, above, last = ["", "", *text.splitlines()]
    return "" if above.strip() else last
