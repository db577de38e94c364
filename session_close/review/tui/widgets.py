"""Styled lines that wrap and scroll, diffs in them, and the page that frames them."""

import re
import time
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path, PurePath
from typing import ClassVar, NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollBarRender
from textual.strip import Strip
from textual.widget import Widget

from session_close.base.text import count, iso_date, long_date, one_line, printable
from session_close.model.proposal import Change, FileEdit
from session_close.review.text import removed_lines, text_lines

# The terminal's own palette, so that light and dark both read. Colour never carries meaning by itself,
# and yellow, which is faint on white, is only for a sign.
ADDED = "green"
REMOVED = "red"
CAUTION = "yellow"
ACCENT = "cyan"
QUIET = "dim"


ALL_ROWS = 10**9  # more rows than any list has


# Chinese and Japanese have no spaces, so each of their characters counts as a word. So does "v2.3".
_WORD = r"(?:[^\W\u3040-\u9fff]|(?<=\d)\.(?=\d))+|\S"
_CHANGED = "bold underline"
_ALIKE = 0.35
# Matching is quadratic. Beyond these sizes whole lines are marked instead.
_MOST_WORDS = 1000
_LOOK_AHEAD = 6
_CONTEXT_LINES = 2


class Line(NamedTuple):
    """A paragraph that wraps beside its margin. Only `hanging` is repeated on the following rows."""

    body: Text
    margin: Text = Text()
    hanging: str = ""


BLANK = Line(Text())


def label(text: str, style: str = "") -> Text:
    """Put any text on one line."""
    return Text.assemble((one_line(text), style))


def prose(text: str, style: str = "", indent: int = 0) -> list[Line]:
    """Show any text with its line breaks."""
    parts = printable(text).expandtabs(4).split("\n")
    return [Line(Text(part, style), Text(" " * indent)) for part in parts]


def caution(text: str, style: str = CAUTION) -> Line:
    """Show a warning, with an exclamation mark in the margin."""
    return Line(label(text), Text("! ", f"bold {style}"))


def wrap(lines: Iterable[Line], width: int, console: Console) -> list[Text]:
    """Break lines into the rows of a screen."""
    rows = []
    for body, margin, hanging in lines:
        room = max(width - margin.cell_len, 2)
        if body.cell_len <= room:
            rows.append(Text.assemble(margin, body))
            continue
        first, *rest = body.wrap(console, room, overflow="fold")
        rows.append(Text.assemble(margin, first))
        following_margin = Text(hanging.ljust(margin.cell_len), margin.style)
        for part in rest:
            rows.append(Text.assemble(following_margin, part))
    return rows


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """Put a text at each end of one row. The left one is cut if both do not fit."""
    row = Text.assemble(left)
    gap = "  " if right else ""
    room = max(width - right.cell_len - len(gap), 1)
    row.truncate(room, overflow="ellipsis", pad=True)
    return Text.assemble(row, gap, right)


def hints(keys: Iterable[tuple[str, str]]) -> Text:
    """Show keys, each with what it does."""
    parts = [Text.assemble((key, "bold"), (f" {does}", QUIET)) for key, does in keys]
    return Text("  ").join(parts)


def day_and_time(at: float) -> str:
    """Write a time as `today 14:02` or `Apr 13, 2026 14:02`."""
    clock = time.strftime("%H:%M", time.localtime(at))
    if iso_date(at) == iso_date(time.time()):
        return f"today {clock}"
    return f"{long_date(at)} {clock}"


def short_path(path: str) -> str:
    """Write the home folder in a path as `~`."""
    home = Path.home()
    if not PurePath(path).is_relative_to(home):
        return path
    return str("~" / PurePath(path).relative_to(home))


def to_strip(widget: Widget, text: Text, width: int) -> Strip:
    """Turn text into one row of a widget, of exactly `width` cells."""
    segments = Text.assemble(text).render(widget.app.console)
    return Strip(segments).adjust_cell_length(width).apply_style(widget.rich_style)


class TextBar(Widget):
    """One row, with a text at each end."""

    def __init__(self, left: Text | None = None) -> None:
        super().__init__()
        self._left = left or Text()
        self._right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._left = left
        self._right = right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return to_strip(self, left_and_right(self._left, self._right, width), width)


