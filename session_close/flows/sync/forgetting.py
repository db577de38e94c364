"""What `forget` means for a sync: the clone goes, and the user is told what the remote still holds."""

import contextlib
from collections.abc import Callable, Iterator

from msgspec import Struct

from session_close.errors import SessionCloseError
from session_close.git.sync_clone import SyncClone
from session_close.store.root import Store
from session_close.store.sync_state import SyncFolder, SyncState


class OnRemote(Struct, frozen=True):
    clone: str = ""  # its path, if it held the text and was deleted
    note: str = ""


@contextlib.contextmanager
def without_sync(store: Store) -> Iterator[None]:
    """Wait for a running sync, which could otherwise push what has just been erased."""
    folder = SyncFolder(store.home)
    with folder.locked() if folder.folder.is_dir() else contextlib.nullcontext():
        yield


def erase_clone(store: Store, is_in: Callable[[bytes], bool], *, dry_run: bool) -> OnRemote:
    """Delete the clone if any version of any file in it holds a text. The remote is not asked."""
    folder = SyncFolder(store.home)
    try:
        state = folder.load()
    except SessionCloseError:
        state = SyncState(remote="that you sync with")
    remote = state.remote
    if not remote:
        return OnRemote()

    with SyncClone(folder.clone) as clone:
        names = _holders(clone, state.commit, is_in)
    if names == []:
        return OnRemote(note=f"As of the last sync, the remote {remote} does not hold it.")
    deleted = str(folder.clone) if folder.clone.is_dir() else ""
    if not dry_run:
        clone.delete()
    if names is None:
        note = f"The remote {remote} and your other machines may still hold it."
    else:
        note = f"The remote {remote} still holds it, and so may your other machines. It is in the history of:"
        note += "".join(f"\n  {name}" for name in names)
    note += (
        "\nThe next sync would fetch it again. To be rid of it, run this `forget` on each machine and take the line "
        "out of memory there. Then delete the repository, make a new empty one, and sync with that."
    )
    return OnRemote(deleted, note)


def _holders(clone: SyncClone, commit: str, is_in: Callable[[bytes], bool]) -> list[str] | None:
    """Name the files that ever held a text. None if the clone cannot tell, or has it only in what was never pushed."""
    if not clone.folder.is_dir():
        return None
    try:
        found = [blob for blob in clone.all_blobs() if is_in(clone.read(blob) or b"")]
        if not found:
            return []
        names = clone.names_in_history(commit)
    except SessionCloseError:
        return None
    return sorted({names[blob] for blob in found if blob in names}) or None
