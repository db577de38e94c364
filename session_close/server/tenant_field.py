"""Refusing a request that meant to name a tenant and failed to.

A request without a tenant uses the owner's own store, so a slip in this one field would show or change the wrong data.
"""

import difflib
import re

from session_close.errors import SessionCloseError
from session_close.store import tenants

FIELD = "tenant_id"
_LETTERS = "tenantid"
_LEAST_SIMILARITY = 0.78
_LONGEST_MISSPELLING = 20

Fields = list[tuple[str, object]]


def check(used: Fields, ignored: Fields, *, picks_store: bool) -> None:
    """Check a request's fields.

    `used` are from the part that its route reads: the body, or the query of a GET. `picks_store` is false for a route
    that finds the store by a session's id.
    """
    every_field = used + ignored
    for name, value in every_field:
        if name == FIELD and value == "":
            raise SessionCloseError("tenant_id is empty.", "Name a tenant, or leave it out to use the owner's store.")
    if dict(used).get(FIELD) is not None:
        return
    if picks_store and dict(ignored).get(FIELD) not in (None, tenants.DEFAULT):
        raise SessionCloseError("tenant_id is in the wrong place.", "Put it in a POST's body, or in a GET's query.")
    for name, _ in every_field:
        if name != FIELD and _resembles_the_field(name):
            raise SessionCloseError("A field looks like a misspelt tenant_id.", "Spell it tenant_id.")


def _resembles_the_field(name: str) -> bool:
    if len(name) > _LONGEST_MISSPELLING:
        return False
    letters = re.sub("[^a-z]", "", name.lower())
    if letters.startswith("tenant"):
        return True
    return difflib.SequenceMatcher(None, letters, _LETTERS).ratio() >= _LEAST_SIMILARITY