class _ThinScrollBar(ScrollBarRender):
    """A thin mark in place of the solid bar, which outweighs the text beside it."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = options.height or console.height
        thumb = self._thumb_rows(height)
        for y in range(height):
            if y in thumb:
                yield _cell("▐", "grab")
            elif y < thumb.start:
                yield _cell(" ", "scroll_up")
            else:
                yield _cell(" ", "scroll_down")
            yield Segment.line()

    def _thumb_rows(self, height: int) -> range:
        hidden = self.virtual_size - self.window_size
        if not self.window_size or hidden <= 0:
            return range(0)
        length = max(1, height * self.window_size // self.virtual_size)
        top = round((height - length) * self.position / hidden)
        return range(top, top + length)


def _cell(character: str, on_press: str) -> Segment:
    return Segment(character, Style(dim=True, meta={"@mouse.down": on_press}))


class ScrollingWidget(ScrollView, can_focus=False):
    """A scrolling widget with the thin scroll bar."""

    def on_mount(self) -> None:
        self.vertical_scrollbar.renderer = _ThinScrollBar  # type: ignore[misc]  # Textual allows this per instance


class TextView(ScrollingWidget):
    """Wrapped text that scrolls up and down only."""

    def __init__(self, lines: Sequence[Line] = (), *, opens_at: int = 0, classes: str = "") -> None:
        """`opens_at` is a line that must be in view on opening."""
        super().__init__(classes=classes)
        self._lines = lines
        self._opens_at = opens_at
        self._wrapped: list[Text] = []
        self._width = 0

    def show(self, lines: Sequence[Line]) -> None:
        if lines != self._lines:
            self._lines = lines
            self._wrap()
            self.scroll_to(y=0, animate=False)

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._wrap()
        if self._opens_at and self._width:
            self._scroll_to_line(self._opens_at)
            self._opens_at = 0

    def _scroll_to_line(self, index: int) -> None:
        """Bring a line a third of the way down, unless it is in the upper two thirds already."""
        top = len(wrap(self._lines[:index], self._width, self.app.console))
        height = self.size.height
        if top > height * 2 // 3:
            self.call_after_refresh(self.scroll_to, y=top - height // 3, animate=False)

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._wrapped = wrap(self._lines, self._width, self.app.console) if self._width else []
        self.virtual_size = Size(self._width, len(self._wrapped))
        self.refresh()

    def scroll_rows(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        text = self._wrapped[index] if index < len(self._wrapped) else Text()
        return to_strip(self, text, self.size.width)


def bind(actions: dict[str, str]) -> list[BindingType]:
    """Bind keys to actions, as priority bindings.

    Those run one after the other. Others race, and a quick `w` Enter would miss the dialog.
    """
    return [Binding(keys, action, show=False, priority=True) for keys, action in actions.items()]


class Page(Screen[None], inherit_bindings=False):
    """A title, text that scrolls, and a row of keys."""

    BINDINGS: ClassVar = bind(
        {
            "j,down": "scroll(1)",
            "k,up": "scroll(-1)",
            "pagedown,space": "turn(1)",
            "pageup": "turn(-1)",
            "end,G": f"scroll({ALL_ROWS})",
            "home,g": f"scroll(-{ALL_ROWS})",
            "escape": "app.pop_screen",
        }
    )

    def __init__(self, title: str, lines: Sequence[Line], keys: Sequence[tuple[str, str]], opens_at: int = 0) -> None:
        super().__init__()
        self._heading = TextBar(label(title, "bold"))
        self._text_view = TextView(lines, opens_at=opens_at, classes="page")
        self._keys = TextBar(hints(keys))
        self._hints = hints(keys)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._text_view
        yield self._keys

    def on_mount(self) -> None:
        self.watch(self._text_view, "scroll_y", self._show_rows_below)
        self.watch(self._text_view, "virtual_size", self._show_rows_below)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_rows_below)

    def _show_rows_below(self) -> None:
        rest = self._text_view.max_scroll_y - self._text_view.scroll_offset.y
        note = f"↓ {rest} more" if rest > 0 else ""
        self._keys.show(self._hints, Text(note, QUIET))

    def action_scroll(self, rows: int) -> None:
        self._text_view.scroll_rows(rows)

    def action_turn(self, pages: int) -> None:
        self._text_view.scroll_rows(pages * (self._text_view.size.height - 1))


class ReadingPage(Page):
    """A page to read. It closes as a pager does, or with the key that opened it."""

    BINDINGS: ClassVar = bind({"q,enter,d,v,question_mark": "app.pop_screen"})

    def __init__(self, title: str, lines: Sequence[Line]) -> None:
        super().__init__(title, lines, [("esc", "back")], _first_marked(lines))


def _first_marked(lines: Sequence[Line]) -> int:
    """Find the first line with a mark in its margin. It is what the user came for: a change, or the quoted turn."""
    for index, line in enumerate(lines):
        if line.margin.plain.strip():
            return index
    return 0


def of_change(change: Change) -> list[Line]:
    """Show what a change takes out of memory, and the new wording that it puts in."""
    # A nested line keeps its indentation.
    old = [f"  {one_line(line)}" if line.startswith("  ") else one_line(line) for line in removed_lines(change)]
    is_worded = change.op in ("add", "revise", "merge")
    return _replaced(old, [one_line(change.text)] if is_worded else [])


def _replaced(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Show lines that go and lines that come, with the words marked where one is a rewording of another."""
    removed = [Text(line.expandtabs(4), REMOVED) for line in old]
    added = [Text(line.expandtabs(4), ADDED) for line in new]
    _mark_rewordings(removed, added)
    lines = [Line(text, Text("- ", REMOVED)) for text in removed]
    lines += [Line(text, Text("+ ", ADDED)) for text in added]
    return lines


