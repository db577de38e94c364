"""Matching up the lines of two versions of a file."""

from difflib import SequenceMatcher

from session_close.memory import sections
from session_close.memory.document import Document

_MOST_LINES_MATCHED_EXACTLY = 1000  # beyond that, the matcher may pass over lines that are very common


class Version:
    """A file's lines without the blank ones, which are too alike to match up. A *position* counts these lines."""

    def __init__(self, path: str, data: bytes | None) -> None:
        document = Document(path, data, {})
        self.document = document
        self.numbers = [number for number in range(len(document.lines)) if not document.is_blank(number)]
        self.text = [document.text_at(number) for number in self.numbers]

        self._heading_lines: set[int] = set()
        heading_keys = {}
        for heading in document.titles:
            self._heading_lines.update(range(heading.start, heading.end))
            # A heading is the same heading under any date. No line of text starts with a line end.
            heading_keys[heading.start] = f"\n{heading.level} {sections.name_key(heading.title)}"
        self.keys = []
        for number, text in zip(self.numbers, self.text, strict=True):
            self.keys.append(heading_keys.get(number, text))

    def is_content(self, position: int) -> bool:
        """Whether a line is neither frontmatter nor a heading."""
        number = self.numbers[position]
        return number >= self.document.body and number not in self._heading_lines

    def indent(self, position: int) -> int:
        line = self.text[position]
        return len(line) - len(line.lstrip())


def matches(one: list[str], other: list[str]) -> dict[int, int]:
    """Map positions in `one` to those of the same keys in `other`, in order."""
    # The matcher is not linear, so it gets only the middle.
    head = common_start(one, other)
    tail = common_start(one[head:][::-1], other[head:][::-1])
    one_middle = one[head : len(one) - tail]
    other_middle = other[head : len(other) - tail]
    is_long = len(other_middle) > _MOST_LINES_MATCHED_EXACTLY
    matcher = SequenceMatcher(None, one_middle, other_middle, autojunk=is_long)

    runs = [(0, 0, head)]
    for match in matcher.get_matching_blocks():
        runs.append((head + match.a, head + match.b, match.size))
    runs.append((len(one) - tail, len(other) - tail, tail))

    positions = {}
    for start, other_start, size in runs:
        for offset in range(size):
            positions[start + offset] = other_start + offset
    return positions


def common_start(one: list[str], other: list[str]) -> int:
    """Count the keys that two lists start with alike."""
    length = 0
    for key, other_key in zip(one, other, strict=False):
        if key != other_key:
            break
        length += 1
    return length
