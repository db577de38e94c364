"""Matching up the lines of two versions of a file."""

from difflib import SequenceMatcher

_MOST_LINES_MATCHED_EXACTLY = 1000  # beyond that, the matcher may pass over lines that are very common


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
