"""Headings that record one moment or one piece of work, where a line about the project as it is now has no place."""

import re

from session_close.memory import dates, sections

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


def is_log(title: str) -> bool:
    """Whether a heading names a log, such as "Changelog" or "Session history"."""
    return bool(_LOG.fullmatch(sections.name_key(title)))


def is_dated(title: str) -> bool:
    """Whether a heading is an entry for one day or month, such as "Done in January 2025"."""
    return dates.holds_date(title) and not _KEPT_UP.search(title)


def is_numbered(title: str) -> bool:
    """Whether a heading is one of a series, such as "Sprint 4", "v1.2" or "SHOP-12"."""
    return bool(_NUMBERED.search(title))
