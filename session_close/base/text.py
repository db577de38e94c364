"""Keeping users' text as text: in a terminal, in a file name, on one line."""

import re
import time
from hashlib import blake2b

_YEAR = "January February March April May June July August September October November December"
MONTH_NAMES = tuple(_YEAR.split())
MONTHS = tuple(name[:3] for name in MONTH_NAMES)
DAY = 86_400

_ESCAPE_SEQUENCE = r"""(?x)
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]               # colours and cursor movements
    | \x1b[]P_^] [^\x07\x1b\n]* (?:\x07|\x1b\\)         # titles, links and other strings
    | \x1b[()][0-9A-Z]                                  # character sets, as `tput sgr0` prints
    | \x1b[78=>]                                        # saving the cursor, and keypad modes
"""
# Control characters, bidirectional overrides and unpaired surrogates
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_SENTENCE_END = r"[.!?](?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)[*_]*(?=\s)|[。！？]"
_LONGEST_SLUG = 48
_SHORT_ID = 8


def without_escapes(text: str) -> str:
    """Remove a terminal's escape sequences, such as colours."""
    if "\x1b" not in text and "\x9b" not in text:
        return text
    text = re.sub(_ESCAPE_SEQUENCE, "", text)
    # What is left of a broken sequence could join the text after it into a new one.
    return text.replace("\x1b", "").replace("\x9b", "")


def printable(text: str) -> str:
    """Remove everything that a terminal would obey. Newlines and tabs stay."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(_CONTROL_CHARACTER, "", without_escapes(text))


def storable(text: str) -> str:
    """Escape the lone surrogates that undecodable names and arguments have, and that SQLite refuses."""
    return text.encode("utf-8", "backslashreplace").decode()


def single_spaced(text: str) -> str:
    """Put one space for each run of white space. Code in backticks keeps its own, in a text that is one plain line."""
    if "  " in text and text.isprintable():
        return re.sub(r"(`[^`]+`)| +", lambda run: run[1] or " ", text).strip()
    return " ".join(text.split())


def one_line(text: str) -> str:
    """Make text printable and single-spaced."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    line = single_spaced(text)
    if line.isprintable():
        return line
    return " ".join(printable(line).split())


def shorten(text: str, limit: int) -> str:
    """Make one line of at most `limit` characters, cut between words. Redact first: a cut can hide a secret's shape."""
    # The text may be huge, so only its start is read, with room for white space that will collapse.
    start = text[: limit * 4]
    line = one_line(start)
    if len(line) <= limit and start == text:
        return line
    line = line[: limit - 1]
    second_half = line[limit // 2 :]
    if " " in second_half:
        line = line.rpartition(" ")[0]
    return line + "…"


def sentences(text: str) -> list[str]:
    """Split text into its sentences, each as it is written. The end of a line ends one too."""
    lines = re.sub(_SENTENCE_END, "\\g<0>\n", text).split("\n")
    return list(filter(None, map(str.strip, lines)))


def clauses(text: str) -> list[str]:
    """Split text into sentences, and those at each semicolon, which is left out."""
    return sentences(re.sub(r";\s|；", "\n", text))


def slug(name: str) -> str:
    """Turn a name into one safe path component. Letters of any script stay."""
    words = re.sub(r"[^\w.]|\.\.", " ", name.lower()).split()
    joined = "-".join(words)[:_LONGEST_SLUG]
    return joined.strip(".-") or "unnamed"


def digest(*parts: str | bytes, size: int = 10) -> str:
    """Hash the parts into `size` hexadecimal digits."""
    encoded = []
    for part in parts:
        if isinstance(part, str):
            part = part.encode("utf-8", "replace")
        encoded.append(part)
    hashed = blake2b(b"\0".join(encoded), digest_size=16)
    return hashed.hexdigest()[:size]


def short_id(full_id: str) -> str:
    """Cut a commit's or a session's id to the start by which people know it."""
    return full_id[:_SHORT_ID]


def count(number: int, noun: str) -> str:
    """Write `1 line` or `2 lines`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"


def iso_date(at: float) -> str:
    """Write a time's local date as `2026-04-13`."""
    return time.strftime("%Y-%m-%d", time.localtime(at))


def long_date(at: float) -> str:
    """Write a time's local date as `Apr 13, 2026`, whatever the locale."""
    date = time.localtime(at)
    month = MONTHS[date.tm_mon - 1]
    return f"{month} {date.tm_mday}, {date.tm_year}"


def age(at: float, now: float) -> str:
    """Write `today` or `3 days old`."""
    days = int((now - at) // DAY)
    if days < 1:
        return "today"
    return f"{count(days, 'day')} old"
