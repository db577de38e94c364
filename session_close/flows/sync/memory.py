"""Planning the memory files: each is merged from its base, this machine's version and the remote's."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from session_close import fs, threeway
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.sync import conflicts, file_names, joining, secrets
from session_close.flows.sync.conflicts import FileMerge
from session_close.flows.sync.file_names import Renaming
from session_close.flows.sync.matching import Link
from session_close.flows.sync.plan import Incoming, Plan, Question
from session_close.flows.sync.remote import PERSONAL_FILE, Remote, file_name, is_allowed
from session_close.git.sync_clone import blob_id
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import FileEdit
from session_close.sources import claude_paths
from session_close.store.sync_state import Bases

_PERSONAL = "personal"


class Folder(NamedTuple):
    """A project's memory folder on this machine, and the renaming that leads from it to the remote."""

    project: Project
    path: Path
    renaming: Renaming

    def file(self, name: str) -> Path:
        """Find where one of the remote's files belongs."""
        return self.path / self.renaming.reversed().name(file_name(name))

    def as_sent(self, name: str, data: bytes | None) -> bytes | None:
        return data and self.renaming.content(file_name(name), data)

    def as_written(self, name: str, data: bytes | None) -> bytes | None:
        return data and self.renaming.reversed().content(file_name(name), data)


