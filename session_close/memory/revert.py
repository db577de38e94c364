"""Taking an edit back out of a file that has been edited again since."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from session_close.errors import ConflictError
from session_close.memory import patch, sections
from session_close.memory.blocks import Heading
from session_close.memory.document import Document
from session_close.memory.patch import Patch, gap_if
from session_close.memory.versions import Version, matches
from session_close.model.proposal import FileEdit
from session_close.redact import redact
from session_close.text import shorten

_LONGEST_SHOWN = 80


def revert(edit: FileEdit, current: bytes | None) -> bytes | None:
    """Return `current` without `edit`. Later edits by others stay; one that touched our own lines is a conflict."""
    if current in (edit.after, edit.before):
        return edit.before
    if current is None:
        raise _refusal(edit.path, "was deleted")
    if edit.after is None:
        raise _refusal(edit.path, "was created again")

    before = Version(edit.path, edit.before)
    after = Version(edit.path, edit.after)
    now = Version(edit.path, current)
    if edit.before is None and now.text == after.text:
        return None
    data = patch.apply(now.document, _Reversal(before, after, now).patches())
    result = Document(edit.path, data, {})
    if not _is_sound(before.document, after.document, now.document, result):
        raise _refusal(edit.path, "was changed too close to the lines that it wrote")
    return data


class _Reversal:
    """Makes the patches that take the step from `before` to `after` out of `now`."""

    def __init__(self, before: Version, after: Version, now: Version) -> None:
        self.before = before
        self.after = after
        self.now = now
        # A position counts the lines that are not blank. Both of these lead from positions in `after`.
        self.position_before = matches(after.keys, before.keys)
        self.position_now = matches(after.keys, now.keys)

        # The numbers of the lines that others have written since.
        known = {now.numbers[position] for position in self.position_now.values()}
        self.later_lines = [number for number in now.numbers if number not in known]
        self.missing_texts = Counter(before.text) - Counter(now.text)

    def patches(self) -> Iterator[Patch]:
        # All that the edit did lies between two lines that it left alone, or the edges of the file.
        above_first = (-1, -1)
        below_last = (len(self.after.keys), len(self.before.keys))
        unchanged = [above_first, *self.position_before.items(), below_last]
        for (start, old_start), (end, old_end) in pairwise(unchanged):
            written = range(start + 1, end)
            old = range(old_start + 1, old_end)
            if written or old:
                yield from self._take_back(written, old)
        yield from self._old_dates()
        yield from self._empty_headings()

    def _line_now(self, position: int) -> int:
        return self.now.numbers[self.position_now[position]]

    def _take_back(self, written: range, old: range) -> Iterator[Patch]:
        """Take out one run of lines that the edit wrote, and put back those that were there."""
        content = [position for position in written if self.after.is_content(position)]
        is_rewording = len(written) == 1 and len(old) == 1
        for position in content:
            if position not in self.position_now:
                raise self._line_was_changed(position)
            # Lines that someone has nested in ours would fall to another item.
            if not is_rewording and self._has_later_children(position):
                raise self._line_was_changed(position)

        if old:
            if written.start in content:
                yield self._put_back(old, self._line_now(written.start))
            elif content or self._is_any_missing(old):
                yield self._put_back(old, self._old_place(written, old))

        for position in content:
            number = self._line_now(position)
            yield patch.remove(number, number + 1)

    def _line_was_changed(self, position: int) -> ConflictError:
        text = redact(self.after.text[position])
        shown = shorten(text, _LONGEST_SHOWN)
        return _refusal(self.now.document.path, f"had this line changed: {shown!r}")

    def _is_any_missing(self, old: range) -> bool:
        return any(self.before.text[position] in self.missing_texts for position in old)

    def _has_later_children(self, position: int) -> bool:
        number = self._line_now(position)
        items = self.now.document.items_between(number, number + 1)
        if not items:
            return False
        return self._has_later_lines(number, items[0].line.stop)

    def _has_later_lines(self, start: int, stop: int) -> bool:
        above_start = bisect_left(self.later_lines, start)
        above_stop = bisect_left(self.later_lines, stop)
        return above_start < above_stop

    def _old_place(self, written: range, old: range) -> int:
        """Find where removed lines go back in: below their old neighbour, or above the one that followed."""
        now = self.now
        neighbour = self.position_now.get(written.start - 1)
        if neighbour is None:
            position = self.position_now.get(written.stop, len(now.text))
        else:
            old_indent = self.before.indent(old.start)
            position = self._past_later_children(neighbour + 1, old_indent)
        if position == 0:
            return 0

        at = now.numbers[position - 1] + 1
        old_number = self.before.numbers[old.start]
        had_gap = self.before.document.is_blank(old_number - 1)
        has_gap = at < len(now.document.lines) and now.document.is_blank(at)
        if had_gap and has_gap:
            return at + 1
        return at

    def _past_later_children(self, position: int, indent: int) -> int:
        """Step over the lines that someone has since nested deeper than `indent`."""
        now = self.now
        while position < len(now.text) and now.indent(position) > indent:
            number = now.numbers[position]
            if not self._has_later_lines(number, number + 1):
                break
            position += 1
        return position

    def _put_back(self, old: range, at: int) -> Patch:
        """Insert the old lines at line `at`, with the blank lines that they had around them."""
        document = self.before.document
        first = self.before.numbers[old.start]
        end = self.before.numbers[old[-1]] + 1
        lines = [document.text_at(number) for number in range(first, end)]
        above = gap_if(first > 0 and document.is_blank(first - 1))
        if end == len(document.lines):
            below = gap_if(self.now.document.is_blank(at - 1))
        else:
            below = gap_if(document.is_blank(end))
        return Patch(at, at, [*above, *lines, *below])

    def _old_dates(self) -> Iterator[Patch]:
        """Give a heading its old date back, unless a later close has dated it again."""
        for position, old_position in self.position_before.items():
            written = self.after.text[position]
            old = self.before.text[old_position]
            if written == old or position not in self.position_now:
                continue
            present = self.now.text[self.position_now[position]]
            if present == written:
                yield patch.replace_line(self._line_now(position), old)

    def _empty_headings(self) -> Iterator[Patch]:
        """Remove a heading that the edit added, unless someone has written under it. A new file's title stays."""
        added_positions = self.position_now.keys() - self.position_before.keys()
        added_lines = {self._line_now(position) for position in added_positions}
        is_new_file = self.before.document.data is None
        for heading in self.now.document.titles:
            if heading.start not in added_lines:
                continue
            if is_new_file and heading.level == 1:
                continue
            section_end = _end_of(self.now.document, heading)
            if not self._has_later_lines(heading.end, section_end):
                yield patch.remove(heading.start, heading.end)


