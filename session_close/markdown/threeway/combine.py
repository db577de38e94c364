"""Deciding for each unit whether it stays, where, in which order and with which text."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from session_close.markdown import dates
from session_close.markdown.blocks import LABEL_LEVEL
from session_close.markdown.threeway.lines import Conflict, Piece, changed, clash, either, merge_lines
from session_close.markdown.threeway.units import Node, Unit, align

_RULE = r" {0,3}([-*_])(?: *\1){2,}"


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
        separates = bool(line) and (base > 0 or re.fullmatch(_RULE, line))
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


class _Place(NamedTuple):
    parent: Unit
    unit: Unit


class Combination:
    """The merge of three trees. `pieces` is its text, and `items` counts the item keys that the text must hold."""

    def __init__(self, base: Node, ours: Node, theirs: Node, line_end: str) -> None:
        self._units = align(base, ours, theirs)
        root = self._units[base]
        # What each unit writes, by its parent. A unit that the sides moved to two places has a conflict in each.
        self._written: dict[Unit, dict[Unit, list[Piece]]] = defaultdict(dict)
        self._in_conflict: set[Unit] = set()  # written as part of their parent's conflict
        side_units = [self._units[node] for node in (*ours.below(), *theirs.below())]
        for unit in dict.fromkeys(side_units):
            self._decide(unit)
        self._drop_doubles(ours, theirs)

        self.pieces: list[Piece] = []
        self.items: Counter[str] = Counter()
        self._lay_out(root, line_end)

    @property
    def is_whole(self) -> bool:
        """Whether everything found a place. It does not when each side moved one item below the other."""
        return not any(self._written.values())

    def _lay_out(self, root: Unit, line_end: str) -> None:
        """Put what is written in order, with the gaps between."""
        spacing = Spacing(root, self._units, line_end)
        walked = list(self._walk(root))
        # Text can be written in two places (see `_keep`), and only the last one counts.
        last_place = {}
        for place, (unit, _) in enumerate(walked):
            last_place[unit] = place

        above = root
        written = ""
        for place, (unit, pieces) in enumerate(walked):
            if unit.node.kind == "text" and place != last_place[unit]:
                continue
            self.pieces.append(spacing.separator(above, written, unit) or spacing.gap(above, unit))
            self.pieces += pieces
            if unit.node.kind == "item":
                self.items[self._key_of(unit)] += 1
            above = unit
            written = "".join(piece for piece in pieces if isinstance(piece, str))

    def _parent(self, node: Node | None) -> Unit | None:
        if node is None or node.parent is None:
            return None
        return self._units[node.parent]

    def _write(self, unit: Unit, parent: Unit | None, pieces: list[Piece]) -> None:
        assert parent
        self._written[parent][unit] = pieces

    def _decide(self, unit: Unit) -> None:
        if unit in self._in_conflict:
            return
        if unit.ours and unit.theirs:
            self._keep(unit, unit.ours, unit.theirs)
        elif unit.base is None or unit.node.kind == "section":
            # A removed section stays for what the other side added to it. `_walk` leaves out an empty one.
            self._write(unit, self._parent(unit.node), [unit.node.text])
        elif self._was_changed(unit.node):
            self._contest_removal(unit)

    def _keep(self, unit: Unit, ours: Node, theirs: Node) -> None:
        """Write a unit that both sides have, below the parent that either has moved it to."""
        base_parent = self._parent(unit.base)
        our_parent = self._parent(ours)
        their_parent = self._parent(theirs)
        moved_apart = clash(base_parent, our_parent, their_parent)

        if not moved_apart or ours.kind == "section":
            parent = changed(base_parent, our_parent, their_parent)
            self._write(unit, parent, _merged_text(unit, ours, theirs))
        elif ours.kind == "text":
            # Each side put a section above this text, so it goes below both: only its last place is used.
            pieces = _merged_text(unit, ours, theirs)
            self._write(unit, our_parent, pieces)
            self._write(unit, their_parent, pieces)
        else:
            self._write(unit, our_parent, [_conflict(unit, ours.text, "")])
            self._write(unit, their_parent, [_conflict(unit, "", theirs.text)])

    def _was_changed(self, node: Node) -> bool:
        """Whether the side that kept a node edited or moved it, or anything below it that the other side lacks."""
        for member in (node, *node.below()):
            unit = self._units[member]
            if unit.base is None:
                return True
            was_moved = self._parent(member) is not self._parent(unit.base)
            was_edited = member.content != unit.base.content
            if was_moved or (was_edited and _is_on_one_side(unit)):
                return True
        return False

    def _contest_removal(self, unit: Unit) -> None:
        """Put an item that one side removed and the other changed in a conflict, with what is nested in it."""
        text = unit.node.text
        for node in unit.node.below():
            nested = self._units[node]
            if _is_on_one_side(nested):
                text += node.gap + node.text
                self._in_conflict.add(nested)
        if unit.ours:
            conflict = _conflict(unit, text, "")
        else:
            conflict = _conflict(unit, "", text)
        self._write(unit, self._parent(unit.node), [conflict])

    def _drop_doubles(self, ours: Node, theirs: Node) -> None:
        """Keep once a fact that the sides came to in different ways, as by adding it to different sections."""
        # A fact may stand as often as it does on the side that has it most.
        times_allowed = self._facts(ours) | self._facts(theirs)
        for key, places in self._places_of_facts().items():
            places.sort(key=self._precedence)
            surplus = places[max(times_allowed[key], 1) :]
            for parent, unit in surplus:
                if not self._has_children(unit):
                    del self._written[parent][unit]

    def _facts(self, root: Node) -> Counter[Hashable]:
        return Counter((self._subject(self._parent(node)), node.key) for node in root.below() if _is_fact(node))

    def _subject(self, parent: Unit | None) -> Unit | None:
        """Find the nearest heading that is not a role's. Under "Search" and "Tax", "Owner: Ana" is two facts."""
        while parent and parent.node.section and parent.node.section.own_role:
            parent = self._parent(parent.node)
        return parent

    def _places_of_facts(self) -> dict[Hashable, list[_Place]]:
        """By subject and key, list where each fact that is in no conflict is written."""
        places: dict[Hashable, list[_Place]] = defaultdict(list)
        for parent, children in self._written.items():
            if parent.node.kind == "item":
                continue
            for unit, pieces in children.items():
                is_settled = not any(isinstance(piece, Conflict) for piece in pieces)
                is_fact = all(_is_fact(node) for node in unit.sides)
                if is_settled and is_fact:
                    places[self._subject(parent), self._key_of(unit)].append(_Place(parent, unit))
        return places

    def _precedence(self, place: _Place) -> tuple[bool, bool, bool, str, str]:
        """Sort first the copy to keep: one with nested lines, then a ticked one, then one that the base has."""
        unit = place.unit
        is_done = any(node.done for node in unit.sides)
        is_new = unit.base is None
        is_childless = not self._has_children(unit)
        # The two texts settle a tie in the same way whichever side is ours.
        return is_childless, not is_done, is_new, place.parent.node.key, unit.node.text

    def _has_children(self, unit: Unit) -> bool:
        return bool(self._written.get(unit))

    def _key_of(self, unit: Unit) -> str:
        if unit.base and unit.ours and unit.theirs:
            return changed(unit.base.key, unit.ours.key, unit.theirs.key)
        return unit.node.key

    def _walk(self, parent: Unit) -> Iterator[tuple[Unit, list[Piece]]]:
        """Yield what is written below a unit, in order, and take it off the list of what is still to be written."""
        written = self._written.pop(parent, {})
        base = self._children(parent.base)
        ours = self._children(parent.ours)
        theirs = self._children(parent.theirs)
        for unit in merged_order(base, ours, theirs):
            if unit not in written:
                continue
            below = list(self._walk(unit))
            is_removed_section = unit.node.kind == "section" and unit.base and _is_on_one_side(unit)
            if below or not is_removed_section:
                yield unit, written[unit]
                yield from below

    def _children(self, node: Node | None) -> list[Unit]:
        if node is None:
            return []
        return [self._units[child] for child in node.children]


