"""The sides of the merge conflicts in a file, read from git's markers."""

from collections.abc import Mapping

from msgspec import Struct

from session_close.base.text import digest
from session_close.markdown import spans
from session_close.markdown.document import Document


class Hunk(Struct, frozen=True):
    """One conflict. Each side is whole lines, exactly as in the file, and so is not redacted."""

    lines: range
    ours: str
    theirs: str
    base: str | None  # only git's diff3 style has it

    @property
    def id(self) -> str:
        return digest(self.ours, self.theirs)


def hunks(document: Document) -> list[Hunk]:
    """List the conflicts whose markers are whole. One that was half resolved by hand is left out."""
    found = []
    for span in document.conflicts:
        parts: dict[str, str] = {}  # the text after each marker
        markers = ""
        for number in span:
            line = document.lines[number]
            if spans.marker(line):
                markers += line[0]
                parts[line[0]] = ""
            elif markers:
                parts[markers[-1]] += line
        if markers in ("<=>", "<|=>"):
            found.append(Hunk(span, parts["<"], parts["="], parts.get("|")))
    return found


def with_texts(document: Document, texts: Mapping[Hunk, str]) -> bytes:
    """Make the file with a text in the place of each of these conflicts."""
    lines = list(document.lines)
    for hunk in sorted(texts, key=lambda hunk: -hunk.lines.start):
        lines[hunk.lines.start : hunk.lines.stop] = [texts[hunk]]
    return document.encode("".join(lines))
