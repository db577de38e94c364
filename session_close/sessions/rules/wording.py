"""Splitting text into sentences, and telling whether one can be read without its conversation."""

import re

from session_close.base import words
from session_close.base.text import one_line

LONGEST_CLAIM = 160

_FENCED_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_CODE_SPAN = re.compile(r"`[^`]*`")
_LIST_MARKER = re.compile(r"^\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[ \]\s+)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|(?<=[。！？])")
_NOT_PROSE = ("    ", "\t", ">", "|", "<", "{", "[", "$", "❯", "#", "//")
_POINTERS = words.vocabulary("i me my you your this these those here above below option")
_PRONOUNS = words.vocabulary("it that they them both same other one")
_OPENING_WORDS = 3


def sentences(text: str) -> list[str]:
    """List the sentences of markdown prose, verbatim. Code, tables and quoted lines are nobody's own words."""
    found = []
    for line in _FENCED_CODE.sub("\n", text).splitlines():
        if line.startswith(_NOT_PROSE):
            continue
        for sentence in _SENTENCE_END.split(_without_marker(line).strip()):
            if sentence:
                found.append(sentence)
    return found


def first_sentence(text: str) -> str:
    """Return the first sentence of prose as a plain line, or nothing if there is none."""
    found = sentences(text)
    if not found:
        return ""
    return plain(found[0])


def plain(text: str) -> str:
    """Put text on one line, without its list marker, bold marks or full stop."""
    text = _without_marker(text)
    text = re.sub(r"(?<!\S)\*\*(\w[^*]*)\*\*", r"\1", text)
    return one_line(text).replace("’", "'").rstrip(".!。,; ")


def stands_alone(claim: str) -> bool:
    """Tell whether a claim is short, whole, and points at nothing in the conversation."""
    if len(claim) > LONGEST_CLAIM or claim.endswith(("?", ":")):
        return False
    if claim.count("`") % 2 or claim.count("(") != claim.count(")"):
        return False
    if not words.split(claim):
        return False
    prose = _CODE_SPAN.sub("code", claim).replace("I/O", "IO")
    said = [words.without_contraction(word) for word in words.split(prose)]
    # Further on, a pronoun has something in the claim itself to refer to.
    opening = said[:_OPENING_WORDS]
    if not _PRONOUNS.isdisjoint(opening):
        return False
    return len(said) > 1 and _POINTERS.isdisjoint(said)


def capitalised(text: str) -> str:
    """Start text with a capital. A name such as `iOS` or `db.py` keeps its case."""
    first = text.partition(" ")[0].replace("'", "")
    if first.isalpha() and first.islower():
        return text[0].upper() + text[1:]
    return text


def _without_marker(line: str) -> str:
    return _LIST_MARKER.sub("", line)
