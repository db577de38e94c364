"""Planning the memory files: each is merged from its base, this machine's version and the remote's."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from session_close import fs, threeway
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.sync import conflicts, folders, joining, secrets
from session_close.flows.sync.conflicts import FileMerge
from session_close.flows.sync.folders import Folder
from session_close.flows.sync.matching import Link
from session_close.flows.sync.plan import Incoming, Plan, Question
from session_close.flows.sync.remote import PERSONAL_FILE, Remote, file_name, is_allowed
from session_close.git.sync_clone import blob_id
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.model.proposal import FileEdit
from session_close.store.sync_state import Bases


@dataclass
class MemoryPlanner:
    """Adds memory files to a plan. A `name` is a file's on the remote."""

    context: Context
    remote: Remote
    plan: Plan
    bases: Bases
    held: Collection[str]  # names of the files that must be left alone
    answered: Collection[str]  # ids of the conflicts that the review has settled

    def __post_init__(self) -> None:
        self._planned: set[Path] = set()
        known_projects = self.context.projects.known
        memory_folders = [os.path.dirname(known.memory_file) for known in known_projects]
        self._project_count_by_folder = Counter(memory_folders)

    def add_personal_file(self) -> None:
        folder = folders.personal(self.context)
        self._drop_bases_if_lost([PERSONAL_FILE], folder)
        self._add_file(PERSONAL_FILE, folder, None)

    def add_project(self, link: Link) -> None:
        """Plan every memory file that a project has here or on the remote."""
        folder, copy = folders.of_project(self.context, link)
        on_remote = f"projects/{link.key}/memory"
        names = set(self.remote.names_in(on_remote))
        names |= self._local_names(folder, on_remote)
        if copy:
            names |= self._local_names(copy, on_remote)
        else:
            self._drop_bases_if_lost(names, folder)

        is_complete = True
        for name in sorted(names):
            if not self._add_file(name, folder, copy):
                is_complete = False
            if name in self.plan.outgoing:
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
            if is_allowed(name) and folder.file(name) == path:
                names.add(name)
            else:
                self.plan.warnings.append(f"{path} is not synced. Its name cannot be used on every machine.")
        return names

    def _drop_bases_if_lost(self, names: Collection[str], folder: Folder) -> None:
        bases = {}
        for name in names:
            if name in self.bases and name not in self.held:
                bases[name] = self.bases[name]
        if folders.is_lost(self.context, folder, bases):
            self.plan.warnings.append(f"The files in {folder.path} are gone, so they come back from the remote.")
            for name in bases:
                del self.bases[name]

    def _add_file(self, name: str, folder: Folder, copy: Folder | None) -> bool:
        """Plan one file. Returns False if it is left as it is on both sides."""
        path = folder.file(name)
        if name in self.held:
            self.plan.held.append(str(path))
            return False
        if self._travels_with_another_project(path, folder):
            return False
        self._planned.add(path)
        try:
            self._merge_file(name, folder, copy)
        except SessionCloseError as error:
            self.plan.warnings.append(f"{path} is not synced. {error}")
            return False
        return True

    def _travels_with_another_project(self, path: Path, folder: Folder) -> bool:
        """Projects can share a folder. Each of its files travels once, a main or topic file with its own project."""
        if path in self._planned:
            return True
        if self._project_count_by_folder[str(folder.path)] <= 1:
            return False
        return str(path) in self.context.projects.claimed_by_others(folder.project)

    def _merge_file(self, name: str, folder: Folder, copy: Folder | None) -> None:
        """Merge one file, and plan what that changes here and on the remote."""
        base = self.bases.get(name, "")
        their_blob = self.remote.blobs.get(name, "")
        before = folder.read(name)
        in_folder = folder.as_sent(name, before)
        copied = copy.read(name) if copy else None
        is_unchanged = blob_id(in_folder) == base and their_blob == base
        if is_unchanged and copied is None:
            return

        ours = in_folder
        if copy:
            ours = joining.joined(file_name(name), in_folder, copy.as_sent(name, copied))
        merge = self._merge(name, folder, ours)
        self._ask(name, folder, merge)

        if merge.ours != in_folder:
            after = folder.as_written(name, merge.ours)
            edit = FileEdit(str(folder.file(name)), before, after)
            self._take(name, folder, edit, base_after_undo=base)
        if copy and copied is not None:
            # If this is undone, the folder is again one that never had the base.
            deletion = FileEdit(str(copy.file(name)), copied, None)
            self._take(name, folder, deletion, base_after_undo="")

        # An open conflict is found again only from a base that has neither side's version.
        self.plan.bases_after_write[name] = base if merge.open else their_blob
        self._send(name, folder, merge)

    def _merge(self, name: str, folder: Folder, ours: bytes | None) -> FileMerge:
        base = self.bases.get(name, "")
        their_blob = self.remote.blobs.get(name, "")
        our_blob = blob_id(ours)
        if their_blob in (base, our_blob):
            return conflicts.agreed(ours)
        theirs = self.remote.content(their_blob)
        if theirs and (len(theirs) > SIZE_LIMIT or threeway.is_binary(theirs)):
            raise SessionCloseError("The remote's version is too large, or is not text.", "Mend or remove it there.")
        if our_blob == base:
            return conflicts.agreed(theirs)
        # A change to a file outweighs its deletion.
        if ours is None:
            return conflicts.agreed(theirs)
        if theirs is None:
            return conflicts.agreed(ours)

        def parse(data: bytes) -> Document:
            return self._document(name, folder, data)

        def is_answered(conflict: threeway.Conflict) -> bool:
            return conflicts.conflict_id(name, conflict) in self.answered

        base_data = self.remote.content(base) or b""
        ours = joining.aligned(file_name(name), base_data, ours, theirs)
        return conflicts.merge(base_data, ours, theirs, parse, is_answered)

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
            as_written = conflict._replace(ours=our_lines.decode(), theirs=their_lines.decode())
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
            found = secrets.in_text(path, merge.theirs or b"")
            if found:
                plan.secrets += found
                return
            plan.outgoing[name] = merge.theirs
            plan.sent_memory.append(FileEdit(path, self.remote.data(name), merge.theirs))
        plan.bases_after_push[name] = blob_id(merge.base)
        if merge.open and merge.base is not None:
            plan.conflict_bases.append(merge.base)

    def _document(self, name: str, folder: Folder, data: bytes | None) -> Document:
        config = self.context.config_for(folder.project)
        return Document(str(folder.file(name)), data, config.headings, folder.place(name))
