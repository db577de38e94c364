"""Telling which language our own words in a file should have."""

import re
from collections import Counter
from collections.abc import Sequence

from session_close.memory import sections
from session_close.memory.languages import ENGLISH, LANGUAGES, Language

_LINES_READ = 200
_FEWEST_COMMON_WORDS = 2
# Code, addresses and quotations say nothing of the language around them.
_NOT_PROSE = re.compile(r'`[^`]*`|https?://\S+|"[^"]*"|“[^”]*”')


def language_of(role_headings: Sequence[str], texts: Sequence[str]) -> Language:
    """Choose the language of the headings that have a role. Where they leave it open, the other texts decide."""
    known = [sections.count_known(role_headings, language) for language in LANGUAGES]
    candidates = [language for language, count in zip(LANGUAGES, known, strict=True) if count == max(known)]
    if len(candidates) == 1:
        return candidates[0]

    votes: Counter[str] = Counter()
    for text in texts[:_LINES_READ]:
        for language in _languages_of_line(text):
            votes[language.name] += 1
    # English is listed first, so it wins a tie.
    return max(candidates, key=lambda language: votes[language.name])


def _languages_of_line(text: str) -> list[Language]:
    """Return the languages that fit a line best; none if it gives too little away."""
    prose = _NOT_PROSE.sub(" ", text)
    words = set(re.findall(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)", prose.lower()))
    hits = [len(words.intersection(language.common_words.split())) for language in LANGUAGES]
    english_hits = hits[LANGUAGES.index(ENGLISH)]
    if not english_hits:
        for language in LANGUAGES:
            if language.script and re.search(language.script, prose):
                return [language]
    if max(hits) >= _FEWEST_COMMON_WORDS:
        return [language for language, count in zip(LANGUAGES, hits, strict=True) if count == max(hits)]
    return [ENGLISH] if english_hits else []
