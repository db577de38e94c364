"""What one sync will do. Making a plan changes nothing; it is shown, and then carried out as it stands."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit
from session_close.store.projects import KnownProject
from session_close.store.sync_state import Bases


class Incoming(Struct, frozen=True):
    """An edit to a memory file of this machine."""

    project: Project
    place: str
    edit: FileEdit


class Question(Struct, frozen=True):
    """A conflict, as the change that would take the other machine's version."""

    id: str
    project: Project
    change: Change


class Doubt(Struct, frozen=True):
    """What only the user can tell about a project. Until they do, the answer counts as no."""

    id: str
    text: str
    question: str
    join: tuple[str, str, str] | None = None  # a key here, its key on the remote, and the one that a yes gives it


class Secret(Struct, frozen=True):
    file: str
    line: int  # from 1; 0 in a file that is not written by hand
    text: str  # redacted


@dataclass
class Plan:
    # What comes in
    incoming: list[Incoming] = field(default_factory=list)
    incoming_history: list[FileEdit] = field(default_factory=list)
    new_projects: list[KnownProject] = field(default_factory=list)  # that this machine has not met
    replaced_copies: list[str] = field(default_factory=list)  # keys of such projects that it has met since
    emptied_folders: list[Path] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)  # ids of conflicts

    # What goes out
    outgoing: dict[str, bytes | None] = field(default_factory=dict)  # by name on the remote; None deletes
    sent_memory: list[FileEdit] = field(default_factory=list)  # what changes on the remote, by the path here
    sent_history: int = 0
    sent_writes: dict[str, bool] = field(default_factory=dict)  # this machine's, by id: whether it is the first time
    is_first_push: bool = False
    secrets: list[Secret] = field(default_factory=list)

    # What is remembered
    keys: dict[str, str] = field(default_factory=dict)
    used_keys: set[str] = field(default_factory=set)  # on the remote, by what goes out
    bases_after_write: Bases = field(default_factory=dict)
    bases_after_undo: Bases = field(default_factory=dict)
    bases_after_push: Bases = field(default_factory=dict)
    conflict_bases: dict[str, bytes] = field(default_factory=dict)  # by name; the remote's history must hold them

    held: list[str] = field(default_factory=list)  # paths of the files that an undo keeps out of the sync
    doubts: list[Doubt] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def edits(self) -> list[FileEdit]:
        return [one.edit for one in self.incoming]

    @property
    def needs_approval(self) -> bool:
        return bool(self.incoming or self.incoming_history or self.outgoing)
