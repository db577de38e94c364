"""Which heading plays which role, which one only records a moment, and which language a file's headings are in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from session_close.markdown import dates
from session_close.markdown.dates import undated
from session_close.markdown.languages import ENGLISH, LANGUAGES, ROLES, Language, in_any_language
from session_close.model.proposal import Strategy

Headings = Mapping[str, list[str]]  # the user's own names, by role

NAMES = list(ROLES)  # in the order of a new file

_NUMBERING = r"^\W*(?:(?:\d+(?:\.\d+)*|[IVX]+(?=[.)]))\W*\s|\d+[.)](?=\D))"
_EMOJI = r"(?<!\w):[a-z_]+:(?!\w)|ℹ"  # Unicode counts that one as a letter
_CHINESE_NUMBERING = r"^[一二三四五六七八九十]+ "
_SECOND_PART = in_any_language("second_part", r"[&/(（|]| [+—–-] |{}")
_OUTDATED = in_any_language("outdated")
_NOT_YET = in_any_language("not_yet")
_FINISHED = in_any_language("finished")
_LOG = in_any_language("log")
_KEPT_UP = in_any_language("kept_up")
_NUMBERED = in_any_language("numbered", r"{}|^\W*v?\d+\.\d+\.\d+|^\W*v\d|\b[A-Z]{2,}-\d+")

_LINES_READ = 200
_FEWEST_COMMON_WORDS = 2
# Code, addresses and quotations say nothing of the language around them.
_NOT_PROSE = r'`[^`]*`|https?://\S+|"[^"]*"|“[^”]*”'


def _words(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.findall(r"[^\W_]+", plain))


# Not by name_key, whose search for a date would slow every start.
_ROLES_BY_LANGUAGE = {
    language.name: {_words(name): role for role, names in language.headings.items() for name in names}
    for language in LANGUAGES
}


@lru_cache(maxsize=4096)
def name_key(title: str) -> str:
    """Reduce a heading to its words: no case, emoji, emphasis, numbering or trailing date."""
    name = re.sub(_EMOJI, "", undated(title))
    name = re.sub(_NUMBERING, "", name)
    return _words(name) or title


def role_of(title: str, extra: Headings) -> str:
    """Return the role of a heading; empty if it has none."""
    return _configured_role(title, extra) or _usual_role(title)


def is_plain(title: str, extra: Headings) -> bool:
    """Whether a heading names its role beyond doubt: "Gotchas" or the user's own name, but not "Troubleshooting"."""
    role = _usual_role(title)
    return bool(_configured_role(title, extra) or (role and name_key(title) in ROLES[role].plain_names))


def new_title(role: str, extra: Headings, language: Language = ENGLISH) -> str:
    names = extra.get(role) or language.headings.get(role) or ENGLISH.headings[role]
    return names[0]


def strategy(role: str) -> Strategy:
    return ROLES[role].strategy if role else "PRESERVE"


def _configured_role(title: str, extra: Headings) -> str:
    key = name_key(title)
    for role, names in extra.items():
        if key in map(name_key, names):
            return role
    return ""


@lru_cache(maxsize=4096)
def _usual_role(title: str) -> str:
    """Look a heading up as a whole, and then by its first part."""
    role = _role_of_key(name_key(title))
    if role:
        return role
    name = undated(title)
    first = _first_part(name)
    role = _role_of_key(name_key(first))
    remark = name.removeprefix(first).lower()
    if _OUTDATED.search(remark):
        return ""
    contrary = _FINISHED if role == "backlog" else _NOT_YET
    if contrary.search(remark):
        return ""
    return role


def _first_part(title: str) -> str:
    return _SECOND_PART.split(title, maxsplit=1)[0]


def _role_of_key(key: str) -> str:
    """Look up a name, which may follow words that only qualify it."""
    words = re.sub(_CHINESE_NUMBERING, "", key).split()
    for position in range(len(words)):
        name = " ".join(words[position:])
        for roles in _ROLES_BY_LANGUAGE.values():
            role = roles.get(name)
            if role and ROLES[role].qualifiers.issuperset(words[:position]):
                return role
    return ""


def language_of(role_headings: Sequence[str], texts: Sequence[str]) -> Language:
    """Choose the language of the headings that have a role. Where they leave it open, the other texts decide."""
    keys = [name_key(_first_part(title)) for title in role_headings]
    known = [sum(key in roles for key in keys) for roles in _ROLES_BY_LANGUAGE.values()]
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
    prose = re.sub(_NOT_PROSE, " ", text)
    words = set(re.findall(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)", prose.lower()))
    hits = [len(words & language.common_words) for language in LANGUAGES]
    english_hits = hits[LANGUAGES.index(ENGLISH)]
    if not english_hits:
        for language in LANGUAGES:
            if language.script and re.search(language.script, prose):
                return [language]
    if max(hits) >= _FEWEST_COMMON_WORDS:
        return [language for language, count in zip(LANGUAGES, hits, strict=True) if count == max(hits)]
    return [ENGLISH] if english_hits else []


def is_log(title: str) -> bool:
    """Whether a heading names a log, such as "Changelog" or "Session history"."""
    return bool(_LOG.fullmatch(name_key(title)))


def is_dated(title: str) -> bool:
    """Whether a heading is an entry for one day or month, such as "Done in January 2025"."""
    return dates.holds_date(title) and not _KEPT_UP.search(title)


def is_numbered(title: str) -> bool:
    """Whether a heading is one of a series, such as "Sprint 4", "v1.2" or "SHOP-12"."""
    return bool(_NUMBERED.search(title))
