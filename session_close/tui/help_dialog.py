"""Every key and sign, on one page of 80x24."""

from rich.text import Text

from session_close.tui.lines import BLANK, QUIET, Line
from session_close.tui.page import ReadingPage

_MARGIN = 12
_KEYS = {
    "j k ↓ ↑": "move; also PgDn, PgUp, Home and End",
    "space": "tick or untick a change; rescue one from Not saved",
    "a": "tick or untick the whole section",
    "e": "edit the wording",
    "m": "move to another section",
    "s": "make the line shared or private",
    "x": "reject for good, or take that back",
    "v": "show the turns around the quote",
    "d": "show the whole file's diff",
    "← →": "fold or unfold a file, or the lines that move",
    "J K": "scroll the details",
    "w": "show the final diff; Enter then writes it",
    "q": "write nothing and keep the choices for later",
    "mouse": "click a row to select, or its box to tick; the wheel scrolls",
}
_SIGNS = {
    "+ ~ ✓ - → &": "add, revise, tick off, remove, move, merge",
    "REPLACE": "the section is restated as a whole",
    "MERGE-LIST": "items are added, revised and ticked off",
    "PRESERVE": "only what the session names is touched",
}
_BROWSE_KEYS = {
    "j k ↓ ↑": "go to another line; also PgDn, PgUp, Home and End",
    "/": "show only the lines that hold some words; Esc shows all",
    "e": "reword the line",
    "m": "move it to another section, or to a topic",
    "t": "move it to a topic that you name",
    "x": "retire it",
    "u": "leave it as it was",
    "J K": "scroll the evidence",
    "w": "go on to the review, which shows the diff and writes",
    "q": "leave, and write nothing",
}


def help_dialog() -> ReadingPage:
    """Build the review's help page."""
    signs = [Line(Text(means, QUIET), Text(sign.ljust(_MARGIN))) for sign, means in _SIGNS.items()]
    return ReadingPage("Help", [*_key_lines(_KEYS), BLANK, *signs])


def browse_help_dialog() -> ReadingPage:
    return ReadingPage("Help", _key_lines(_BROWSE_KEYS))


def _key_lines(keys: dict[str, str]) -> list[Line]:
    return [Line(Text(does), Text(key.ljust(_MARGIN), "bold")) for key, does in keys.items()]
