"""`forget`: erasing a session or a leaked text from our own files. Memory files are the user's, and stay."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError, explain
from session_close.flows import memory_files
from session_close.flows.forget import by_session, by_text
from session_close.flows.forget.erasure import Erasure
from session_close.flows.forget.leak import Leak
from session_close.flows.log import paths_of
from session_close.store import tenants
from session_close.store.root import Store
from session_close.store.search.index import Index


class Forgotten(NamedTuple):
    session: str  # empty for a text, which is never repeated
    files: tuple[str, ...]  # changed or deleted
    lost_undos: tuple[str, ...]  # the ids of writes that can no longer be taken back
    remaining: tuple[str, ...]  # files that still hold the text, or facts from the session
    dry_run: bool


def forget(context: Context, *, session: str = "", text: str = "", dry_run: bool = False) -> Forgotten:
    if bool(session) == bool(text):
        raise SessionCloseError("Name one thing to forget.", "Give either a session or a text.")
    main, erasure = context.store, Erasure(dry_run=dry_run)
    leak = Leak(text) if text else None
    if not leak:
        store = tenants.of_session(main, session)
        store.open()
        agents, session = by_session.identify(store, session)
        with _exclusive(store, erasure):
            by_session.erase(Context(store, context.cwd), agents, session, erasure)
    else:
        for store in (main, *tenants.every(main)):
            if store.home.is_dir():
                store.open()
                with _exclusive(store, erasure):
                    by_text.erase(store, leak, erasure)
        erasure.remaining += [path for path in _memory_files(context) if leak.is_in_file(Path(path))]
    lists = (erasure.files, erasure.lost_undos, erasure.remaining)
    files, lost_undos, remaining = (tuple(map(leak.erased if leak else str, dict.fromkeys(found))) for found in lists)
    return Forgotten(session, files, lost_undos, remaining, dry_run)


@contextlib.contextmanager
def _exclusive(store: Store, erasure: Erasure) -> Iterator[None]:
    """The caches go last and whole, even after a failure: they hold words in forms that no search for a text finds."""
    if erasure.dry_run:
        yield
        return
    with store.journal.locked():
        try:
            yield
        finally:
            index = Index(store.cache)
            try:
                with index.locked():
                    for folder, _, names in os.walk(store.cache):
                        for name in names:
                            if not name.endswith(".lock"):
                                fs.remove(Path(folder, name))
            except OSError as error:
                raise explain(error, store.cache) from None


def _memory_files(context: Context) -> Iterator[str]:
    here = [context.project()] if context.cwd else []
    for project in (*context.projects.all(), *here):
        yield project.memory_file
        yield from memory_files.other_paths(context, project)
    for write in context.store.journal.writes():
        yield from paths_of(context, write)
