"""Keeping users' text as text: in a terminal, in a file name, on one line."""

import re
import time

try:  # hashlib takes it from here too, after loading OpenSSL, which costs a hook a tenth of its time
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

# Whole escape sequences first, then lone controls, bidirectional overrides and unpaired surrogates.
_CONTROL = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DAY = 86_400


def printable(text: str) -> str:
    """`text` without anything that a terminal would obey. Newlines and tabs stay."""
    return text if text.replace("\n", "").replace("\t", "").isprintable() else re.sub(_CONTROL, "", text)


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(printable(line).split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words. Redact first: a cut can hide a secret's shape."""
    line = one_line(text[: limit * 4])
    if len(line) <= limit and len(text) <= limit * 4:
        return line
    head = line[: limit - 1]
    return (head.rpartition(" ")[0] if " " in head[limit // 2 :] else head) + "…"


def slug(name: str) -> str:
    """A name as one safe path component. Letters of any script stay."""
    kept = "".join(char if char.isalnum() or char in "-_." else "-" for char in name.lower())
    return "-".join(filter(None, kept.replace("..", "-").split("-")))[:48].strip(".-") or "unnamed"


def digest(*parts: str | bytes, size: int = 10) -> str:
    data = b"\0".join([part if isinstance(part, bytes) else part.encode("utf-8", "replace") for part in parts])
    return blake2b(data, digest_size=16).hexdigest()[:size]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def iso_date(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def long_date(at: float) -> str:
    """`Apr 13, 2026`, whatever the locale."""
    day = time.localtime(at)
    return f"{MONTHS[day.tm_mon - 1]} {day.tm_mday}, {day.tm_year}"


def age(at: float, now: float) -> str:
    days = int((now - at) // DAY)
    return "today" if days < 1 else f"{count(days, 'day')} old"
