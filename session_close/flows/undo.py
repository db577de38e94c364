"""`undo`: taking a write back, and opening its session again."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.flows import apply, record
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT
from session_close.memory.revert import revert
from session_close.model.project import Project
from session_close.model.proposal import FileEdit, Receipt, Write
from session_close.store.root import Store


def undo(store: Store, write_id: str, project: Project | None, now: float) -> Receipt:
    """Without an id, the latest write of `project`, or of any project if that is None."""
    store.check_format()
    with store.journal.locked():
        entry = store.journal.get(write_id) if write_id else _latest(store, project)
        if entry is None:
            raise NotFoundError(f"There is no write {write_id!r}.", "`session-close log` lists them.")
        if entry.undone:
            raise ConflictError(f"Write {entry.id} is already undone.", "`session-close log` lists the others.")
        images = store.journal.images(entry.id)
        if images is None and entry.files:
            raise SessionCloseError(
                f"Write {entry.id} cannot be undone: its before-images were erased.", "Edit the file by hand."
            )
        edits = _reversed(images.edits if images else ())
        store.journal.begin()
        # First, because a crash should leave a session needlessly open rather than closed and not in memory.
        apply.mark_session(store, entry, is_open=True)
        store.journal.commit(replace(entry, undone=now), edits, images.modes if images else None)
        with contextlib.suppress(SessionCloseError):
            record.of_undo(store, entry)
    return Receipt(entry.id, tuple(edit.path for edit in edits), len(entry.applied))


def _reversed(written: Sequence[FileEdit]) -> list[FileEdit]:
    edits, outlived = [], set()
    for edit in sorted(written, key=lambda edit: Path(edit.path).name == catalog.INDEX):
        path = Path(edit.path)
        # A file that we created and others have added to stays, and so does its line in the index.
        if path.name == catalog.INDEX and path.parent in outlived:
            continue
        current = fs.read_bytes(path, SIZE_LIMIT)
        restored = revert(edit, current)
        if edit.before is None and restored is not None:
            outlived.add(path.parent)
        if restored != current:
            edits.append(FileEdit(edit.path, current, restored))
    return edits


def _latest(store: Store, project: Project | None) -> Write:
    writes = store.journal.writes()
    live = [write for write in writes if not write.undone and write.files and (not project or write.concerns(project))]
    # A damaged entry may be the latest, and undoing an older one instead would be a surprise.
    names = {name.removesuffix(".json") for name in fs.names_in(store.journal.folder, ".json")}
    for unread in sorted(names - {write.id for write in writes}):
        store.journal.get(unread)
    if not live:
        raise NotFoundError(
            f"There is nothing to undo{f' for {project.name}' if project else ''}.",
            "`session-close log --all` lists every write.",
        )
    return live[-1]
