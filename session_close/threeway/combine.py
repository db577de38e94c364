"""Deciding for each unit whether it stays, where, and with which text."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from session_close.memory import dates
from session_close.threeway.lines import changed, clash, merge_lines
from session_close.threeway.order import Spacing, merged_order
from session_close.threeway.result import Conflict, Piece
from session_close.threeway.tree import Node
from session_close.threeway.units import Unit, align


class Combination:
    """The merge of three trees. `pieces` is its text, and `items` counts the item keys that the text must hold."""

    def __init__(self, base: Node, ours: Node, theirs: Node, line_end: str) -> None:
        self._units = align(base, ours, theirs)
        root = self._units[base]
        # What each unit writes, by its parent. A unit that the sides moved to two places has a conflict in each.
        self._written: dict[Unit, dict[Unit, list[Piece]]] = defaultdict(dict)
        self._in_conflict: set[Unit] = set()  # written as part of their parent's conflict
        for unit in dict.fromkeys(self._units[node] for node in [*ours.below(), *theirs.below()]):
            self._decide(unit)
        self._drop_doubles(ours, theirs)

        self.pieces: list[Piece] = []
        self.items: Counter[str] = Counter()
        spacing = Spacing(root, self._units, line_end)
        above = root
        walked = list(self._walk(root))
        last_place = {unit: place for place, (unit, _) in enumerate(walked)}
        for place, (unit, pieces) in enumerate(walked):
            if unit.node.kind == "text" and place != last_place[unit]:
                continue
            self.pieces += [spacing.gap(above, unit), *pieces]
            if unit.node.kind == "item":
                self.items[self._key_of(unit)] += 1
            above = unit

    @property
    def is_whole(self) -> bool:
        """Whether everything found a place. It does not when each side moved one item below the other."""
        return not any(self._written.values())

    def _parent(self, node: Node | None) -> Unit | None:
        return self._units[node.parent] if node and node.parent else None

    def _write(self, unit: Unit, parent: Unit | None, pieces: list[Piece]) -> None:
        assert parent
        self._written[parent][unit] = pieces

    def _decide(self, unit: Unit) -> None:
        if unit in self._in_conflict:
            return
        if unit.ours and unit.theirs:
            self._keep(unit, unit.ours, unit.theirs)
        elif unit.base is None:
            self._write(unit, self._parent(unit.node), [unit.node.text])
        elif unit.node.kind == "section":
            # A removed section stays for what the other side added to it. `_walk` leaves out an empty one.
            self._write(unit, self._parent(unit.node), [unit.node.text])
        elif self._was_changed(unit.node):
            self._contest_removal(unit)

    def _keep(self, unit: Unit, ours: Node, theirs: Node) -> None:
        parents = [self._parent(node) for node in (unit.base, ours, theirs)]
        if not clash(*parents) or ours.kind == "section":
            self._write(unit, changed(*parents), _merged_text(unit, ours, theirs))
        elif ours.kind == "text":
            # Each side put a section above this text, so it goes below both: only its last place is used.
            for side in (ours, theirs):
                self._write(unit, self._parent(side), _merged_text(unit, ours, theirs))
        else:
            self._write(unit, self._parent(ours), [_conflict(unit, ours.text, "")])
            self._write(unit, self._parent(theirs), [_conflict(unit, "", theirs.text)])

    def _was_changed(self, node: Node) -> bool:
        """Whether the side that kept a node edited or moved it, or anything below it that the other side lacks."""
        for member in (node, *node.below()):
            unit = self._units[member]
            if unit.base is None or self._parent(member) is not self._parent(unit.base):
                return True
            if len(unit.sides) == 1 and member.content != unit.base.content:
                return True
        return False

    def _contest_removal(self, unit: Unit) -> None:
        """Put an item that one side removed and the other changed in a conflict, with what is nested in it."""
        text = unit.node.text
        for node in unit.node.below():
            if len(self._units[node].sides) == 1:
                text += node.gap + node.text
                self._in_conflict.add(self._units[node])
        conflict = _conflict(unit, text, "") if unit.ours else _conflict(unit, "", text)
        self._write(unit, self._parent(unit.node), [conflict])

    def _drop_doubles(self, ours: Node, theirs: Node) -> None:
        """Keep once a fact that the sides came to in different ways, as by adding it to different sections."""
        allowed = _facts(ours) | _facts(theirs)
        places: dict[str, list[tuple[Unit, Unit]]] = defaultdict(list)
        for parent, children in self._written.items():
            for unit, pieces in children.items():
                is_settled = not any(isinstance(piece, Conflict) for piece in pieces)
                if is_settled and parent.node.kind != "item" and all(map(_is_fact, unit.sides)):
                    places[self._key_of(unit)].append((parent, unit))

        def precedence(place: tuple[Unit, Unit]) -> tuple[bool, bool, bool, str, str]:
            parent, unit = place
            is_done = any(node.done for node in unit.sides)
            return not self._written.get(unit), not is_done, unit.base is None, parent.node.key, unit.node.text

        for key, found in places.items():
            for parent, unit in sorted(found, key=precedence)[allowed[key] :]:
                if not self._written.get(unit):
                    del self._written[parent][unit]

    def _key_of(self, unit: Unit) -> str:
        if unit.base and unit.ours and unit.theirs:
            return changed(unit.base.key, unit.ours.key, unit.theirs.key)
        return unit.node.key

    def _walk(self, parent: Unit) -> Iterator[tuple[Unit, list[Piece]]]:
        """Yield what is written below a unit, in order, and take it off the list of what is still to be written."""
        written = self._written.pop(parent, {})
        base, ours, theirs = (self._children(node) for node in (parent.base, parent.ours, parent.theirs))
        for unit in merged_order(base, ours, theirs):
            if unit not in written:
                continue
            below = list(self._walk(unit))
            is_removed_section = unit.node.kind == "section" and unit.base and len(unit.sides) == 1
            if below or not is_removed_section:
                yield unit, written[unit]
                yield from below

    def _children(self, node: Node | None) -> list[Unit]:
        return [self._units[child] for child in node.children] if node else []


def _is_fact(node: Node) -> bool:
    """Whether a node is an item that stands by itself. A nested one, or one in a log entry, may rightly recur."""
    is_nested = node.parent is not None and node.parent.kind == "item"
    return node.kind == "item" and not is_nested and not (node.section and node.section.closed)


def _facts(root: Node) -> Counter[str]:
    return Counter(node.key for node in root.below() if _is_fact(node))


def _conflict(unit: Unit, ours: str, theirs: str) -> Conflict:
    section = unit.node.section
    return Conflict(unit.base.text if unit.base else "", ours, theirs, section.name if section else "")


def _merged_text(unit: Unit, ours: Node, theirs: Node) -> list[Piece]:
    """Merge the own lines of a unit that both sides have. No choice here depends on which side is ours."""
    base = unit.base
    if ours.kind not in ("section", "item"):
        section_name = ours.section.name if ours.section else ""
        return merge_lines(base.lines if base else [], ours.lines, theirs.lines, section_name)
    if base is None:
        return [max(ours, theirs, key=_progress).text]

    if not clash(base.content, ours.content, theirs.content):
        markers = (base.marker, ours.marker, theirs.marker)
        marker = max(ours.marker, theirs.marker) if clash(*markers) else changed(*markers)
        return [marker + changed(base.content, ours.content, theirs.content)]
    if _differ_only_in_form(ours, theirs):
        return [max(ours, theirs, key=_progress).text]
    return [_conflict(unit, ours.text, theirs.text)]


def _differ_only_in_form(ours: Node, theirs: Node) -> bool:
    """Whether two edits agree: a heading that both dated, or an item that both ticked or reworded alike."""
    if ours.kind == "section" and ours.section and theirs.section:
        return ours.level == theirs.level and ours.section.name == theirs.section.name and not ours.section.closed
    return ours.key == theirs.key and ours.done == theirs.done


def _progress(node: Node) -> tuple[bool, float, str]:
    """Rank two forms of one thing: the one that is ticked, or has the later date, wins."""
    heading = node.section.heading if node.kind == "section" and node.section else None
    return node.done, dates.date_of(heading.title) if heading else 0.0, node.text
