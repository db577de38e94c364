"""The text of one item: making a claim safe to write, and telling when two items say exactly the same."""

import re
import unicodedata
from functools import lru_cache

from session_close.redact import redact
from session_close.text import one_line

DONE_MARKS = "✅✔✓☑"
OPEN_MARKS = "⬜☐🔲⏳🚧❌"
LEADING_LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:) ")
_REASON = re.compile(r" — | Why: ")
_OWN_MARKER = re.compile(r"^[-*+] (?:\[[ xX]\] )?")
# What would open a heading, quote, fence, list, rule, HTML block, checkbox or link definition.
_OPENS_BLOCK = re.compile(
    r"#{1,6}(?: |$)|>|```|~~~|[-+*](?: |$)|[-*_= ]+$|<[A-Za-z/!?]|\[[ xX]\]|\[(?:\\.|[^\]\\])*\]:"
)
# Each run is tried from its first character only, which keeps a long run linear.
_DECORATION = re.compile(
    rf"[*`\\\"“”\ufe0f{DONE_MARKS}{OPEN_MARKS}]|~~|(?<!\w)_+|(?<!_)_++(?!\w)|(?<![.,;:!。])[.,;:!。]++(?=[\s*`~_]|$)"
)
_STATE_WORD = re.compile(r"^(?:~~)?(?:TODO|DONE): ")


def clean(text: str) -> str:
    """One line that markdown reads as plain list content."""
    line = _OWN_MARKER.sub("", redact(one_line(text)))
    return "\\" + line if _OPENS_BLOCK.match(line) else re.sub(r"^(\d{1,9})([.)])(?= |$)", r"\1\\\2", line)


def compose(claim: str, why: str) -> str:
    claim, why = one_line(claim), one_line(why)
    if not why or key(why) in key(claim):
        return clean(claim)
    return clean(f"{claim} Why: {why}" if claim.endswith((".", "!", "。")) else f"{claim} — {why}")


@lru_cache(maxsize=8192)
def key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, emphasis, done marks or sentence punctuation."""
    plain = unicodedata.normalize("NFKC", _STATE_WORD.sub("", text)).casefold().replace("’", "'")
    return " ".join(_DECORATION.sub("", plain).split())


@lru_cache(maxsize=8192)
def keys(text: str) -> frozenset[str]:
    """The keys of the claims that an item states: itself, and itself without its reason."""
    return frozenset([key(text), *(key(text[: found.start()]) for found in list(_REASON.finditer(text))[-3:])])


@lru_cache(maxsize=8192)
def without_reason(text: str) -> str:
    return _REASON.split(text, maxsplit=1)[0]


def shows_done(text: str) -> bool:
    if text.endswith("~~") and (label := LEADING_LABEL.match(text)):
        text = text[label.end() :]
    plain = text.strip("* \ufe0f")
    return bool(plain) and (plain[0] in DONE_MARKS or plain[-1] in DONE_MARKS or plain.startswith(("~~", "DONE: ")))
