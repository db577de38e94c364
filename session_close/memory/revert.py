"""Taking an edit back out of a file that has been edited again since."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from session_close.errors import ConflictError
from session_close.memory import patch, sections
from session_close.memory.document import Document
from session_close.memory.patch import Patch, Space
from session_close.model.proposal import FileEdit
from session_close.redact import redact
from session_close.text import shorten


def revert(edit: FileEdit, current: bytes | None) -> bytes | None:
    """`current` without `edit`. Later edits by others stay; one that touched our own lines is a conflict."""
    if current in (edit.after, edit.before):
        return edit.before
    if edit.after is None or current is None:
        raise _refusal(edit.path, "was deleted" if current is None else "was created again")
    before, after, now = (_Version(edit.path, data) for data in (edit.before, edit.after, current))
    if edit.before is None and now.text == after.text:
        return None
    data = patch.apply(now.document, _Reversal(before, after, now).patches())
    _check(before.document, after.document, now.document, Document(edit.path, data, {}))
    return data


class _Version:
    """A file's lines without the blank ones, which are too alike to match up. A position counts these lines."""

    def __init__(self, path: str, data: bytes | None) -> None:
        self.document = document = Document(path, data, {})
        self.numbers = [number for number in range(len(document.lines)) if not patch.blank(document, number)]
        self.text = [document.lines[number].rstrip("\r\n") for number in self.numbers]
        self.headings = {n: h for s in document.sections if (h := s.heading) for n in range(h.start, h.end)}
        # A heading is the same heading under any date.
        names = {h.start: f"\n{h.level} {sections.name_key(h.title)}" for h in self.headings.values()}
        self.keys = [names.get(number, text) for number, text in zip(self.numbers, self.text, strict=True)]

    def is_frame(self, position: int) -> bool:
        return self.numbers[position] < self.document.body or self.numbers[position] in self.headings


