"""Cheap word matching. Sets and str methods, because a hook has no time to compile large patterns."""

from functools import lru_cache

_LONGEST_CUE = 6  # words
_PUNCTUATION = b'!"$%&()*+,./:;<=>?@[\\]^`{|}~_-'
# Translating bytes is many times faster than translating text that is not all ASCII.
_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words(text: str) -> list[str]:
    """Lower-case words. Contractions stay whole; identifiers and paths fall into their parts."""
    if not text.isascii():
        text = text.replace("’", "'")
        for mark in "—–“”…→":
            text = text.replace(mark, " ")
    return text.lower().encode("utf-8", "replace").translate(_SPACES).decode("utf-8").split()


_COMMON = vocabulary(
    "a an the and or but if so of to in on at by for from with without into as is are was were be been being has have "
    "had do does did it its this that these those there then than when while which who what not no now also only just "
    "can will would should could may we i you our your their they all any each both more instead rather because use "
    "uses used using add adds added via per still new get gets got make makes made"
)


def terms(text: str) -> frozenset[str]:
    """What a text is about: its uncommon words, roughly stemmed."""
    return frozenset(_stem(word) for word in words(text) if word not in _COMMON)


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    if len(word) > 4 and word.isalpha():
        return word.removesuffix("ing").removesuffix("ed").removesuffix("s").removesuffix("e")[:7]
    return word.removesuffix("s") if len(word) == 4 else word


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that the larger one holds."""
    return len(one & other) / max(1, min(len(one), len(other)))


@lru_cache(maxsize=4096)
def _bare(word: str) -> str:
    return word.lower().replace("’", "'").strip(",.:;!—–-")


class Cues:
    """Comma-separated words and phrases to look for in a list of words."""

    def __init__(self, listed: str) -> None:
        cues = listed.split(",")
        self._words = {cue for cue in cues if " " not in cue}
        self._phrases: dict[str, list[str]] = {}
        for cue in cues:
            if " " in cue:
                self._phrases.setdefault(cue.partition(" ")[0], []).append(f" {cue} ")
        self._openings = set(self._phrases)

    def keywords(self) -> set[str]:
        """The most telling word of each cue. Text with none of them holds no cue."""
        phrases = (phrase.split() for group in self._phrases.values() for phrase in group)
        return self._words | {max(phrase, key=lambda word: (word not in _COMMON, len(word))) for phrase in phrases}

    def within(self, said: list[str]) -> bool:
        if not self._words.isdisjoint(said):
            return True
        if self._openings.isdisjoint(said):
            return False
        line = f" {' '.join(said)} "
        for word in self._openings.intersection(said):
            for phrase in self._phrases[word]:
                if phrase in line:
                    return True
        return False

    def at(self, said: list[str], index: int = 0) -> int:
        """The length of the longest cue that starts at `index`, or 0."""
        first = said[index] if index < len(said) else ""
        if first not in self._phrases:
            return int(first in self._words)
        line = f" {' '.join(said[index : index + _LONGEST_CUE])} "
        lengths = [phrase.count(" ") - 1 for phrase in self._phrases[first] if line.startswith(phrase)]
        return max(lengths, default=int(first in self._words))

    def strip(self, text: str) -> str:
        """`text` without the cues that it opens with."""
        first = _bare(text.partition(" ")[0])
        if first not in self._words and first not in self._phrases:
            return text
        parts = text.split(maxsplit=2 * _LONGEST_CUE)
        said = [_bare(part) for part in parts]
        start = 0
        while start < len(said) and (length := self.at(said, start) or int(start > 0 and not said[start])):
            start += length
        return " ".join(parts[start:]) if start else text
