"""PEM blocks, however they were cut, escaped or quoted."""

import re
from collections.abc import Iterator

from session_close.redact.scan import Span, regex

# Repeated groups are atomic rather than possessive, which Python gets wrong before 3.11.5.
_EDGE = r"(?:-{3,5} ?)?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?(?: ?-{3,5})?"
# Between a key's lines: real or escaped line ends, and what a diff, a listing or a string literal puts around them.
_GAP = r"""(?>(?:\\{1,4}[nr]|[nr]\\(?![nr])|[\s"'`>#*|,:→\\-]|(?:\d{1,6}|\+)(?![\w+/=])){0,60})"""
_FULL_LINE = r"(?:[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80})"
# A short line counts only where the key ends or was cut, because elsewhere it is a word of the next sentence.
_SHORT_LINE = rf"(?:{_GAP}[\w+/=]{{1,15}}+(?={_GAP}(?:END |\Z|…|\.\.\.|=\w{{4}}\b)))"
_BODY = rf"{_SHORT_LINE}?(?>(?:{_GAP}{_FULL_LINE})*){_SHORT_LINE}{{0,2}}"
_FOOTER = rf"{_GAP}(?=END){_EDGE}"
_REVERSED_BODY = rf"(?:{_GAP}[\w+/=]{{1,15}}+(?![\w+/=])){{0,2}}?(?>(?:{_GAP}[\w+/=]{{16,}}+)+)(?:\s[\w+/]+\Z)?"


def find(text: str) -> Iterator[Span]:
    """Find key material after a BEGIN line or before an END line: the other one may have been cut off."""
    done = 0
    for edge in regex(_EDGE).finditer(text):
        if edge.start(1) < done:
            continue
        if edge[1] == "BEGIN":
            key = _key_after(text, edge)
        else:
            key = _key_before(text, edge, done)
        done = edge.end()
        if key:
            yield key
            done = key[1]


def _key_after(text: str, header: re.Match[str]) -> Span | None:
    body = regex(_BODY).match(text, header.end())
    assert body, "every part of the pattern is optional"
    footer = regex(_FOOTER).match(text, body.end())
    # Without a footer it takes more to tell a key from a sentence about keys.
    material = r"[\w+/]{8}" if footer else r"[\w+/]{16}"
    if not regex(material).search(body[0]):
        return None
    last_part = footer or body
    return header.start(), last_part.end()


def _key_before(text: str, footer: re.Match[str], earliest: int) -> Span | None:
    backwards = text[earliest : footer.start()][::-1]
    body = regex(_REVERSED_BODY).match(backwards)
    if not body:
        return None
    start = footer.start() - body.end()
    if text[start - 1 : start + 1] == "\\n":
        start += 1  # that "n" belongs to the escape
    return start, footer.end()
