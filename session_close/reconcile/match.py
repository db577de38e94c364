"""How alike two claims are. Likeness only ever warns or proposes; equality alone (bullet.key) acts silently."""

from session_close.words import terms


def likeness(first: str, second: str) -> float:
    """Measure how much of their wording two texts share, from 0 to 1."""
    return overlap(terms(first), terms(second))


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """Measure how much two sets of words share, from 0 to 1. This is Dice's coefficient."""
    if not first or not second:
        return 0.0
    return 2 * len(first & second) / (len(first) + len(second))


def coverage(part: str, whole: str) -> float:
    """Return the share of `part`'s words that `whole` has."""
    wanted = terms(part)
    if not wanted:
        return 0.0
    return len(wanted & terms(whole)) / len(wanted)
