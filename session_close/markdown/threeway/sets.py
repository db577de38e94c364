"""Several files as one set: which lines they state, and following a line that one side moved to another file."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from itertools import permutations

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.markdown import bullet, patch
from session_close.markdown.document import Document
from session_close.markdown.threeway import units
from session_close.markdown.threeway.files import merge
from session_close.markdown.threeway.units import Matching, Node
from session_close.model.proposal import under_label

Files = Mapping[str, bytes]  # by name; a file that does not exist is empty
_CLOSE = 0.5  # the share of their terms that two wordings have in common


class _File:
    """One version of a file, from which items are taken out or replaced. One that is not markdown has no nodes."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.document = Document("the file", b"", {})
        with contextlib.suppress(SessionCloseError):
            self.document = Document("the file", data, {})
        self.is_markdown = self.document.data == data
        self.root = units.read_tree(self.document, splits_prose=True)
        self.patches: list[patch.Patch] = []

    def facts(self) -> list[Node]:
        return [node for node in self.root.below() if node.kind in ("item", "text")]

    def replace(self, node: Node, text: str) -> None:
        span = _span(node)
        lines = text.split("\n")[:-1]
        self.patches.append(patch.Patch(span.start, span.stop, lines or [patch.Space.SEAM]))

    def result(self) -> bytes:
        return patch.apply(self.document, self.patches) if self.patches else self.data


class _Found(Struct, frozen=True):
    """What a fact of the base is on one side."""

    name: str
    file: _File
    node: Node
    label: str = ""  # that it stood under in the base, if a move has put that in front of it

    def text(self, label: str = "") -> str:
        """Give the fact with all that is nested in it, as it would be if it had left a label behind."""
        text = "".join(line + "\n" for line in map(self.file.document.text_at, _span(self.node)))
        head = len(self.node.marker + self.node.box)
        return text[:head] + under_label(label, text[head:])

    @property
    def place(self) -> tuple[str, str]:
        return self.name, self.node.section.name if self.node.section else ""


class Crossing(Struct, frozen=True):
    """An item that one side only moved, and the other changed where it stood. Each text has what is nested in it."""

    source: str
    destination: str
    moved: str
    changed: str  # empty if it was removed
    wanted: str  # the changed item as the destination would have it


def statements(data: bytes) -> set[str]:
    """Return the key of each item, and of each line of other text. Headings and frontmatter state nothing."""
    file = _File(data)
    if not file.is_markdown:
        return set(data.decode("latin-1").splitlines())
    return {key for node in file.facts() for _, key in _statements(node)}


def without(data: bytes, keys: Collection[str]) -> bytes:
    """Take the statements with these keys out of a file. An item takes with it what is nested in it."""
    file = _File(data)
    taken_up_to = 0
    for node in file.facts():
        for span, key in _statements(node):
            if key in keys and span.start >= taken_up_to:
                file.patches.append(patch.remove(span.start, span.stop))
                taken_up_to = span.stop
    return file.result()


def follow_moves(base: Files, ours: Files, theirs: Files) -> tuple[Files, Files, Files]:
    """Prepare the three versions for a merge of each file by itself, in which a move is a removal and an addition.

    What one side did to a fact is done where the other side moved it. A fact that they moved to two files stays in the
    one that `base` lists first.
    """
    old, our_files, their_files = _read(base, ours, theirs)
    names = list(old)
    in_ours, our_arrivals = _trace(old, our_files)
    in_theirs, their_arrivals = _trace(old, their_files)
    base = dict(base)
    for name, file in old.items():
        for node in file.facts():
            found = [side[node] for side in (in_ours, in_theirs) if node in side]
            if len(found) == 1 and found[0].name != name:
                # The side that lacks it may have moved it too, in other words.
                arrivals = their_arrivals if node in in_ours else our_arrivals
                reworded = _rewording(name, node, arrivals, or_within=names.index(found[0].name) < names.index(name))
                found += [reworded] if reworded and reworded.name != found[0].name else []
            found.sort(key=lambda one: (one.name == name, names.index(one.name)))
            if found and found[0].name != name:
                _meet(_Found(name, file, node), *found)
            elif not found:
                rewordings = [_rewording(name, node, arrivals) for arrivals in (our_arrivals, their_arrivals)]
                if rewordings.count(None) == 1 and (moved := rewordings[0] or rewordings[1]):
                    base[moved.name] = _with_old_wording(base[moved.name], _Found(name, file, node).text(), moved)
    return base, {name: our_files[name].result() for name in base}, {name: their_files[name].result() for name in base}


