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


def tokens(text: str) -> list[str]:
    text = text.casefold().replace("’", "'").replace("n't", " not")
    return _SPACED_WORD.findall(text) if text.isascii() or max(text) < "\u3040" else re.findall(_WORD, text)


def _stem(word: str) -> str:
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 2 and word.isalpha():
            stem = word[: -len(suffix)]
            return stem[:-1] if suffix in ("ing", "ed") and stem[-2:] in ("pp", "tt", "gg", "nn") else stem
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
