"""Tenants: stores of their own below the user's, which share its settings and nothing else."""

import os
from pathlib import Path

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.redact import redact
from session_close.store.root import Store
from session_close.text import digest, slug

DEFAULT = "default"
LONGEST_NAME = 200
_DIGEST = 20


def named(main: Store, tenant: str) -> Store:
    """Creates nothing. The slug is for people; the digest of the exact name is what keeps tenants apart."""
    if tenant in ("", DEFAULT):
        return main
    if not isinstance(tenant, str) or len(tenant) > LONGEST_NAME or tenant.encode("utf-8", "ignore").decode() != tenant:
        raise SessionCloseError("That is not a tenant's name.", f"Give valid text of up to {LONGEST_NAME} characters.")
    return _at(main, main.home / "tenants" / f"{slug(redact(tenant))}-{digest(tenant, size=_DIGEST)}")


def every(main: Store) -> list[Store]:
    return [_at(main, main.home / "tenants" / name) for name in fs.names_in(main.home / "tenants")]


def new_session_id(store: Store) -> str:
    """A tenant's ends as its folder's name does, so the id alone leads back to it."""
    return os.urandom(12).hex() + (store.home.name[-_DIGEST - 1 :] if store.is_tenant else "")


def of_session(main: Store, session_id: str) -> Store:
    ending = "-" + session_id.partition("-")[2]
    found = fs.names_in(main.home / "tenants", ending) if len(ending) == _DIGEST + 1 else []
    return _at(main, main.home / "tenants" / found[0]) if found else main


def _at(main: Store, home: Path) -> Store:
    # These two settings lead out of a store, to the user's own files.
    return Store(home, main.config._replace(records_dir="", memory_files={}), is_tenant=True)
