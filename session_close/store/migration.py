"""Bringing a store of format 1 to today's format.

Every step replaces or renames one file and can be repeated, and store.json changes last. So after a crash the next
command carries on where this one stopped.
"""

import os
from pathlib import Path

from session_close.base import fs
from session_close.model.project import Project
from session_close.model.proposal import Proposal, Write
from session_close.store import files, typed
from session_close.store.images import PENDING_IMAGES
from session_close.store.journal import PENDING_ENTRY
from session_close.store.proposals import Rejections
from session_close.store.root import Store


def migrate(store: "Store") -> None:
    """A store that cannot be written, as in an agent's sandbox, is left alone: its files are upgraded as they load."""
    if not _can_write(store.home):
        return
    if not store.check_format():
        # Without this note, a crash from here on would leave a store that looks migrated.
        fs.write(store.home / "store.json", b'{"format": 1}\n')
    with store.journal.locked():
        if store.check_format() == files.FORMAT:
            return  # another process did it while this one waited for the lock
        _move_images(store)
        _remember_named_files(store)
        _rewrite(store.journal.folder, Write)
        _rewrite(store.proposals.folder, Proposal)
        _rewrite(store.proposals.rejected, Rejections)
        fs.remove_drafts(store.home)
        files.save(store.home / "store.json", {})


def _can_write(home: Path) -> bool:
    try:
        os.close(os.open(home / "lock", os.O_WRONLY | os.O_CREAT, 0o600))
    except OSError:
        return False
    return True


def _move_images(store: "Store") -> None:
    """Move the undo images out of the journal, with those of a write that a crash interrupted."""
    old_folder = store.journal.folder
    finished = [name for name in fs.names_in(old_folder, ".images") if name != PENDING_IMAGES]
    # The pending images go last, because the journal settles a write as soon as it finds them.
    for name in (*finished, "pending.damaged", PENDING_ENTRY, PENDING_IMAGES):
        if (old_folder / name).exists():
            fs.move(old_folder / name, store.journal.undo_folder / name)


def _remember_named_files(store: "Store") -> None:
    """In format 1, only the journal knew which files had been named with --memory-file."""
    named: list[tuple[float, Project]] = []
    for name in fs.names_in(store.journal.folder, ".json"):
        path = store.journal.folder / name
        try:
            write = store.journal.get(path.stem)
            loaded = files.load_with_format(path)
        except files.DamagedError:
            continue
        if write is None or loaded is None or write.undone:
            continue
        content, version = loaded
        if version != 1:
            continue
        for stored in content["projects"]:
            project = Project(**files.known_fields(stored, Project.__struct_fields__))
            if project.chosen:
                named.append((write.at, project))

    by_project: dict[str, list[Project]] = {}
    for _, project in sorted(named):
        by_project.setdefault(project.key, []).append(project)
    for known in store.projects.all():
        # After a crash the record may have them already, while part of the journal no longer does.
        if known.key in by_project and not known.named_files:
            for project in by_project[known.key]:
                known = known.with_named_file(project)
            store.projects.save(known)


def _rewrite(folder: Path, kind: type) -> None:
    for name in fs.names_in(folder, ".json"):
        path = folder / name
        try:
            loaded = files.load_with_format(path)
            if loaded and loaded[1] < files.FORMAT:
                typed.save(path, typed.load(path, kind))
        except files.DamagedError:
            continue  # it stays as it is, for `doctor` to name
