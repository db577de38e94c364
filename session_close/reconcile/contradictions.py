"""When two claims cannot both be true, and when one is plainly the other's successor."""

import re
from functools import lru_cache
from typing import NamedTuple

from session_close.reconcile.match import NEGATIONS, sequence, words

_LINKS = "for|as|in|on|with|to|and|because|since|instead|rather"
_NAME = rf"(?:an? |the )?(?P<value>[^\s,;:()]+(?:(?<!\.) (?!(?:{_LINKS})\b)[^\s,;:()]+)?)"
_CHOOSES = re.compile(
    r"\b(?:us(?:es?|ed|ing)|cho(?:se|ose|sen)|picked|(?:go|going|went) with|(?:switch|mov|migrat)\w* to|backed by"
    rf"|(?:stored|kept|runs?|hosted) (?:in|on)|(?:is|are)(?= (?-i:[A-Z`]))) {_NAME}",
    re.IGNORECASE,
)
_LEAVES = re.compile(
    rf"(?:\b(?:instead of|rather than|replac(?:e|es|ed|ing)|drop(?:s|ped|ping)?|no longer(?: uses?)?)|, not"
    rf"|\b(?:switch|mov|migrat|chang)\w*(?: \S+){{0,4}}? from) {_NAME}",
    re.IGNORECASE,
)
_REASON = re.compile(r"\b(?:because|since|so that)\b.*", re.IGNORECASE)
_ADDS = re.compile(r"\b(?:also|too|as well|either|both|in addition|alongside)\b", re.IGNORECASE)
_TURNS = re.compile(
    r"\b(?:actually|instead|switch|scratch that|on second thought|changed? (?:of|in|my)|no[,.])", re.IGNORECASE
)
_DECIDING = words("decided decide let's chosen chose choose use used using switch move migrate")


class _Choice(NamedTuple):
    """ "Use Redis for the queue" gives the value Redis to the topic queue."""

    topic: frozenset[str]
    value: frozenset[str]


@lru_cache(maxsize=4096)
def _choice(claim: str) -> _Choice | None:
    plain = _LEAVES.sub("", _REASON.sub("", claim))
    found = _CHOOSES.search(plain)
    if not found or words(plain) & NEGATIONS:
        return None
    return _Choice(words(plain[: found.start()] + plain[found.end() :]) - _DECIDING, words(found["value"]))


def _figures(text: str) -> frozenset[str]:
    return frozenset(word for word in words(text) if not word.isalpha() and any(map(str.isdigit, word)))


def _denies(claim: str) -> bool:
    """ "Postgres, not Redis" affirms."""
    return bool(words(claim.replace(", not ", " ")) & NEGATIONS)


def opposed(a: str, b: str) -> bool:
    """Whether two claims are alike but for a figure or a negation: "port 8080" and "port 8081"."""
    first, second = _figures(a), _figures(b)
    negated = _denies(a) != _denies(b)
    if not negated and not (first - second and second - first):
        return False
    rest_a, rest_b = words(a) - first - NEGATIONS, words(b) - second - NEGATIONS
    alike = 2 * len(rest_a & rest_b) / (len(rest_a) + len(rest_b) or 1) >= 0.8
    # "PR #12" and "PR #13" are two subjects, not two values.
    return alike and re.findall(r"#\d+", a) == re.findall(r"#\d+", b)


def conflict(a: str, b: str) -> bool:
    """Whether a reviewer should look at both. This is a guess, so it only ever warns or offers."""
    if opposed(a, b) or _leaves(a, a, b) or _leaves(b, b, a):
        return True
    one, other = _choice(a), _choice(b)
    if one and other:
        nested = one.topic <= other.topic or other.topic <= one.topic
        return nested and bool(one.topic and other.topic) and one.value.isdisjoint(other.value)
    only_a, only_b, shared = words(a) - words(b), words(b) - words(a), words(a) & words(b)
    one_word_apart = len(only_a) == len(only_b) == 1 and not _figures(" ".join(only_a))
    return one_word_apart and len(shared) >= 2 and sequence(a)[0] == sequence(b)[0]


def supersedes(new: str, said: str, old: str) -> bool:
    """Whether `new`, which was `said` in these words, makes another choice for the very thing that `old` chose for."""
    if opposed(new, old) or _ADDS.search(said):
        return False
    ours, theirs = _choice(new), _choice(old)
    if ours and theirs and ours.topic and ours.topic == theirs.topic and ours.value.isdisjoint(theirs.value):
        return True
    return _leaves(new, said, old)


def changes_mind(said: str) -> bool:
    return bool(_TURNS.search(said) or _LEAVES.search(said))


def _leaves(new: str, said: str, old: str) -> bool:
    """Whether `said` names the value of `old` as what is given up, and `new` is about the same topic."""
    ours, theirs = _choice(new), _choice(old)
    if not theirs:
        return False
    if theirs.topic:
        same_topic = len(theirs.topic & words(new)) * 2 > len(theirs.topic)
    else:  # a bare "Use Redis"
        same_topic = ours is not None and not ours.topic
    left = same_topic and any(words(found["value"]) & theirs.value for found in _LEAVES.finditer(said))
    return left and not words(_LEAVES.sub("", new)) & theirs.value
