"""`forget`: erasing a session or a leaked text from our own files. Memory files are the user's, and stay."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError, explain
from session_close.flows import memory_files
from session_close.flows.forget import by_session, by_text
from session_close.flows.forget.erasure import Erasure
from session_close.flows.forget.leak import Leak
from session_close.flows.log import paths_of
from session_close.flows.sync import forgetting
from session_close.store import tenants
from session_close.store.root import Store
from session_close.store.search.index import Index


class Forgotten(Struct, frozen=True):
    session: str  # empty for a text, which is never repeated
    files: tuple[str, ...]  # changed or deleted
    lost_undos: tuple[str, ...]  # the ids of writes that can no longer be taken back
    remaining: tuple[str, ...]  # files that still hold the text, or facts from the session
    dry_run: bool
    remote: str = ""  # what the remote of `sync` still holds, in words


def forget(context: Context, *, session: str = "", text: str = "", dry_run: bool = False) -> Forgotten:
    """Erase either a session or a text."""
    if bool(session) == bool(text):
        raise SessionCloseError("Name one thing to forget.", "Give either a session or a text.")
    with forgetting.without_sync(context.store):
        if session:
            return _forget_session(context, session, Erasure(dry_run=dry_run))
        return _forget_text(context, Leak(text), Erasure(dry_run=dry_run))


def _forget_session(context: Context, given_id: str, erasure: Erasure) -> Forgotten:
    store = tenants.of_session(context.store, given_id)
    store.open()
    agents, session_id = by_session.identify(store, given_id)
    with _exclusive(store, erasure):
        by_session.erase(Context(store, context.cwd), agents, session_id, erasure)
    remote = _erase_sync_clone(store, lambda data: session_id.encode() in data, erasure)
    return _outcome(session_id, erasure, remote)


def _forget_text(context: Context, leak: Leak, erasure: Erasure) -> Forgotten:
    remote = _erase_sync_clone(context.store, leak.is_in, erasure)
    for store in (context.store, *tenants.every(context.store)):
        if not store.home.is_dir():
            continue
        store.open()
        with _exclusive(store, erasure):
            by_text.erase(store, leak, erasure)
    for path in _memory_files(context):
        if leak.is_in_file(Path(path)):
            erasure.remaining.append(path)
    # A file's name can hold the text, which is never repeated.
    for names in (erasure.files, erasure.lost_undos, erasure.remaining):
        names[:] = map(leak.erased, names)
    return _outcome("", erasure, leak.erased(remote))


def _erase_sync_clone(store: Store, is_in: Callable[[bytes], bool], erasure: Erasure) -> str:
    """Delete the clone if it holds what is being forgotten, and return what to say about the remote."""
    on_remote = forgetting.erase_clone(store, is_in, dry_run=erasure.dry_run)
    if on_remote.clone:
        erasure.files.append(on_remote.clone)
    return on_remote.note


def _outcome(session_id: str, erasure: Erasure, remote: str) -> Forgotten:
    return Forgotten(
        session=session_id,
        files=_without_repeats(erasure.files),
        lost_undos=_without_repeats(erasure.lost_undos),
        remaining=_without_repeats(erasure.remaining),
        dry_run=erasure.dry_run,
        remote=remote,
    )


def _without_repeats(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


@contextlib.contextmanager
def _exclusive(store: Store, erasure: Erasure) -> Iterator[None]:
    """Lock a store for an erasure, and delete its caches afterwards.

    The caches go whole, even after a failure: they hold words in forms that no search for a text finds.
    """
    if erasure.dry_run:
        yield
        return
    with store.journal.locked():
        try:
            yield
        finally:
            _delete_caches(store)


def _delete_caches(store: Store) -> None:
    try:
        with Index(store.cache).locked():
            for folder, _, names in os.walk(store.cache):
                for name in names:
                    if not name.endswith(".lock"):
                        fs.remove(Path(folder, name))
    except OSError as error:
        raise explain(error, store.cache) from None


def _memory_files(context: Context) -> Iterator[str]:
    projects = list(context.projects.all())
    if context.cwd:
        projects.append(context.project())
    for project in projects:
        yield project.memory_file
        yield from memory_files.other_paths(context, project)
    for write in context.store.journal.writes():
        yield from paths_of(context, write)
