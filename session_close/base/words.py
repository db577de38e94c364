"""The one tokeniser, stemmer and list of stop words. Matching, the offline rules and search all read text with them."""

import re
from functools import cache, lru_cache

try:
    from Stemmer import Stemmer
except ImportError:  # Snowball's C build has no wheels for the latest Pythons
    from snowballstemmer import stemmer as Stemmer

# Scripts without spaces between words, and Hangul, whose particles join them. Each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_MAYBE_UNSPACED = "[^\x00-\u0dff\u2000-\u303f]"  # slow to compile, so left until a text is not ASCII
_SPACED_WORD = re.compile(r"[^\W_]+(?:['’.][^\W_]+)*")
_CONTRACTIONS = ("'s", "'d", "'m", "'ll", "'re", "'ve")


def vocabulary(listed: str) -> frozenset[str]:
    """Make a set of the words in a string that lists them between spaces."""
    return frozenset(listed.split())


STOP_WORDS = vocabulary(
    """
    a an the this that these those and or but so if because since while when then than
    of to in on at by for from with as into over via per about
    am is are was were be been being has have had having do does did doing will would shall can could should
    i me my we us our ours you your yours he him his she her hers it its they them their theirs
    myself ourselves yourself himself herself itself themselves
    what which who whom whose where why how here there now also just very too such
    """
)
# These say nothing of a text's subject either, so search ignores them. But one can be all that tells two claims apart.
QUALIFIERS = vocabulary(
    """
    no nor not only all any both each other same own some many much more most may might must again once further
    before after during until above below under between through against up off out
    """
)
NEGATIONS = vocabulary("not no never cannot without avoid dont")


def pattern(text: str) -> re.Pattern[str]:
    """Return the expression that finds the words of `text`, for a caller that needs their case or position."""
    if text.isascii() or not re.search(_MAYBE_UNSPACED, text):
        return _SPACED_WORD
    return _word_of_any_script()


@cache
def _word_of_any_script() -> re.Pattern[str]:
    # These ranges take milliseconds to compile, which a command should spend only on text that needs them.
    letters = rf"[^\W_{_UNSPACED}]+"
    return re.compile(rf"[{_UNSPACED}]|{letters}(?:['’.]{letters})*")


def split(text: str) -> list[str]:
    """Split text into lower-case words.

    `don't`, `1.2.3` and `auth.py` stay whole. Paths, `snake_case` and `kebab-case` fall into their parts.
    """
    lowered = text.casefold().replace("’", "'")
    return pattern(lowered).findall(lowered)


def is_unspaced(word: str) -> bool:
    """Tell whether a word is one character of a script that puts no spaces between words."""
    if len(word) != 1 or word.isascii():
        return False
    return re.match(f"[{_UNSPACED}]", word) is not None


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """Reduce a lower-case word to its Snowball stem. A stem need not be part of its word: `policy` gives `polici`."""
    if not word.isalpha():
        return word
    # A stemmer is cheap to make, and threads may not share one.
    return str(Stemmer("english").stemWord(word))


def without_contraction(word: str) -> str:
    """Reduce a lower-case contraction to the part that has meaning: `we'll` to `we`, and `isn't` to `not`."""
    if word.endswith("n't"):
        return "not"
    if word.endswith(_CONTRACTIONS):
        return word.rpartition("'")[0]
    return word


def sequence(text: str) -> list[str]:
    """List the stems of the words that carry a text's meaning, in order. Negations are among them."""
    return [stem(word) for word in map(without_contraction, split(text)) if word not in STOP_WORDS]


@lru_cache(maxsize=8192)
def terms(text: str) -> frozenset[str]:
    """Return what a text is about: its `sequence`, as a set."""
    return frozenset(sequence(text))