def crossings(base: Files, ours: Files, theirs: Files) -> Iterator[Crossing]:
    """Find what `follow_moves` would join, for files that git has merged one by one."""
    old, *sides = _read(base, ours, theirs)
    for mover, changer in permutations(_trace(old, side, guesses=True)[0] for side in sides):
        for name, file in old.items():
            for node in file.facts():
                was, moved, other = _Found(name, file, node), mover.get(node), changer.get(node)
                if node.is_nested or not moved or moved.place == was.place:
                    continue
                arrived = content(moved.text())
                if not arrived or arrived != content(was.text(moved.label)):
                    continue
                # Within one file, the driver asks about a move and a removal, and the user may have kept the line.
                if moved.name == name and not (other and units.rewording_score(node.key, other.node.key)):
                    continue
                if not other:
                    yield Crossing(name, moved.name, moved.text(), "", "")
                elif other.name == name and content(other.text()) != content(was.text()):
                    yield Crossing(name, moved.name, moved.text(), other.text(), other.text(moved.label))


def content(text: str) -> list[tuple[str, bool]]:
    """Reduce an item, with what is nested in it, to what it says and what is ticked."""
    return [item.content for item in Document("the file", text.encode(), {}).items]


def _read(base: Files, ours: Files, theirs: Files) -> tuple[dict[str, _File], ...]:
    """Read the three versions. The base is without the files that are not markdown in all of them."""
    old, *sides = ({name: _File(side[name]) for name in base} for side in (base, ours, theirs))
    return {name: old[name] for name in base if all(side[name].is_markdown for side in (old, *sides))}, *sides


def _trace(
    base: Mapping[str, _File], side: Mapping[str, _File], *, guesses: bool = False
) -> tuple[dict[Node, _Found], list[_Found]]:
    """Find each fact of the base on one side, in its own file or as a new line of another. List the other new lines.

    With `guesses`, a line that only stands in a fact's place counts as that fact, as it does for git.
    """
    matchings = {name: Matching(file.root, side[name].root) for name, file in base.items()}
    arrivals: dict[str, _Found] = {}
    for name, matching in matchings.items():
        for node in side[name].facts():
            if node not in matching.in_base and not node.is_nested and any(char.isalnum() for char in node.key):
                arrivals.setdefault(bullet.key(node.key), _Found(name, side[name], node))

    found = {}
    for name, file in base.items():
        for node in file.facts():
            same = matchings[name].in_side.get(node) or (matchings[name].guesses.get(node) if guesses else None)
            key = bullet.key(node.key)  # a paragraph becomes an item when it is moved
            with_label = units.with_its_label(node)
            is_gone = same is None or same.key != node.key
            if is_gone and with_label in arrivals:
                found[node] = replace(arrivals.pop(with_label), label=node.label)
            elif is_gone and key in arrivals:
                found[node] = arrivals.pop(key)
            elif same:
                found[node] = _Found(name, side[name], same)
    return found, list(arrivals.values())


def _rewording(name: str, node: Node, arrivals: list[_Found], *, or_within: bool = False) -> _Found | None:
    """Take the new line that is most like a fact: one of another file or, `or_within`, a close one of its own."""
    scores = {at: units.rewording_score(node.key, one.node.key) for at, one in enumerate(arrivals)}
    scores = {at: score for at, score in scores.items() if arrivals[at].name != name or (or_within and score >= _CLOSE)}
    return arrivals.pop(max(scores, key=scores.__getitem__)) if any(scores.values()) else None


def _with_old_wording(base: bytes, text: str, moved: _Found) -> bytes:
    """Put a fact in the base of the file that it went to. Its rewording there then conflicts with its removal."""
    absent, present = _File(moved.file.data), _File(moved.file.data)
    absent.replace(moved.node, "")
    present.replace(moved.node, text)
    merged = merge(absent.result(), base, present.result())
    return base if merged.conflicts else merged.data()


def _meet(old: _Found, moved: _Found, other: _Found | None = None) -> None:
    """Give a moved fact the other side's edit, or remove it too. Two edits that clash are left to the merge."""
    base_text = old.text(moved.label)
    moved_text = moved.text()
    if other is None:
        if statements(moved_text.encode()) <= statements(base_text.encode()):
            moved.file.replace(moved.node, "")
        return
    other_text = other.text(moved.label)
    if other.name == moved.name or (other.name == old.name and other_text == base_text):
        return
    merged = merge(base_text.encode(), moved_text.encode(), other_text.encode())
    if not merged.conflicts:
        moved.file.replace(moved.node, merged.data().decode())
        other.file.replace(other.node, "")


def _statements(node: Node) -> Iterator[tuple[range, str]]:
    if node.kind == "item":
        yield _span(node), node.key
    else:
        for number, line in enumerate(node.lines, node.start):
            if line.strip():
                yield range(number, number + 1), bullet.key(line)


def _span(node: Node) -> range:
    *_, last = node, *node.below()
    return range(node.start, last.start + len(last.lines))
