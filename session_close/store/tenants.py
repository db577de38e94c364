"""Tenants: stores of their own below the user's, which share its settings and nothing else."""

import os
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.text import digest, slug
from session_close.model import checked
from session_close.redact import redact
from session_close.store.root import Store

DEFAULT = "default"
_DIGEST_LENGTH = 20


def named(main: Store, tenant: str) -> Store:
    """Find a tenant's store, and create nothing. The slug is for people; the digest is what keeps tenants apart."""
    if tenant in ("", DEFAULT):
        return main
    checked.text(tenant, "tenant", checked.LONGEST_NAME)  # a lone surrogate would be lost in the digest
    readable = slug(redact(tenant))
    unique = digest(tenant, size=_DIGEST_LENGTH)
    return _store(main, f"{readable}-{unique}")


def every(main: Store) -> list[Store]:
    return [_store(main, name) for name in fs.names_in(_folder(main))]


def new_session_id(store: Store) -> str:
    """Make an id for a live session. A tenant's ends as its folder's name does, so the id alone leads back to it."""
    session_id = os.urandom(12).hex()
    if not store.is_tenant:
        return session_id
    unique = store.home.name[-_DIGEST_LENGTH:]
    return f"{session_id}-{unique}"


def of_session(main: Store, session_id: str) -> Store:
    """Find the store that a live session's id belongs to."""
    unique = session_id.partition("-")[2]
    if len(unique) != _DIGEST_LENGTH:
        return main
    names = fs.names_in(_folder(main), f"-{unique}")
    return _store(main, names[0]) if names else main


def _folder(main: Store) -> Path:
    return main.home / "tenants"


def _store(main: Store, name: str) -> Store:
    # These two settings lead out of a store, to the user's own files.
    settings = replace(main.config, records_dir="", memory_files={})
    return Store(_folder(main) / name, settings, is_tenant=True)
