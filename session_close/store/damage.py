"""Finding the store's damaged files, which every other reader skips or stops at."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from session_close.base.errors import SessionCloseError
from session_close.model.proposal import Change, Proposal, Write
from session_close.store import files, images, records, typed
from session_close.store.live import Live
from session_close.store.proposals import Rejections
from session_close.store.root import Store
from session_close.store.sync_state import SyncState

_Reader = Callable[[Path], object]


def problems(store: Store) -> Iterator[str]:
    """Name each file that cannot be read. Caches are left out, since they are made again."""
    readers: dict[str, _Reader] = {
        "store.json": files.load,
        "journal/*.json": partial(typed.load, kind=Write),
        "undo/*.images": images.load,
        f"undo/*{images.PACK_SUFFIX}": images.load_pack,
        "proposals/*.json": partial(typed.load, kind=Proposal),
        "rejections/*.json": partial(typed.load, kind=Rejections),
        "disputes/*.json": partial(typed.load, kind=Change),
        "projects/**/*.json": files.load,
        "sync/state.json": partial(typed.load, kind=SyncState),
        "tickets/*.json": files.load,
        "seen/*.json": files.load,
        "conversations/*.json": store.sessions.read_conversation,
        "live/*.json": lambda path: Live(store.home).find(path.stem),
    }
    for pattern, read in readers.items():
        for path in sorted(store.home.glob(pattern)):
            if path.name != images.PENDING_IMAGES:
                yield from _problem_with(path, read)
    for path in store.records.paths():
        yield from _problem_with(path, records.read)


def _problem_with(path: Path, read: _Reader) -> Iterator[str]:
    try:
        if read(path) is None and path.exists():
            raise files.DamagedError(path)
    except SessionCloseError as error:
        yield str(error)
