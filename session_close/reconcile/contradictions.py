"""When two claims cannot both be true, and when one is plainly the other's successor."""

import re
from functools import lru_cache
from typing import NamedTuple

from session_close.reconcile import match
from session_close.words import NEGATIONS, sequence, terms

# A value is one word, or two if the second does not open the next phrase.
_LINKS = "for|as|in|on|with|to|and|because|since|instead|rather"
_VALUE = rf"(?:an? |the )?(?P<value>[^\s,;:()]+(?:(?<!\.) (?!(?:{_LINKS})\b)[^\s,;:()]+)?)"
_CHOOSING = (
    r"us(?:es?|ed|ing)|cho(?:se|ose|sen)|picked|backed by",
    r"(?:go|going|went) with",
    r"(?:switch|mov|migrat)\w* to",
    r"(?:stored|kept|runs?|hosted) (?:in|on)",
    r"(?:is|are)(?= (?-i:[A-Z`]))",  # only before a name: "the cache is Redis"
)
_GIVING_UP = (
    r"\b(?:instead of|rather than|replac(?:e|es|ed|ing)|drop(?:s|ped|ping)?|no longer(?: uses?)?)",
    r", not",
    r"\b(?:switch|mov|migrat|chang)\w*(?: \S+){0,4}? from",
)
_CHOSEN = re.compile(rf"\b(?:{'|'.join(_CHOOSING)}) {_VALUE}", re.IGNORECASE)
_GIVEN_UP = re.compile(rf"(?:{'|'.join(_GIVING_UP)}) {_VALUE}", re.IGNORECASE)
_REASON = re.compile(r"\b(?:because|since|so that)\b.*", re.IGNORECASE)
_IN_ADDITION = re.compile(r"\b(?:also|too|as well|either|both|in addition|alongside)\b", re.IGNORECASE)
_SECOND_THOUGHT = re.compile(
    r"\b(?:actually|instead|switch|scratch that|on second thought|changed? (?:of|in|my)|no[,.])",
    re.IGNORECASE,
)
# Many lines of a file open with one of these, so it says nothing about a line's topic.
_STOCK_LABEL = re.compile(
    r"^[*_]*(?:how to apply|how|why|note|tip|example|fix|rule|decision)[*_]*:[*_]*", re.IGNORECASE
)
_CODE_OR_PATH = re.compile(r"`[^`]*`|(?<!\S)[^\s/]*/\S*")
# 8080, v2.1, 30s, sha256 or a commit id, but not the file parser.a4.
_FIGURE = re.compile(r"[a-z]{0,8}\d[\d.]*[a-z]{0,3}|(?=[a-f]*\d)[0-9a-f]{7,40}")
# These numbers name a thing: "PR #12" and "PR #13" are two subjects, not two values.
_NUMBERED_SUBJECT = re.compile(
    r"#\d+|\b(?!SHA|UTF|AES|RSA)[A-Z]{2,}-\d+|(?i:\b(?:phase|step|stage|task|ticket|issue|pr|milestone|sprint) \d+)"
)

_DECIDING = terms("decided decide decision let's chosen chose choose use switch move migrate")
# What one line adds, supports or forbids leaves room for what another does.
_OPEN_ENDED = terms("add create implement write build fix remove support test document update") | NEGATIONS
# The overlap from which the rest of two claims counts as the same.
_SAME_WORDING = 0.8
# One topic is another in more detail if it has at most this many more words.
_MOST_EXTRA_TOPIC_WORDS = 2
_LEAST_SHARED_WORDS = 2


class _Choice(NamedTuple):
    """What a claim chooses. "Use Redis for the queue" gives the value Redis to the topic queue."""

    topic: frozenset[str]
    value: frozenset[str]


def conflict(first: str, second: str) -> bool:
    """Tell whether a reviewer should look at both claims. This is a guess, so it only ever warns or offers."""
    if _are_opposed(first, second):
        return True
    if _gives_up(first, first, second) or _gives_up(second, second, first):
        return True
    first_choice = _choice(first)
    second_choice = _choice(second)
    if first_choice and second_choice:
        return _are_rivals(first_choice, second_choice)
    return _differ_in_last_word(first, second)