class _Reversal:
    def __init__(self, before: _Version, after: _Version, now: _Version) -> None:
        self.before, self.after, self.now = before, after, now
        self.old, self.moved = _matches(after.keys, before.keys), _matches(after.keys, now.keys)
        self.theirs = sorted({*now.numbers} - {now.numbers[position] for position in self.moved.values()})
        self.missing = Counter(before.text) - Counter(now.text)

    def patches(self) -> Iterator[Patch]:
        before, after, now = self.before, self.after, self.now
        bounds = [(-1, -1), *self.old.items(), (len(after.keys), len(before.keys))]
        for (start, old_start), (end, old_end) in pairwise(bounds):
            if end - start > 1 or old_end - old_start > 1:
                yield from self._run(range(start + 1, end), range(old_start + 1, old_end))
        for position, old in self.old.items():
            # The old date returns unless a later close has dated the heading again.
            here = self.moved.get(position)
            if here is not None and now.text[here] == after.text[position] != before.text[old]:
                yield Patch(now.numbers[here], now.numbers[here] + 1, [before.text[old]])
        yield from self._empty_headings()

    def _run(self, written: range, old: range) -> Iterator[Patch]:
        """Take out one run of lines that the edit wrote, and put back those that were there."""
        after, now = self.after, self.now
        content = [position for position in written if not after.is_frame(position)]
        for position in content:
            # Lines that someone has nested in ours would fall to another item.
            if position not in self.moved or (self._has_theirs(position) and not len(written) == len(old) == 1):
                shown = shorten(redact(after.text[position]), 80)
                raise _refusal(now.document.path, f"had this line changed: {shown!r}")
        ours = [now.numbers[self.moved[position]] for position in content]
        if any(self.missing[self.before.text[position]] for position in old) or (old and ours):
            yield self._restored(old, ours[0] if content and content[0] == written.start else self._spot(written, old))
        yield from (Patch(number, number + 1, [Space.SEAM]) for number in ours)

    def _has_theirs(self, position: int) -> bool:
        number, items = self.now.numbers[self.moved[position]], self.now.document.items
        found = bisect_left(items, number, key=lambda item: item.line.start)
        stop = items[found].line.stop if found < len(items) and items[found].line.start == number else number
        return self._theirs_in(number, stop)

    def _theirs_in(self, start: int, stop: int) -> bool:
        return bisect_left(self.theirs, start) < bisect_left(self.theirs, stop)

    def _spot(self, written: range, old: range) -> int:
        """The line at which removed lines go back in: below their old neighbour, or above the one that followed."""
        now = self.now
        if written.start - 1 in self.moved:
            position = self.moved[written.start - 1] + 1
            # Past what someone has nested in that neighbour.
            indent = _indent(self.before.text[old.start])
            while position < len(now.text) and _indent(now.text[position]) > indent:
                if not self._theirs_in(now.numbers[position], now.numbers[position] + 1):
                    break
                position += 1
        else:
            position = self.moved.get(written.stop, len(now.text))
        at = now.numbers[position - 1] + 1 if position else 0
        apart = position and patch.blank(self.before.document, self.before.numbers[old.start] - 1)
        return at + 1 if apart and at < len(now.document.lines) and patch.blank(now.document, at) else at

    def _restored(self, old: range, at: int) -> Patch:
        document, first, last = self.before.document, self.before.numbers[old.start], self.before.numbers[old[-1]]
        lines = [line.rstrip("\r\n") for line in document.lines[first : last + 1]]
        above = patch.gap_if(first > 0 and patch.blank(document, first - 1))
        ends_file = last + 1 == len(document.lines)
        below = patch.gap_if(patch.blank(self.now.document, at - 1) if ends_file else patch.blank(document, last + 1))
        return Patch(at, at, [*above, *lines, *below])

    def _empty_headings(self) -> Iterator[Patch]:
        """A heading that we added goes, unless someone has written under it. The title of a new file stays."""
        now = self.now
        ours = {now.numbers[here] for position, here in self.moved.items() if position not in self.old}
        titled = [section.heading for section in now.document.sections if section.heading]
        for index, heading in enumerate(titled):
            if heading.start in ours:
                end = next((h.start for h in titled[index + 1 :] if h.level <= heading.level), len(now.document.lines))
                if not self._theirs_in(heading.end, end) and not (
                    self.before.document.data is None and heading.level == 1
                ):
                    yield Patch(heading.start, heading.end, [Space.SEAM])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _shared(a: list[str], b: list[str]) -> int:
    return next((n for n, (one, other) in enumerate(zip(a, b, strict=False)) if one != other), min(len(a), len(b)))


def _matches(a: list[str], b: list[str]) -> dict[int, int]:
    """Positions in `a` with those in `b`, in order. The matcher is not linear, so it gets only the middle."""
    head = _shared(a, b)
    tail = _shared(a[head:][::-1], b[head:][::-1])
    middle = SequenceMatcher(None, a[head : len(a) - tail], b[head : len(b) - tail], len(b) - head - tail > 1000)
    runs = [(head + i, head + j, size) for i, j, size in middle.get_matching_blocks()]
    runs = [(0, 0, head), *runs, (len(a) - tail, len(b) - tail, tail)]
    return {i + offset: j + offset for i, j, size in runs for offset in range(size)}


def _check(before: Document, after: Document, now: Document, result: Document) -> None:
    """The result must hold the right items, each restored one in its old section, and the same code and tables."""
    old, ours, theirs, left = (Counter((i.line.box, i.text) for i in d.items) for d in (before, after, now, result))
    restored = (old - ours) - (theirs - ours)
    names = {sections.name_key(section.name) for section in now.sections}
    places = [{(sections.name_key(i.section.name), (i.line.box, i.text)) for i in d.items} for d in (before, result)]
    strayed = any(name in names and item in restored for name, item in places[0] - places[1])
    if left != theirs - (ours - old) + restored or strayed or result.verbatim() != now.verbatim():
        raise _refusal(now.path, "was changed too close to the lines that it wrote")


def _refusal(path: str, what: str) -> ConflictError:
    return ConflictError(
        f"Nothing was undone: since that write, {path} {what}.",
        "Undo the later write first (see `session-close log`), or edit the file by hand.",
    )
