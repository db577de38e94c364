"""How alike two claims are, the names and numbers in them, and when they conflict.

All of it is a guess, and only ever warns or offers. Equality alone (`bullet.key`) acts unasked.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from session_close.base import words
from session_close.base.text import one_line
from session_close.base.words import NEGATIONS, terms

QUOTED_CODE = re.compile(r"`([^`]+)`")
_TOKEN = r"-{0,2}[^\W_](?:[\w./+#@-]*[\w+#])?"
_SENTENCE_BREAK = re.compile(r"(?:^|[.!?:;—(\"“])[\s*_]*$")
_LONGEST_BREAK = 8
# A sentence may start with these without their being anyone's name.
_COMMON_OPENERS = words.vocabulary(
    """
    add after all always any ask avoid before both call check decided don't each every fix keep make most never new no
    not note old once one only prefer put remove run set some stop store two use used uses using why without write
    """
)


# 8080, v2.1, 30s, sha256 or a commit id, but not the file parser.a4.
_FIGURE = r"[a-z]{0,8}\d[\d.]*[a-z]{0,3}|(?=[a-f]*\d)[0-9a-f]{7,40}"
# These numbers name a thing: "PR #12" and "PR #13" are two subjects, not two values.
_NUMBERED_SUBJECT = (
    r"#\d+|\b(?!SHA|UTF|AES|RSA)[A-Z]{2,}-\d+|(?i:\b(?:phase|step|stage|task|ticket|issue|pr|milestone|sprint) \d+)"
)
# The overlap from which the rest of two claims counts as the same.
_SAME_WORDING = 0.8


_PLAIN = str.maketrans({"*": None, "_": None, "`": None, "’": "'", "‘": "'", "“": '"', "”": '"', "—": "-", "–": "-"})
_MOST_SUBJECTS = 6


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


def plain_quote(quote: str) -> str:
    """Make a quote plain, without the marks that whoever quoted it put at its ends."""
    return plain(quote).strip(" .…\"'")


def names(text: str) -> list[str]:
    """List a text's code, paths, identifiers, numbers and proper nouns, in lower case and in order."""
    in_backticks = set()
    for span in QUOTED_CODE.findall(text):
        in_backticks.update(re.findall(_TOKEN, span))

    found = []
    for token in re.finditer(_TOKEN, text):
        word = token[0]
        if word in in_backticks or _looks_like_code(word) or _is_proper_noun(text, token):
            found.append(word.casefold())
    return list(dict.fromkeys(found))


def subjects(texts: Sequence[str]) -> str:
    """Name what some lines are about: the names that most of them start with, and else their first words."""
    firsts = [re.search(rf"(?i)\.?{re.escape(name)}", text) for text in texts for name in names(text)[:1]]
    as_written = [found[0] for found in firsts if found]
    counted = Counter(name for name in as_written if name.lstrip(".")[0].isalpha() and len(name) <= 40)
    listed = [name for name, _ in counted.most_common(_MOST_SUBJECTS)]
    return ", ".join(listed) or "; ".join(" ".join(text.split()[:4]).rstrip(",;:") for text in texts[:3])


def missing_names(text: str, other: str) -> list[str]:
    """List the names of `text` that `other` does not have. The first word may be one, whatever its case."""
    wanted = names(text)
    opener = _uncommon_opener(text)
    if opener and not any(opener in name for name in wanted):
        wanted.append(opener)

    tokens = {token.casefold() for token in re.findall(_TOKEN, other)}
    stems = words.terms(other)
    missing = []
    for name in wanted:
        has_another_form = name.isalpha() and words.stem(name) in stems
        if name not in tokens and not has_another_form:
            missing.append(name)
    return missing


def _uncommon_opener(text: str) -> str:
    """Return a text's first word, unless it is one that any sentence could start with."""
    all_words = words.split(text)
    if not all_words:
        return ""
    first = all_words[0]
    if first in _COMMON_OPENERS or first in words.STOP_WORDS:
        return ""
    return first


def _is_proper_noun(text: str, token: re.Match[str]) -> bool:
    word = token[0]
    if word == "I" or not word[0].isupper():
        return False
    look_from = max(token.start() - _LONGEST_BREAK, 0)
    return not _SENTENCE_BREAK.search(text, look_from, token.start())


def _looks_like_code(word: str) -> bool:
    if word.startswith("-") or any(char.isupper() for char in word[1:]):
        return True
    if word in ("e.g", "i.e", "and/or"):
        return False
    return any(char.isdigit() or char in "_./+#@" for char in word)


def conflict(first: str, second: str) -> bool:
    """Tell whether two claims are like "port 8080" and "port 8081". It is a guess, so it only ever warns or offers."""
    first_figures = _figures(first)
    second_figures = _figures(second)
    figures_differ = bool(first_figures - second_figures and second_figures - first_figures)
    if not figures_differ and _denies(first) == _denies(second):
        return False
    first_rest = terms(first) - first_figures - NEGATIONS
    second_rest = terms(second) - second_figures - NEGATIONS
    if overlap(first_rest, second_rest) < _SAME_WORDING:
        return False
    return re.findall(_NUMBERED_SUBJECT, first) == re.findall(_NUMBERED_SUBJECT, second)


@lru_cache(maxsize=4096)
def _figures(claim: str) -> frozenset[str]:
    return frozenset(word for word in terms(claim) if re.fullmatch(_FIGURE, word))


def _denies(claim: str) -> bool:
    # "Postgres, not Redis" affirms.
    said = terms(claim.replace(", not ", " "))
    return not said.isdisjoint(NEGATIONS)


def plain(text: str) -> str:
    """Remove the differences that a quote may have: terminal escapes, spacing, emphasis, case and quotation marks."""
    unmarked = one_line(text).translate(_PLAIN).replace("~~", "")
    return " ".join(unmarked.lower().split())
