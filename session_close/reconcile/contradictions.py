"""When two claims have the same words but for a number or a negation. Any other contradiction is a model's to see."""

import re
from functools import lru_cache

from session_close.reconcile import match
from session_close.words import NEGATIONS, terms

# 8080, v2.1, 30s, sha256 or a commit id, but not the file parser.a4.
_FIGURE = re.compile(r"[a-z]{0,8}\d[\d.]*[a-z]{0,3}|(?=[a-f]*\d)[0-9a-f]{7,40}")
# These numbers name a thing: "PR #12" and "PR #13" are two subjects, not two values.
_NUMBERED_SUBJECT = re.compile(
    r"#\d+|\b(?!SHA|UTF|AES|RSA)[A-Z]{2,}-\d+|(?i:\b(?:phase|step|stage|task|ticket|issue|pr|milestone|sprint) \d+)"
)
# The overlap from which the rest of two claims counts as the same.
_SAME_WORDING = 0.8


def conflict(first: str, second: str) -> bool:
    """Tell whether two claims are like "port 8080" and "port 8081". It is a guess, so it only ever warns or offers."""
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