def _end_of(document: Document, heading: Heading) -> int:
    """Return the line at which a heading's section ends, with its child sections."""
    for other in document.titles:
        if other.start > heading.start and other.level <= heading.level:
            return other.start
    return len(document.lines)


def _is_sound(before: Document, after: Document, now: Document, result: Document) -> bool:
    """Whether the result holds the right items, each restored one in its old section, and the same code and tables."""
    added = _items(after) - _items(before)
    removed = _items(before) - _items(after)
    added_later = _items(now) - _items(after)
    restored = removed - added_later
    expected = _items(now) - added + restored
    if _items(result) != expected:
        return False

    section_keys = {sections.name_key(section.name) for section in now.sections}
    out_of_place = _places(before) - _places(result)
    for section_key, item in out_of_place:
        if section_key in section_keys and item in restored:
            return False
    return result.verbatim() == now.verbatim()


def _items(document: Document) -> Counter[str]:
    return Counter(item.line.box + item.text for item in document.items)


def _places(document: Document) -> set[tuple[str, str]]:
    """Pair each item with its section."""
    places = set()
    for item in document.items:
        section_key = sections.name_key(item.section.name)
        places.add((section_key, item.line.box + item.text))
    return places


def _refusal(path: str, what: str) -> ConflictError:
    return ConflictError(
        f"Nothing was undone: since that write, {path} {what}.",
        "Undo the later write first (see `session-close log`), or edit the file by hand.",
    )