class MemoryPlanner:
    """`held` has the names of the files that must be left alone, and `answered` the ids of settled conflicts."""

    def __init__(
        self, context: Context, remote: Remote, bases: Bases, held: Collection[str], answered: Collection[str]
    ) -> None:
        self._context = context
        self._remote = remote
        self._bases = bases
        self._held = held
        self._answered = answered
        self._planned: set[Path] = set()
        self._folder_users = Counter(os.path.dirname(known.memory_file) for known in context.projects.known)

    def plan_personal_file(self, plan: Plan) -> None:
        project = self._context.projects.by_name_only(_PERSONAL)
        folder = Folder(project, Path(project.personal_file).parent, Renaming(_PERSONAL, _PERSONAL))
        self._drop_bases_if_lost({PERSONAL_FILE}, folder, plan)
        self._plan_file(PERSONAL_FILE, folder, None, plan)

    def plan_project(self, link: Link, plan: Plan) -> None:
        folder, copy = self._folders(link)
        on_remote = f"projects/{link.key}/memory"
        names = set(self._remote.names_in(on_remote))
        names |= self._local_names(folder, on_remote, plan)
        if copy:
            names |= self._local_names(copy, on_remote, plan)
        else:
            self._drop_bases_if_lost(names, folder, plan)
        results = [self._plan_file(name, folder, copy, plan) for name in sorted(names)]
        if any(name in plan.outgoing for name in names):
            plan.used_keys.add(link.key)
        if copy and all(results):
            plan.emptied_folders.append(copy.path)
            if link.copy:
                plan.replaced_copies.append(link.copy.key)

    def _folders(self, link: Link) -> tuple[Folder, Folder | None]:
        """Find a project's folder, and the synced copy that is to move into it now that this machine has met it."""
        project = link.project
        stand_in = link.copy or self._context.projects.by_name_only(project.name, project.key)
        if project.root and project.memory_dir == stand_in.memory_dir:
            project = project._replace(memory_dir=str(claude_paths.memory_dir(Path(project.root))))
        folder = Folder(project, Path(project.memory_dir), file_names.to_remote(project, link.identity))
        if not project.root or not (link.copy or os.path.isdir(stand_in.memory_dir)):
            return folder, None
        return folder, Folder(project, Path(stand_in.memory_dir), file_names.to_remote(stand_in, link.identity))

    def _local_names(self, folder: Folder, on_remote: str, plan: Plan) -> set[str]:
        names = set()
        for local_name in fs.names_in(folder.path, ".md"):
            path = folder.path / local_name
            name = f"{on_remote}/{folder.renaming.name(local_name)}"
            if is_allowed(name) and folder.file(name) == path:
                names.add(name)
            else:
                plan.warnings.append(f"{path} is not synced, because its name cannot be used on another machine.")
        return names

    def _drop_bases_if_lost(self, names: set[str], folder: Folder, plan: Plan) -> None:
        """Have a folder come back that has lost all of its files, as in a reinstall. That is no wish to delete them."""
        synced = [name for name in names if name in self._bases and name not in self._held]
        for name in synced:
            path = folder.file(name)
            if path.name != catalog.INDEX and os.path.lexists(path):
                return
            # The host soon begins a new index, so only the old one shows that this is still the same folder.
            is_index = path.name == catalog.INDEX and path.is_file()
            if is_index and blob_id(folder.as_sent(name, fs.read_bytes(path))) == self._bases[name]:
                return
        if all(file_name(name) == catalog.INDEX for name in synced) or self._was_undone(folder):
            return
        plan.warnings.append(f"The synced files are gone from {folder.path}, so they come back from the remote.")
        for name in synced:
            del self._bases[name]

    def _was_undone(self, folder: Folder) -> bool:
        """Whether the last write that this machine made in a folder is undone, which can have emptied it."""
        anchor = places.anchor_of(places.place_of(folder.project, str(folder.path / catalog.INDEX)))
        for write in reversed(self._context.store.journal.writes()):
            for file in () if write.elsewhere else write.files:
                is_own = anchor == places.PERSONAL or file.project == folder.project.key
                if is_own and places.anchor_of(file.place) == anchor:
                    return bool(write.undone)
        return False

    def _plan_file(self, name: str, folder: Folder, copy: Folder | None, plan: Plan) -> bool:
        """Plan one file. Returns False if it is left as it is on both sides."""
        path = folder.file(name)
        if name in self._held:
            plan.held.append(str(path))
            return False
        # Projects can share a folder. Each of its files travels once, and a main or topic file with its own project.
        if path in self._planned:
            return False
        is_shared = self._folder_users[str(folder.path)] > 1
        if is_shared and str(path) in self._context.projects.claimed_by_others(folder.project):
            return False
        self._planned.add(path)
        try:
            self._merge_file(name, folder, copy, plan)
        except SessionCloseError as error:
            plan.warnings.append(f"{path} is not synced. {error}")
            return False
        return True

    def _merge_file(self, name: str, folder: Folder, copy: Folder | None, plan: Plan) -> None:
        path = folder.file(name)
        before = _read(path)
        copied = _read(copy.file(name)) if copy else None
        ours = in_folder = folder.as_sent(name, before)
        base = self._bases.get(name, "")
        if copy and copied is not None:
            ours = _combined(path.name, in_folder, copy.as_sent(name, copied))

        is_unchanged = copied is None and blob_id(ours) == base == self._remote.blobs.get(name, "")
        if is_unchanged:
            return
        merge = self._merge(name, folder, base, ours)
        self._ask(name, folder, merge, plan)
        place = places.place_of(folder.project, str(path))
        if merge.ours != in_folder:
            edit = FileEdit(str(path), before, folder.as_written(name, merge.ours))
            plan.incoming.append(Incoming(folder.project, place, edit))
            plan.bases_after_undo[name] = base
        if copy and copied is not None:
            plan.incoming.append(Incoming(folder.project, place, FileEdit(str(copy.file(name)), copied, None)))
            plan.bases_after_undo[name] = ""
        # An open conflict is found again only from a base that has neither side's version.
        plan.bases_after_write[name] = base if merge.open else self._remote.blobs.get(name, "")
        self._send(name, path, merge, plan)

    def _merge(self, name: str, folder: Folder, base: str, ours: bytes | None) -> FileMerge:
        their_blob = self._remote.blobs.get(name, "")
        if their_blob in (base, blob_id(ours)):
            return conflicts.agreed(ours)
        theirs = self._remote.data(name)
        if theirs is not None and (len(theirs) > SIZE_LIMIT or threeway.is_binary(theirs)):
            raise SessionCloseError("The remote's version is too large, or is not text.", "Mend or remove it there.")
        if blob_id(ours) == base or ours is None:
            return conflicts.agreed(theirs)
        if theirs is None:
            return conflicts.agreed(ours)  # a change outweighs a deletion
        base_data = self._remote.content(base) or b""
        return conflicts.merge(
            base_data,
            joining.aligned(file_name(name), base_data, ours, theirs),
            theirs,
            parse=lambda data: self._document(name, folder, data),
            is_answered=lambda conflict: conflicts.conflict_id(name, conflict) in self._answered,
        )

    def _ask(self, name: str, folder: Folder, merge: FileMerge, plan: Plan) -> None:
        if merge.keeps_both:
            plan.warnings.append(f"Both machines changed one passage of {folder.file(name)}. It keeps both versions.")
        plan.answered += [conflicts.conflict_id(name, conflict) for conflict in merge.answered]
        if not merge.open:
            return
        ours = self._document(name, folder, folder.as_written(name, merge.ours))
        theirs = self._document(name, folder, folder.as_written(name, merge.theirs))
        for conflict in merge.open:
            as_written = conflict._replace(
                ours=(folder.as_written(name, conflict.ours.encode()) or b"").decode(),
                theirs=(folder.as_written(name, conflict.theirs.encode()) or b"").decode(),
            )
            change = conflicts.as_change(as_written, folder.project, ours, theirs)
            if change:
                plan.questions.append(Question(conflicts.conflict_id(name, conflict), folder.project, change))

    def _send(self, name: str, path: Path, merge: FileMerge, plan: Plan) -> None:
        if blob_id(merge.theirs) != self._remote.blobs.get(name, ""):
            found = secrets.in_text(str(path), merge.theirs or b"")
            if found:
                plan.secrets += found
                return
            plan.outgoing[name] = merge.theirs
            plan.sent_memory.append(FileEdit(str(path), self._remote.data(name), merge.theirs))
        plan.bases_after_push[name] = blob_id(merge.base)
        if merge.open and merge.base is not None:
            plan.conflict_bases.append(merge.base)

    def _document(self, name: str, folder: Folder, data: bytes | None) -> Document:
        path = str(folder.file(name))
        headings = self._context.config_for(folder.project).headings
        return Document(path, data, headings, places.place_of(folder.project, path))


def _read(path: Path) -> bytes | None:
    if path.is_symlink():
        raise SessionCloseError("It is a symbolic link.", "To sync it, put the file itself there.")
    if path.exists() and not path.is_file():
        raise SessionCloseError("It is not a regular file.", "Move it out of the memory folder.")
    data = fs.read_bytes(path, SIZE_LIMIT)
    if data and threeway.is_binary(data):
        raise SessionCloseError("It is not text.", "Save it as UTF-8, or move it out of the memory folder.")
    return data


def _combined(name: str, own: bytes | None, copied: bytes | None) -> bytes | None:
    """Join a file that this machine began by itself with the synced copy. They have no common base."""
    if own is None or copied is None:
        return copied
    own = joining.aligned(name, b"", own, copied)
    return conflicts.merge(b"", own, copied, lambda data: Document("the file", data, {}), lambda _: True).ours
