"""Cheap word matching. Sets and str methods, because a hook has no time to compile large patterns."""

_SPACES = str.maketrans(dict.fromkeys('!"$%&()*+,./:;<=>?@[\\]^`{|}~_-—–“”…→', " ") | {"’": "'"})


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words(text: str) -> list[str]:
    """Lower-case words. Contractions stay whole; identifiers and paths fall into their parts."""
    return text.lower().translate(_SPACES).split()


_COMMON = vocabulary(
    "a an the and or but if so of to in on at by for from with without into as is are was were be been being has have "
    "had do does did it its this that these those there then than when while which who what not no now also only just "
    "can will would should could may we i you our your their they all any each both more instead rather because use "
    "uses used using add adds added via per still new get gets got make makes made"
)


def terms(text: str) -> frozenset[str]:
    """What a text is about: its uncommon words, roughly stemmed."""
    return frozenset(_stem(word) for word in words(text) if word not in _COMMON)


def _stem(word: str) -> str:
    if len(word) > 4 and word.isalpha():
        return word.removesuffix("ing").removesuffix("ed").removesuffix("s").removesuffix("e")[:7]
    return word.removesuffix("s") if len(word) == 4 else word


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that the larger one holds."""
    return len(one & other) / max(1, min(len(one), len(other)))


class Cues:
    """Comma-separated words and phrases to look for in a list of words."""

    def __init__(self, listed: str) -> None:
        self._by_first: dict[str, list[list[str]]] = {}
        for phrase in map(str.split, listed.split(",")):
            self._by_first.setdefault(phrase[0], []).append(phrase)

    def within(self, said: list[str]) -> bool:
        if self._by_first.keys().isdisjoint(said):
            return False
        return any(self.at(said, index) for index, word in enumerate(said) if word in self._by_first)

    def at(self, said: list[str], index: int = 0) -> int:
        """The length of the longest cue that starts at `index`, or 0."""
        phrases = self._by_first.get(said[index], ()) if index < len(said) else ()
        return max((len(phrase) for phrase in phrases if said[index : index + len(phrase)] == phrase), default=0)

    def strip(self, text: str) -> str:
        """`text` without the cues that it opens with."""
        parts = text.split()
        said = [part.lower().replace("’", "'").strip(",.:;!—–-") for part in parts]
        start = 0
        while start < len(said) and (length := self.at(said, start) or int(start > 0 and not said[start])):
            start += length
        return " ".join(parts[start:])
