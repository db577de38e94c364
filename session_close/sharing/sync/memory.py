"""Planning the memory files. Those of a project are merged as one set, from the base, this machine and the remote."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.context import Context
from session_close.markdown import catalog, threeway
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.model.proposal import FileEdit, WrittenFile
from session_close.sharing.sync import absence, conflicts, folders
from session_close.sharing.sync.clone import blob_id
from session_close.sharing.sync.conflicts import FileMerge
from session_close.sharing.sync.folders import Folder
from session_close.sharing.sync.matching import Link
from session_close.sharing.sync.plan import Incoming, Plan, Question, in_name, in_text
from session_close.sharing.sync.remote import PERSONAL_FILE, Remote, file_name, is_allowed, key_in
from session_close.store.sync_state import Bases


class _File(Struct):
    """A file that has changed on either side. None stands for no file."""

    name: str
    on_disk: bytes | None
    copied: bytes | None  # in the synced copy that moves into the folder
    # These three are as the remote would have them. The two sides are adjusted before they are merged.
    base: bytes | None
    ours: bytes | None
    theirs: bytes | None


class MemoryPlanner(Struct, dict=True):
    """Adds memory files to a plan that has the history. A `name` is a file's on the remote."""

    context: Context
    remote: Remote
    plan: Plan
    bases: Bases
    held: Collection[str]  # names of the files that must be left alone
    spread: Collection[str]  # names of the files from which the user chose to remove, everywhere, what a sync brought
    answered: Collection[str]  # ids of the conflicts that the review has settled

    _planned: set[Path] = set()

    @cached_property
    def _project_count_by_folder(self) -> Counter[str]:
        return Counter(os.path.dirname(known.memory_file) for known in self.context.projects.known)

    def add_personal_file(self) -> None:
        self._add_set([PERSONAL_FILE], folders.personal(self.context), None)

    def add_project(self, link: Link) -> None:
        """Plan every memory file that a project has here or on the remote."""
        folder, copy = folders.of_project(self.context, link)
        on_remote = f"projects/{link.key}/memory"
        names = set()
        for name in self.remote.names_in(on_remote):
            if folder.renaming.name(folder.file(name).name) == file_name(name):
                names.add(name)
            else:
                clash = f"Here that name is for {link.project.name}'s own files, so rename it on the other machine."
                self.plan.warnings.append(f"{file_name(name)} is not synced. {clash}")
        names |= self._local_names(folder, on_remote)
        if copy:
            names |= self._local_names(copy, on_remote)

        is_complete = self._add_set(names, folder, copy)
        if any(name in self.plan.outgoing for name in names):
            self.plan.used_keys.add(link.key)
        if copy and is_complete:
            self.plan.emptied_folders.append(copy.path)
        if link.copy and is_complete:
            self.plan.replaced_copies.append(link.copy.key)

    def _local_names(self, folder: Folder, on_remote: str) -> set[str]:
        names = set()
        for local_name in fs.names_in(folder.path, ".md"):
            path = folder.path / local_name
            name = f"{on_remote}/{folder.renaming.name(local_name)}"
            if name not in self.remote.blobs and (found := in_name(str(folder.path), local_name)):
                self.plan.secrets += found
            elif is_allowed(name) and folder.file(name) == path:
                names.add(name)
            else:
                self.plan.warnings.append(f"{path} is not synced. Its name cannot be used on every machine.")
        return names

    def _add_set(self, names: Iterable[str], folder: Folder, copy: Folder | None) -> bool:
        """Plan the files of one folder. Returns False if any is left as it is on both sides."""
        files = []
        is_complete = True
        for name in sorted(names):
            path = folder.file(name)
            if name in self.held:
                self.plan.held.append(str(path))
            if name in self.held or self._travels_with_another_project(path, folder):
                is_complete = False
                continue
            self._planned.add(path)
            try:
                files += self._read_if_changed(name, folder, copy)
            except SessionCloseError as error:
                self.plan.warnings.append(f"{path} is not synced. {error}")
                is_complete = False

        indexes = [file for file in files if file_name(file.name) == catalog.INDEX]
        files = [file for file in files if file not in indexes]
        moved = _arrivals(files)
        for file in files:
            self._give_back(file, folder, moved)
        _follow_moves(files)
        results = {file.name: self._add_file(file, folder, copy) for file in files}
        gone = [file_name(name) for name, merge in results.items() if merge and merge.ours is None]
        for index in indexes:
            self._prepare_index(index, folder, files, gone)
            results[index.name] = self._add_file(index, folder, copy)
        return is_complete and None not in results.values()

    def _travels_with_another_project(self, path: Path, folder: Folder) -> bool:
        """Projects can share a folder. Each of its files travels once, a main or topic file with its own project."""
        if path in self._planned:
            return True
        if self._project_count_by_folder[str(folder.path)] <= 1:
            return False
        return str(path) in self.context.projects.claimed_by_others(folder.project)

    def _read_if_changed(self, name: str, folder: Folder, copy: Folder | None) -> list[_File]:
        base = self.bases.get(name, "")
        on_disk = folder.read(name)
        ours = folder.as_sent(name, on_disk)
        copied = copy.read(name) if copy else None
        if blob_id(ours) == base == self.remote.blobs.get(name, "") and copied is None:
            return []

        theirs = self.remote.data(name)
        if theirs and (len(theirs) > SIZE_LIMIT or threeway.is_binary(theirs)):
            raise SessionCloseError("The remote's version is too large, or is not text.", "Mend or remove it there.")
        if copy and not self._is_outdated(copy, name, copied):
            ours = conflicts.joined(file_name(name), folder.project_name_in(name), ours, copy.as_sent(name, copied))
        return [_File(name, on_disk, copied, self.remote.content(base), ours, theirs)]

    def _is_outdated(self, copy: Folder, name: str, copied: bytes | None) -> bool:
        """Whether a file is the unedited copy of a project that another machine has since joined to this one."""
        former_name = f"projects/{copy.path.name}/memory/{copy.file(name).name}"
        return key_in(former_name) != key_in(name) and blob_id(copied) == self.bases.get(former_name)

    def _give_back(self, file: _File, folder: Folder, removed: Collection[str]) -> None:
        """Give a file that is missing, or was started anew, its old lines but for those that were removed."""
        if file.base is None or file.theirs is None or file.ours in (file.base, file.theirs):
            return
        present = threeway.statements(file.ours or b"")
        if file.name in self.spread or (file.ours and threeway.statements(file.base) <= present):
            return
        written = WrittenFile(folder.project.key, folder.place(file.name))
        approved = absence.approved(self.context.store.journal, self.plan.sent_writes, written, present)
        approved.removed.update(removed)
        rest = threeway.without(file.base, approved.removed)
        if approved.is_deleted or (rest != file.base and not threeway.statements(rest)):
            return
        if file.ours is None:
            what = "is gone, so it comes back from the remote"
        elif absence.is_started_anew(file.base, file.ours, file.theirs, approved):
            what = "was started anew, so its old lines come back from the remote"
        else:
            return
        file.ours = conflicts.joined(file_name(file.name), folder.project_name_in(file.name), file.ours, rest)
        self.plan.warnings.append(f"{folder.file(file.name)} {what}. A line that you delete from it goes everywhere.")

    def _prepare_index(self, index: _File, folder: Folder, files: Sequence[_File], gone: Collection[str]) -> None:
        """Let the line for a file that one side deleted go if the file does, and else stay."""
        base = index.base or b""
        staying = [file for file in files if file.base is not None and file_name(file.name) not in gone]
        missing_here = [file_name(file.name) for file in staying if file.on_disk is None]
        missing_there = [file_name(file.name) for file in staying if file.theirs is None]
        self._give_back(index, folder, absence.index_lines(base, gone))
        index.ours = absence.listing_again(base, index.ours, missing_here)
        index.theirs = absence.listing_again(base, index.theirs, missing_there)

    def _add_file(self, file: _File, folder: Folder, copy: Folder | None) -> FileMerge | None:
        """Merge one file, and plan what that changes here and on the remote. None if it cannot be merged."""
        name = file.name
        try:
            merge = self._merge(file, folder)
            self._ask(name, folder, merge)
        except SessionCloseError as error:
            self.plan.warnings.append(f"{folder.file(name)} is not synced. {error}")
            return None

        base = self.bases.get(name, "")
        if merge.ours != folder.as_sent(name, file.on_disk):
            edit = FileEdit(str(folder.file(name)), file.on_disk, folder.as_written(name, merge.ours))
            self._take(name, folder, edit, base_after_undo=base)
        if copy and file.copied is not None:
            # If this is undone, the folder is again one that never had the base.
            deletion = FileEdit(str(copy.file(name)), file.copied, None)
            self._take(name, folder, deletion, base_after_undo="")

        self.plan.bases_after_write[name] = self._base_until_the_push(name, merge)
        self._send(name, folder, merge)
        return merge

    def _base_until_the_push(self, name: str, merge: FileMerge) -> str:
        """It is the remote's version. An open conflict is found again only if the base has neither side of it."""
        if not merge.open:
            return self.remote.blobs.get(name, "")
        unasked = threeway.merge(merge.theirs or b"", self.remote.data(name) or b"", merge.base or b"")
        if unasked.conflicts:
            return self.bases.get(name, "")
        self.plan.local_bases.append(unasked.data())
        return blob_id(unasked.data())

    def _merge(self, file: _File, folder: Folder) -> FileMerge:
        if file.theirs in (file.base, file.ours):
            return conflicts.agreed(file.ours)
        if file.ours == file.base:
            return conflicts.agreed(file.theirs)

        def parse(data: bytes) -> Document:
            return self._document(file.name, folder, data)

        def is_answered(conflict: threeway.Conflict) -> bool:
            return conflicts.conflict_id(file.name, conflict) in self.answered

        # Deleting a file removes the lines that it had, and none that the other side has added.
        base = file.base or b""
        ours, theirs = (absence.emptied(base) if side is None else side for side in (file.ours, file.theirs))
        ours = conflicts.aligned(file_name(file.name), folder.project_name_in(file.name), base, ours, theirs)
        merge = conflicts.merge_file(base, ours, theirs, parse, is_answered)
        if None in (file.ours, file.theirs) and not merge.open and not threeway.statements(merge.ours or b""):
            return replace(merge, ours=None, theirs=None, base=None)
        return merge

    def _ask(self, name: str, folder: Folder, merge: FileMerge) -> None:
        """Put a merge's open conflicts to the user, and note those that are settled."""
        if merge.keeps_both:
            path = folder.file(name)
            self.plan.warnings.append(f"Both machines changed one passage of {path}. It keeps both versions.")
        for conflict in merge.answered:
            self.plan.answered.append(conflicts.conflict_id(name, conflict))
        if not merge.open:
            return

        ours = self._document(name, folder, folder.as_written(name, merge.ours))
        theirs = self._document(name, folder, folder.as_written(name, merge.theirs))
        for conflict in merge.open:
            our_lines = folder.as_written(name, conflict.ours.encode()) or b""
            their_lines = folder.as_written(name, conflict.theirs.encode()) or b""
            as_written = replace(conflict, ours=our_lines.decode(), theirs=their_lines.decode())
            change = conflicts.as_change(as_written, folder.project, ours, theirs)
            if change:
                conflict_id = conflicts.conflict_id(name, conflict)
                self.plan.questions.append(Question(conflict_id, folder.project, change))

    def _take(self, name: str, folder: Folder, edit: FileEdit, base_after_undo: str) -> None:
        """Plan an edit to this machine's file."""
        self.plan.incoming.append(Incoming(folder.project, folder.place(name), edit))
        self.plan.bases_after_undo[name] = base_after_undo

    def _send(self, name: str, folder: Folder, merge: FileMerge) -> None:
        """Plan the remote's new version, unless it holds a secret."""
        plan = self.plan
        path = str(folder.file(name))
        remote_blob = self.remote.blobs.get(name, "")
        if blob_id(merge.theirs) != remote_blob:
            found = in_text(path, merge.theirs or b"")
            if found:
                plan.secrets += found
                return
            plan.outgoing[name] = merge.theirs
            plan.sent_memory.append(FileEdit(path, self.remote.data(name), merge.theirs))
        plan.bases_after_push[name] = blob_id(merge.base)
        if merge.open and merge.base is not None:
            plan.conflict_bases[name] = merge.base

    def _document(self, name: str, folder: Folder, data: bytes | None) -> Document:
        path = str(folder.file(name))
        return Document(path, data, folder.project.headings_for(path, self.context.config.headings), folder.place(name))


def _arrivals(files: Sequence[_File]) -> set[str]:
    """List the lines that are new in our files. One that another of them lacks has moved, and is not lost."""
    lines: set[str] = set()
    if any(file.base not in (None, file.ours) for file in files):
        for file in files:
            lines |= threeway.statements(file.ours or b"") - threeway.statements(file.base or b"")
    return lines


def _follow_moves(files: Sequence[_File]) -> None:
    if len(files) < 2 or all(file.base in (None, file.ours, file.theirs) for file in files):
        return
    # A line that one machine made private stays so, wherever the other moved it.
    private_first = sorted(files, key=lambda file: not file.name.endswith("_private.md"))
    base, ours, theirs = threeway.follow_moves(
        {file.name: file.base or b"" for file in private_first},
        {file.name: file.ours or b"" for file in files},
        {file.name: file.theirs or b"" for file in files},
    )
    for file in files:
        file.base = base[file.name] or file.base
        file.ours = file.ours and ours[file.name]
        file.theirs = file.theirs and theirs[file.name]
