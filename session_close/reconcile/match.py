"""How alike two claims are. Likeness only ever warns or proposes; equality alone (bullet.key) acts silently."""

import re
from functools import lru_cache

_WORD = r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+(?:['.]\w+)*"
# The same for text without those scripts, whose ranges take a hook milliseconds to compile.
_SPACED_WORD = re.compile(r"[^\W_]+(?:['.]\w+)*")
_FILLER_WORDS = """a an the and or but of to in on at by for from with as is are was were be been it its this that these
those we i you our your will would can could should has have had do does did so now also then than there here into over
via per which when while if because since why"""
FILLER = frozenset(_FILLER_WORDS.split())
NEGATIONS = frozenset(["not", "no", "never", "cannot", "without", "avoid", "dont"])
_SWITCHES = ("switch", "mov", "instead", "replac", "rather", "drop", "migrat", "actually", "chang", "longer", "scratch")


def tokens(text: str) -> list[str]:
    text = text.casefold().replace("’", "'").replace("n't", " not")
    return _SPACED_WORD.findall(text) if text.isascii() or max(text) < "\u3040" else re.findall(_WORD, text)


def _stem(word: str) -> str:
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 2 and word.isalpha():
            return word[: -len(suffix)]
    return word


def sequence(text: str) -> list[str]:
    return [word if word in NEGATIONS else _stem(word) for word in tokens(text) if word not in FILLER]


@lru_cache(maxsize=8192)
def words(text: str) -> frozenset[str]:
    """The words that carry a claim's meaning, roughly stemmed."""
    return frozenset(sequence(text))


def likeness(a: str, b: str) -> float:
    first, second = words(a), words(b)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def coverage(part: str, whole: str) -> float:
    """The share of `part`'s words that `whole` has."""
    return len(words(part) & words(whole)) / (len(words(part)) or 1)


def _figures(text: str) -> set[str]:
    return {word for word in words(text) if any(char.isdigit() for char in word)}


def opposed(a: str, b: str) -> bool:
    """Whether two claims are alike but for a figure or a negation: "port 8080" and "port 8081"."""
    first, second = _figures(a), _figures(b)
    negated = bool(words(a) & NEGATIONS) != bool(words(b) & NEGATIONS)
    if not negated and not (first - second and second - first):
        return False
    rest_a, rest_b = words(a) - first - NEGATIONS, words(b) - second - NEGATIONS
    return 2 * len(rest_a & rest_b) / (len(rest_a) + len(rest_b) or 1) >= 0.8


def rivals(a: str, b: str) -> bool:
    """Whether two claims give one subject two values: "The queue uses Redis" and "The queue uses Postgres"."""
    only_a, only_b, shared = words(a) - words(b), words(b) - words(a), words(a) & words(b)
    if not (len(shared) >= 2 and 0 < len(only_a) <= len(shared) // 2 and 0 < len(only_b) <= len(shared)):
        return False
    return sequence(a)[0] == sequence(b)[0] and not _figures(" ".join(only_a))


def conflict(a: str, b: str) -> bool:
    return opposed(a, b) or rivals(a, b)


def supersedes(new: str, said: str, old: str) -> bool:
    """Whether `new` is a rival of `old` and was `said` as a change of mind."""
    if opposed(new, old):
        return False
    turned_from = re.split(r"(?i)\b(?: instead of| rather than|, not|,? replacing| replaces)\b", new, maxsplit=1)
    if len(turned_from) == 2 and rivals(turned_from[0], old):
        return bool(words(turned_from[1]) & (words(old) - words(turned_from[0])))
    return rivals(new, old) and any(word.startswith(_SWITCHES) for word in tokens(said))
