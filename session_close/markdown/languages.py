"""The roles of sections, and the words of memory files in each language that we know. They are in languages.toml."""

import re
from pathlib import Path

from msgspec import Struct, toml

from session_close.base.text import MONTH_NAMES
from session_close.model.proposal import Strategy


class Role(Struct, frozen=True, forbid_unknown_fields=True):
    strategy: Strategy
    # Words that leave a heading's role as it is when they stand before its name: "Key Design Decisions".
    qualifiers: frozenset[str]
    # Names that start the role's section wherever they stand. Others, such as "Done" or "Troubleshooting", may only
    # be a part of the section above. An item's id holds its section's name, so a change here can change ids.
    plain_names: frozenset[str]


class Language(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    headings: dict[str, list[str]]  # the usual ones, by role; a new heading gets the first
    patterns: dict[str, str]
    # The labels of the Status lines that come from git.
    branch: str
    uncommitted: str
    colon: str = ": "
    # How a line in this language is told: a pattern for its script, or else its most common words.
    script: str = ""
    common_words: frozenset[str] = frozenset()
    months: tuple[str, ...] = MONTH_NAMES  # as they stand in a date


class _Table(Struct):
    roles: dict[str, Role]
    languages: list[Language]


_TABLE = toml.decode(Path(__file__).with_name("languages.toml").read_bytes(), type=_Table)
ROLES = _TABLE.roles
LANGUAGES = _TABLE.languages
ENGLISH = LANGUAGES[0]


def in_any_language(name: str, template: str = "{}") -> re.Pattern[str]:
    """Compile every language's pattern of this name as one, in the place of the template's braces."""
    patterns = [language.patterns[name] for language in LANGUAGES if name in language.patterns]
    return re.compile(template.replace("{}", "|".join(patterns)))
