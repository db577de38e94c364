"""The names and numbers in a line: what a rewording must not lose, and what lines are grouped by."""

import re

from session_close import words

_QUOTED_CODE = re.compile(r"`([^`]+)`")
_TOKEN = re.compile(r"-{0,2}[^\W_](?:[\w./+#@-]*[\w+#])?")
_SENTENCE_BREAK = re.compile(r"(?:^|[.!?:;—(\"“])[\s*_]*$")
# A sentence may start with these without their being anyone's name.
_COMMON_OPENERS = words.vocabulary(
    """
    add after all always any ask avoid before both call check decided don't each every fix keep make most never new no
    not note old once one only prefer put remove run set some stop store two use used uses using why without write
    """
)


def names(text: str) -> list[str]:
    """List a text's code, paths, identifiers, numbers and proper nouns, in lower case and in order."""
    code = {token for span in _QUOTED_CODE.findall(text) for token in _TOKEN.findall(span)}
    found = []
    for token in _TOKEN.finditer(text):
        word = token[0]
        starts_sentence = _SENTENCE_BREAK.search(text, max(token.start() - 8, 0), token.start()) is not None
        is_proper_noun = word[0].isupper() and not starts_sentence and word != "I"
        if word in code or _looks_like_code(word) or is_proper_noun:
            found.append(word.casefold())
    return list(dict.fromkeys(found))


def missing_names(text: str, other: str) -> list[str]:
    """List the names of `text` that `other` does not have. The first word may be one, whatever its case."""
    wanted = names(text)
    first = words.split(text)[:1]
    if first and first[0] not in _COMMON_OPENERS | words.STOP_WORDS and not any(first[0] in name for name in wanted):
        wanted.append(first[0])
    tokens = {token.casefold() for token in _TOKEN.findall(other)}
    stems = words.terms(other)
    return [name for name in wanted if name not in tokens and not (name.isalpha() and words.stem(name) in stems)]


def _looks_like_code(word: str) -> bool:
    if word.startswith("-") or any(char.isupper() for char in word[1:]):
        return True
    return word not in ("e.g", "i.e", "and/or") and any(char.isdigit() or char in "_./+#@" for char in word)
