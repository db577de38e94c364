"""The names and numbers in a line: what a rewording must not lose, and what lines are grouped by."""

import re

from session_close import words

_QUOTED_CODE = re.compile(r"`([^`]+)`")
_TOKEN = re.compile(r"-{0,2}[^\W_](?:[\w./+#@-]*[\w+#])?")
_SENTENCE_BREAK = re.compile(r"(?:^|[.!?:;—(\"“])[\s*_]*$")
_LONGEST_BREAK = 8
# A sentence may start with these without their being anyone's name.
_COMMON_OPENERS = words.vocabulary(
    """
    add after all always any ask avoid before both call check decided don't each every fix keep make most never new no
    not note old once one only prefer put remove run set some stop store two use used uses using why without write
    """
)


def names(text: str) -> list[str]:
    """List a text's code, paths, identifiers, numbers and proper nouns, in lower case and in order."""
    in_backticks = set()
    for span in _QUOTED_CODE.findall(text):
        in_backticks.update(_TOKEN.findall(span))

    found = []
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word in in_backticks or _looks_like_code(word) or _is_proper_noun(text, token):
            found.append(word.casefold())
    return list(dict.fromkeys(found))


def missing_names(text: str, other: str) -> list[str]:
    """List the names of `text` that `other` does not have. The first word may be one, whatever its case."""
    wanted = names(text)
    opener = _uncommon_opener(text)
    if opener and not any(opener in name for name in wanted):
        wanted.append(opener)

    tokens = {token.casefold() for token in _TOKEN.findall(other)}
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
