"""Which heading plays which role."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache

from session_close.memory.dates import undated
from session_close.model.proposal import Strategy

Headings = Mapping[str, list[str]]  # the user's own names, by role

# In the order of a new file. The first name is the one that a new heading gets.
NAMES = {
    "features": ("What It Does", "Features", "Capabilities"),
    "stack": ("Stack", "Tech Stack"),
    "status": ("Status", "Current Status", "Current State", "Current Focus"),
    "backlog": ("Backlog", "TODO", "TODOs", "To Do", "To Do List", "TODO List", "Next Steps", "Roadmap"),
    "decisions": ("Decisions", "Key Decisions"),
    "gotchas": ("Gotchas", "Known Issues"),
}

_NUMBERING = re.compile(r"^\W*(?:(?:\d+(?:\.\d+)*|[IVX]+(?=[.)]))\W*\s|\d+[.)](?=\D))")
_EMOJI = re.compile(r"(?<!\w):[a-z_]+:(?!\w)|ℹ")  # Unicode counts that one as a letter


@lru_cache(maxsize=4096)
def name_key(title: str) -> str:
    """Reduce a heading to its words: no case, emoji, emphasis, numbering or trailing date."""
    name = _EMOJI.sub("", undated(title))
    name = _NUMBERING.sub("", name)
    name = unicodedata.normalize("NFKC", name).casefold()
    words = re.findall(r"[^\W_]+", name)
    return " ".join(words) or title


def role_of(title: str, extra: Headings) -> str:
    """Return the role of a heading; empty if it has none."""
    key = name_key(title)
    for role, names in extra.items():
        if key in map(name_key, names):
            return role
    return _roles_by_key().get(key, "")


def new_title(role: str, extra: Headings) -> str:
    names = extra.get(role) or NAMES[role]
    return names[0]


def strategy(role: str) -> Strategy:
    if role == "status":
        return "REPLACE"
    if role in ("", "stack"):
        return "PRESERVE"
    return "MERGE-LIST"


@cache
def _roles_by_key() -> dict[str, str]:
    roles = {}
    for role, names in NAMES.items():
        for name in names:
            roles[name_key(name)] = role
    return roles