def _mark_rewordings(removed: list[Text], added: list[Text]) -> None:
    """Pair each removed line with the next added line that rewords it, and underline what differs."""
    start = 0  # the first added line after the last pair
    for before in removed:
        stop = min(start + _LOOK_AHEAD, len(added))
        for index in range(start, stop):
            if _mark_words(before, added[index]):
                start = index + 1
                break


def _mark_words(before: Text, after: Text) -> bool:
    """Underline the words that differ, if one line is a rewording of the other. Return whether it is."""
    old = list(re.finditer(_WORD, before.plain))
    new = list(re.finditer(_WORD, after.plain))
    if not old or not new or max(len(old), len(new)) > _MOST_WORDS:
        return False
    old_words = [match[0] for match in old]
    new_words = [match[0] for match in new]
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    if matcher.ratio() < _ALIKE:
        return False
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            _underline(before, old[old_start:old_end])
            _underline(after, new[new_start:new_end])
    return True


def _underline(text: Text, words: Sequence[re.Match[str]]) -> None:
    if words:
        text.stylize(_CHANGED, words[0].start(), words[-1].end())


def size(edit: FileEdit) -> str:
    """Say how many lines a file has before and after an edit."""
    old, new = text_lines(edit)
    if edit.before is None:
        return f"new, {count(len(new), 'line')}"
    if edit.after is None:
        return f"deleted, {count(len(old), 'line')}"
    return f"{len(old)} → {count(len(new), 'line')}"


def of_files(edits: Sequence[FileEdit], *, whole: bool = False) -> list[Line]:
    """Show each file's diff under its name. With `whole`, every unchanged line is shown too."""
    lines: list[Line] = []
    folder = None
    for edit in edits:
        path = PurePath(edit.path)
        heading = Text.assemble(label(path.name, "bold"), (f"  {size(edit)}", QUIET))
        lines.append(Line(heading))
        if path.parent != folder:
            folder = path.parent
            lines += prose(short_path(str(folder)), QUIET)
        old, new = text_lines(edit)
        lines += _hunks(old, new, whole)
        lines.append(BLANK)
    return lines[:-1]


def _hunks(old: list[str], new: list[str], whole: bool) -> list[Line]:
    lines: list[Line] = []
    context = len(old) if whole else _CONTEXT_LINES
    matcher = SequenceMatcher(None, old, new)
    for group in matcher.get_grouped_opcodes(context):
        if lines:
            lines += prose("⋮", QUIET, 2)
        for tag, old_start, old_end, new_start, new_end in group:
            old_lines = old[old_start:old_end]
            if tag == "equal":
                lines += prose("\n".join(old_lines), QUIET, 2)
            else:
                lines += _replaced(old_lines, new[new_start:new_end])
    return lines
