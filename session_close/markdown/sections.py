"""Which heading plays which role, which one only records a moment, and which language a file's headings are in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from session_close.markdown import dates
from session_close.markdown.dates import undated
from session_close.markdown.languages import ENGLISH, LANGUAGES, QUALIFIERS, Language
from session_close.model.proposal import Strategy

Headings = Mapping[str, list[str]]  # the user's own names, by role

# The English names of each role, in the order of a new file.
NAMES = {role: ENGLISH.names(role) for role in ENGLISH.headings}

# These names also decide whether a label line starts a section, and so which ids the items below it get.
# Stored proposals hold those ids, so this table stays as it is. New names go in languages.py.
_BASIC_NAMES = {
    "features": ("what it does", "features", "capabilities"),
    "stack": ("stack", "tech stack"),
    "status": ("status", "current status", "current state", "current focus"),
    "backlog": ("backlog", "todo", "todos", "to do", "to do list", "todo list", "next steps", "roadmap"),
    "decisions": ("decisions", "key decisions"),
    "gotchas": ("gotchas", "known issues"),
}

_NUMBERING = re.compile(r"^\W*(?:(?:\d+(?:\.\d+)*|[IVX]+(?=[.)]))\W*\s|\d+[.)](?=\D))")
_EMOJI = re.compile(r"(?<!\w):[a-z_]+:(?!\w)|ℹ")  # Unicode counts that one as a letter
_CHINESE_NUMBERING = re.compile(r"^[一二三四五六七八九十]+ ")
# What parts a name from a second name or a remark: "Decisions & trade-offs", "下一步 (Next Steps)", "Done so far".
_SECOND_PART = re.compile(r"[&/(（|]| (?:and|und|et|y|e|и|[+—–-]) |[与和及與]|(?i: (?:so far|to date)\b)")
# A remark with one of these says that the section does not hold what is true now: "Features (planned)".
_NOT_CURRENT = re.compile(
    r"\b(?:old|older|previous|past|history|historical|archived?|superseded|obsolete|deprecated|rejected|"
    r"resolved|fixed|template|examples?|v?\d[\d.]*)\b|旧|历史|归档|已解决"
)
_NOT_YET = re.compile(r"\b(?:planned|future|proposed|pending|needed|ideas|roadmap|todo|not)\b|计划|待")
_FINISHED = re.compile(r"\b(?:done|completed?|shipped)\b|已完成")


_LINES_READ = 200
_FEWEST_COMMON_WORDS = 2
# Code, addresses and quotations say nothing of the language around them.
_NOT_PROSE = re.compile(r'`[^`]*`|https?://\S+|"[^"]*"|“[^”]*”')


_LOG = re.compile(
    r"(?:\w+ )?(?:change ?log|history|archived?|journal|diary|release notes)|(?:session|work|progress|dev|daily) ?logs?"
    r"|log|(?:previous|past|earlier|recent) (?:sessions?|changes|work)|sessions"
    r"|更新日志|变更日志|开发日志|历史|历史记录|归档|変更履歴|履歴|변경 이력"
    r"|verlauf|historique|historial|histórico|история"
)
# A date after these says how fresh a section is, not when it happened.
_KEPT_UP = re.compile(r"\b(?:as of|updated|stand)\b|更新|截至", re.IGNORECASE)
_NUMBERED = re.compile(
    r"\b(?i:session|sprint|week|day|phase|milestone|iteration|round|release|version|ticket|issue|task|pr) ?#?\d"
    r"|^\W*v?\d+\.\d+\.\d+|^\W*v\d|\b[A-Z]{2,}-\d+"
)


@lru_cache(maxsize=4096)
def name_key(title: str) -> str:
    """Reduce a heading to its words: no case, emoji, emphasis, numbering or trailing date."""
    name = _EMOJI.sub("", undated(title))
    name = _NUMBERING.sub("", name)
    return _words(name) or title


def role_of(title: str, extra: Headings) -> str:
    """Return the role of a heading; empty if it has none."""
    return _configured_role(title, extra) or _usual_role(title)


def basic_role_of(title: str, extra: Headings) -> str:
    """Return the role of a heading by the user's own names and the basic ones alone."""
    for role, keys in _BASIC_NAMES.items():
        if name_key(title) in keys:
            return _configured_role(title, extra) or role
    return _configured_role(title, extra)


def new_title(role: str, extra: Headings, language: Language = ENGLISH) -> str:
    names = extra.get(role) or language.names(role)
    return names[0]


def count_known(titles: Sequence[str], language: Language) -> int:
    """Count the headings that are usual ones in a language."""
    roles = _roles_by_key(language.name)
    return sum(name_key(_first_part(title)) in roles for title in titles)


def strategy(role: str) -> Strategy:
    if role == "status":
        return "REPLACE"
    if role in ("", "stack"):
        return "PRESERVE"
    return "MERGE-LIST"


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
    if _NOT_CURRENT.search(remark):
        return ""
    contrary = _FINISHED if role == "backlog" else _NOT_YET
    if contrary.search(remark):
        return ""
    return role


def _first_part(title: str) -> str:
    return _SECOND_PART.split(title, maxsplit=1)[0]


def _role_of_key(key: str) -> str:
    """Look up a name, which may follow words that only qualify it."""
    words = _CHINESE_NUMBERING.sub("", key).split()
    for position in range(len(words)):
        name = " ".join(words[position:])
        for language in LANGUAGES:
            role = _roles_by_key(language.name).get(name)
            if role and set(words[:position]) <= set(QUALIFIERS[role].split()):
                return role
    return ""


@cache
def _roles_by_key(language_name: str) -> dict[str, str]:
    language = next(language for language in LANGUAGES if language.name == language_name)
    roles = {}
    for role in language.headings:
        for name in language.names(role):
            # Not name_key, whose search for a date would slow every start.
            roles[_words(name)] = role
    return roles


def _words(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.findall(r"[^\W_]+", plain))


def language_of(role_headings: Sequence[str], texts: Sequence[str]) -> Language:
    """Choose the language of the headings that have a role. Where they leave it open, the other texts decide."""
    known = [count_known(role_headings, language) for language in LANGUAGES]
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


def is_log(title: str) -> bool:
    """Whether a heading names a log, such as "Changelog" or "Session history"."""
    return bool(_LOG.fullmatch(name_key(title)))


def is_dated(title: str) -> bool:
    """Whether a heading is an entry for one day or month, such as "Done in January 2025"."""
    return dates.holds_date(title) and not _KEPT_UP.search(title)


def is_numbered(title: str) -> bool:
    """Whether a heading is one of a series, such as "Sprint 4", "v1.2" or "SHOP-12"."""
    return bool(_NUMBERED.search(title))
