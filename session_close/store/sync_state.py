"""What `sync` remembers between runs. It holds ids and names, and no text of memory."""

import contextlib

from msgspec import Struct

from session_close.base import fs
from session_close.store.database import Database, Table

Bases = dict[str, str]  # by a file's name on the remote: the id of a content, or empty for no file


class Step(Struct, frozen=True):
    """A write or a push that is about to be made, and the bases that hold once it is.

    It is saved first, so that the next sync can tell how far a killed one came.
    """

    bases: Bases
    write: str = ""
    commit: str = ""


class SyncState(Struct):
    remote: str = ""
    commit: str = ""  # the remote's, as of `bases`
    keys: dict[str, str] = {}  # each project's key here, with its key on the remote
    bases: Bases = {}  # what this machine and the remote last agreed on
    earlier_bases: dict[str, Bases] = {}  # by the id of a sync's write: those that it replaced
    conflicts: dict[str, str] = {}  # each conflict's id, with the proposal that asks about it
    joined: dict[str, str] = {}  # a key on the remote, with the one that the user said is the same project
    answers: dict[str, bool] = {}  # by the id of a doubt about a project
    off_at: dict[str, str] = {}  # a key on the remote, with the folder here in which it was found switched off
    step: Step | None = None


class SyncFolder:
    def __init__(self, database: Database) -> None:
        self.folder = database.home / "sync"
        self.clone = self.folder / "clone.git"
        self._states = Table(database, "sync", SyncState)

    def load(self) -> SyncState:
        return self._states.get("state") or SyncState()

    def save(self, state: SyncState) -> None:
        self._states.put("state", state)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other syncs out. Take it before the journal's lock, which is not held while git waits for a remote."""
        return fs.locked(self.folder / "lock", "Another sync has been running for a minute.")
