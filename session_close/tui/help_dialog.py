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


def help_dialog() -> ReadingPage:
    """Build the help page."""
    keys = [Line(Text(does), Text(key.ljust(_MARGIN), "bold")) for key, does in _KEYS.items()]
    signs = [Line(Text(means, QUIET), Text(sign.ljust(_MARGIN))) for sign, means in _SIGNS.items()]
    return ReadingPage("Help", [*keys, BLANK, *signs])