def _is_on_one_side(unit: Unit) -> bool:
    return len(unit.sides) == 1


def _is_fact(node: Node) -> bool:
    """Whether a node is an item that stands by itself. A nested one, or one in a log entry, may rightly recur."""
    is_in_log = node.section is not None and node.section.closed
    return node.kind == "item" and not node.is_nested and not is_in_log


def _conflict(unit: Unit, ours: str, theirs: str) -> Conflict:
    base = unit.base.text if unit.base else ""
    return Conflict(base, ours, theirs, _section_name(unit.node))


def _section_name(node: Node) -> str:
    return node.section.name if node.section else ""


def _merged_text(unit: Unit, ours: Node, theirs: Node) -> list[Piece]:
    """Merge the own lines of a unit that both sides have. No choice here depends on which side is ours."""
    base = unit.base
    if ours.kind not in ("section", "item"):
        base_lines = base.lines if base else []
        return merge_lines(base_lines, ours.lines, theirs.lines, _section_name(ours))
    if base is None:
        return [max(ours, theirs, key=_progress).text]

    if not clash(base.content, ours.content, theirs.content):
        content = changed(base.content, ours.content, theirs.content)
        return [either(base.marker, ours.marker, theirs.marker) + content]
    if _differ_only_in_form(ours, theirs):
        return [max(ours, theirs, key=_progress).text]
    return [_conflict(unit, ours.text, theirs.text)]


def _differ_only_in_form(ours: Node, theirs: Node) -> bool:
    """Whether two edits agree: a heading that both dated, or an item that both ticked or reworded alike."""
    if ours.kind == "section" and ours.section and theirs.section:
        is_same_heading = ours.level == theirs.level and ours.section.name == theirs.section.name
        # Only a role's date says how fresh the section is. Any other can be a deadline.
        return is_same_heading and bool(ours.section.own_role) and not ours.section.closed
    return ours.key == theirs.key and ours.done == theirs.done


def _progress(node: Node) -> tuple[bool, float, str]:
    """Rank two forms of one thing: the one that is ticked, or has the later date, wins."""
    date = 0.0
    if node.kind == "section" and node.section and node.section.heading:
        date = dates.date_of(node.section.heading.title)
    return node.done, date, node.text