def supersedes(new: str, said: str, old: str) -> bool:
    """Tell whether `new`, which was `said` in these words, chooses anew for the very thing that `old` chose for."""
    if _are_opposed(new, old) or _IN_ADDITION.search(said):
        return False
    new_choice = _choice(new)
    old_choice = _choice(old)
    if new_choice and old_choice:
        same_topic = new_choice.topic == old_choice.topic
        if same_topic and _are_rivals(new_choice, old_choice):
            return True
    return _gives_up(new, said, old)


def changes_mind(said: str) -> bool:
    """Tell whether the words take back something earlier."""
    return bool(_SECOND_THOUGHT.search(said) or _GIVEN_UP.search(said))


def _are_opposed(first: str, second: str) -> bool:
    """Tell whether two claims are alike but for a figure or a negation: "port 8080" and "port 8081"."""
    first_figures = _figures(first)
    second_figures = _figures(second)
    figures_differ = bool(first_figures - second_figures and second_figures - first_figures)
    if not figures_differ and _denies(first) == _denies(second):
        return False
    first_rest = terms(first) - first_figures - NEGATIONS
    second_rest = terms(second) - second_figures - NEGATIONS
    if match.overlap(first_rest, second_rest) < _SAME_WORDING:
        return False
    return _NUMBERED_SUBJECT.findall(first) == _NUMBERED_SUBJECT.findall(second)


@lru_cache(maxsize=4096)
def _figures(claim: str) -> frozenset[str]:
    return frozenset(word for word in terms(claim) if _FIGURE.fullmatch(word))


def _denies(claim: str) -> bool:
    # "Postgres, not Redis" affirms.
    said = terms(claim.replace(", not ", " "))
    return not said.isdisjoint(NEGATIONS)


@lru_cache(maxsize=4096)
def _choice(claim: str) -> _Choice | None:
    """Read what a claim chooses, if it chooses anything."""
    bare = _STOCK_LABEL.sub("", claim)
    bare = _REASON.sub("", bare)
    bare = _GIVEN_UP.sub("", bare)
    chosen = _CHOSEN.search(bare)
    if not chosen or terms(bare) & NEGATIONS:
        return None
    rest = bare[: chosen.start()] + bare[chosen.end() :]
    return _Choice(topic=terms(rest) - _DECIDING, value=terms(chosen["value"]))


def _are_rivals(first: _Choice, second: _Choice) -> bool:
    """Tell whether two choices give different values to one topic."""
    broad, narrow = sorted([first.topic, second.topic], key=len)
    if not broad or not broad <= narrow:
        return False
    if len(narrow - broad) > _MOST_EXTRA_TOPIC_WORDS:
        return False
    return first.value.isdisjoint(second.value)


def _gives_up(new: str, said: str, old: str) -> bool:
    """Tell whether `said` names the value of `old` as what is given up, and `new` is about the same topic."""
    old_choice = _choice(old)
    if not old_choice or not _is_about(new, old_choice.topic):
        return False
    still_named = terms(_GIVEN_UP.sub("", new))
    if still_named & old_choice.value:
        return False
    return any(terms(found["value"]) & old_choice.value for found in _GIVEN_UP.finditer(said))


def _is_about(claim: str, topic: frozenset[str]) -> bool:
    if topic:
        return len(topic & terms(claim)) > len(topic) / 2
    # A bare "Use Redis" shares its topic only with another bare choice.
    choice = _choice(claim)
    return choice is not None and not choice.topic


def _differ_in_last_word(first: str, second: str) -> bool:
    """Tell whether two sentences end in different values: "Indent code with tabs" and "Indent code with spaces"."""
    if len(terms(first) ^ terms(second)) != 2:
        return False
    first_words = sequence(first)
    second_words = sequence(second)
    if len(first_words) <= _LEAST_SHARED_WORDS or first_words[:-1] != second_words[:-1]:
        return False
    if first_words[0] in _OPEN_ENDED or _FIGURE.fullmatch(first_words[-1]):
        return False
    # Two entries in a list of files share their folder, and state nothing.
    prose = terms(_CODE_OR_PATH.sub(" ", first))
    return len(prose & terms(second)) >= _LEAST_SHARED_WORDS
