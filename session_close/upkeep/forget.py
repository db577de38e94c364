"""`forget`: erasing a session or a leaked text from our own files. Memory files are the user's, and stay."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.base import fs, home
from session_close.base.errors import NotFoundError, SessionCloseError, explain
from session_close.context import Context
from session_close.memory import privacy, reading
from session_close.model.proposal import Change, ClosedSession, Proposal, Write, WrittenFile
from session_close.model.session import Session
from session_close.review.log import path_of, paths_of
from session_close.search.index import Index
from session_close.sessions import intake, open_sessions
from session_close.sharing.sync import remote
from session_close.store import database, records, root
from session_close.store.database import FORGOTTEN, Row, Table
from session_close.store.images import Images
from session_close.store.root import CACHED, Store
from session_close.store.sessions import TrackedSession, key_of
from session_close.upkeep.leak import Leak

_LOG = "hook.log"
# Anything else in the store's folder, such as config.toml and memory/, is only looked at.
_NOT_LOOKED_AT = ("sessions", database.NAME, _LOG, "cache", "tenants", ".git")
_SHORTEST_PREFIX = 8
_MOST_IDS_SHOWN = 10


class Erasure:
    """The files that were changed, the undos that were lost, and the files that only the user can clean."""

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.files: list[str] = []
        self.lost_undos: list[str] = []
        self.remaining: list[str] = []

    def change(self, path: Path, how: Callable[..., object], *arguments: object) -> None:
        self.files.append(str(path))
        if not self.dry_run:
            how(*arguments)

    def remove_rows(self, store: Store, table: Table[Any], keys: Iterable[str]) -> None:
        present = table.times().keys() & keys
        if present:
            self.change(store.database.path, table.remove, *present)

    def drop_images(self, store: Store, pack: str, write_ids: Collection[str]) -> None:
        """Take some writes out of a pack of undo images. The others can still be undone."""
        if pack and write_ids:
            self.lost_undos += write_ids
            self.change(store.database.path, store.journal.images.drop, pack, write_ids)


def erase_text(store: Store, leak: Leak, erasure: Erasure) -> None:
    """Erase a text from the database, the records and the log, and list the other files of the store that hold it."""
    if not erasure.dry_run:
        store.sessions.note_erasure()
        _detach_transcripts(store, leak)
    # A live session that stops meanwhile moves its text into other rows, so those come afterwards.
    for state in store.live.states.all():
        if not state.report and not erasure.dry_run:
            with store.live.locked(state.id):
                _erase_from_rows(store, store.database.rows("event", state.id), leak, erasure)
    _erase_from_rows(store, store.database.every_row(), leak, erasure)

    for path in dict.fromkeys([*fs.files_in(store.home / "sessions"), *store.records.paths(), store.home / _LOG]):
        _erase_from_file(path, leak, erasure)
    for name in fs.names_in(store.home):
        for path in fs.files_in(store.home / name) if name not in _NOT_LOOKED_AT else ():
            if str(path) not in erasure.files and leak.is_in_file(path):
                erasure.remaining.append(str(path))


def _detach_transcripts(store: Store, leak: Leak) -> None:
    """Have each open session whose transcript holds a text closed from its stored conversation, or else not at all."""
    sessions = store.sessions
    for row in store.database.rows(sessions.open.kind):
        with contextlib.suppress(SessionCloseError):
            tracked = sessions.open.value(row)
            session = discovery.read(Path(tracked.transcript)) if tracked.transcript else None
            texts = (f"{turn.text}\n{turn.output}" for turn in session.turns) if session else ()
            if session and any(leak.is_in(text.encode(errors="replace")) for text in texts):
                _detach(store, row.owner, tracked, session)


def _detach(store: Store, project_key: str, tracked: TrackedSession, session: Session) -> None:
    sessions = store.sessions
    key = key_of(tracked.agent, tracked.id)
    kept = sessions.conversations.find(key)
    sessions.track(project_key, replace(tracked, transcript=""), is_open=kept is not None)
    sessions.note_seen(tracked.agent, tracked.id, home.stamp(tracked.transcript))
    if kept:
        is_kept_out = open_sessions.touched_if_allowed(Context(store, None), session) is None
        whole = replace(kept.session if is_kept_out else intake.condensed(session), path="", warnings=())
        sessions.conversations.put(key, replace(kept, session=whole), at=sessions.conversations.times()[key])


def _erase_from_rows(store: Store, rows: Iterable[Row], leak: Leak, erasure: Erasure) -> None:
    for row in rows:
        if row.kind == store.journal.images.kind:
            # An undo from altered images would corrupt memory, so they go. So do those that cannot be read.
            pack = store.journal.images.find(row.key)
            holders = [images.id for images in pack if _holds(images, leak)] if pack else row.key.split()
            erasure.drop_images(store, row.key, holders)
        elif row.kind == CACHED and leak.is_in(row.data):
            erasure.change(store.database.path, store.database.remove, CACHED, row.key)
        elif row.kind not in (CACHED, "seen", "sync"):
            text = row.data.decode("utf-8", "replace")
            erased = leak.erased_json(text)
            if erased != text:
                row = replace(row, data=erased.encode("utf-8", "backslashreplace"))
                erasure.change(store.database.path, store.database.put, row)
            names_a_topic = row.kind == store.proposals.stored.kind and leak.as_topic + b".md" in row.data
            if names_a_topic or leak.is_in(row.data) or leak.erased(row.key) != row.key:
                erasure.remaining.append(str(store.database.path))


def _erase_from_file(path: Path, leak: Leak, erasure: Erasure) -> None:
    data = fs.read_bytes(path) or b""
    erased = leak.erased_file(data)
    if erased != data:
        erasure.change(path, fs.write, path, erased)
    if leak.is_in(erased) or leak.erased(path.name) != path.name:
        erasure.remaining.append(str(path))


def _holds(images: Images, leak: Leak) -> bool:
    for edit in images.edits:
        for data in (edit.before, edit.after, os.fsencode(edit.path)):
            if data and leak.is_in(data):
                return True
    return False


def identify(store: Store, written: str) -> tuple[set[str], str]:
    """Return the agents that have a session of this id, and the whole id."""
    exact = set()
    by_prefix = set()
    for agent, session_id, name in _names(store, written):
        if name == written:
            exact.add((agent, session_id))
        elif name.startswith(written) and len(written) >= _SHORTEST_PREFIX:
            by_prefix.add((agent, session_id))
    found = exact or by_prefix
    agents = {agent for agent, _ in found}
    ids = sorted({session_id for _, session_id in found})
    if not ids:
        raise NotFoundError("There is no session with that id.", "`session-close sessions` lists them.")
    if len(ids) > 1:
        shown = ", ".join(ids[:_MOST_IDS_SHOWN])
        raise SessionCloseError(f"Several sessions match: {shown}.", "Give the whole id of one.")
    return agents, ids[0]


def _names(store: Store, written: str) -> Iterator[tuple[str, str, str]]:
    """Yield each session's agent and id, with a name that it goes by."""
    for agent, session_id in _known_sessions(store, written):
        yield agent, session_id, session_id
    for state in store.live.states.all():
        yield state.agent, state.id, state.id
        yield state.agent, state.id, state.content_session_id


def _known_sessions(store: Store, written: str) -> Iterator[tuple[str, str]]:
    """Yield the agent and id of each session that left a trace, in the store or among the agents' transcripts."""
    for kept in store.sessions.find_conversations(written):
        yield kept.session.agent, kept.session.id
    for record in store.records.latest():
        yield record.agent, record.session
    for tracked in store.sessions.every_tracked():
        yield tracked.agent, tracked.id
    for ticket in store.sessions.tickets.all():
        yield ticket.agent, ticket.session
    closes: list[Write | Proposal] = [*store.journal.writes(), *store.proposals.all()]
    for close in closes:
        for closed in close.sessions:
            yield closed.source.agent, closed.source.id
    for change in store.disputes.by_line.all():
        yield change.source.agent, change.source.id
    if not store.is_tenant:
        for transcript in discovery.discover():
            yield transcript.agent, transcript.id


def erase_session(context: Context, agents: set[str], session_id: str, erasure: Erasure) -> None:
    """Erase a session from every part of the store."""
    store = context.store
    sessions = store.sessions
    is_live = store.live.states.find(session_id) is not None
    with store.live.locked(session_id) if is_live and not erasure.dry_run else contextlib.nullcontext():
        erasure.remove_rows(store, store.live.events, store.live.events.times(session_id))
        erasure.remove_rows(store, store.live.states, [session_id])
    with contextlib.suppress(SessionCloseError):
        if not erasure.dry_run and (session := open_sessions.by_id(context, session_id, 0)):
            sessions.forget_forks(session)
    for agent in agents:
        key = key_of(agent, session_id)
        if not erasure.dry_run:
            sessions.note_seen(agent, session_id, FORGOTTEN)
        for table in (sessions.tickets, sessions.conversations, sessions.open, sessions.closed):
            erasure.remove_rows(store, table, [one for one in table.times() if one.rpartition("/")[2] == key])

    erasure.remove_rows(store, store.notes, [note.id for note in store.notes.all() if note.source.id == session_id])
    proposals = [proposal.id for proposal in store.proposals.all() if _closes(proposal, session_id)]
    rejected = store.proposals.rejected  # those that a sync brought have no proposal here
    brought = [key for key, one in rejected.items().items() if session_id in _sources(one.changes)]
    erasure.remove_rows(store, rejected, proposals + brought)
    erasure.remove_rows(store, store.proposals.stored, proposals)
    for other in store.proposals.all():
        # A guard's trial does not say which session each of its examples is from.
        changes = tuple(replace(one, guard=one.guard and replace(one.guard, examples=())) for one in other.changes)
        if changes != other.changes and other.id not in proposals:
            erasure.change(store.database.path, store.proposals.save, replace(other, changes=changes))
    disputes = store.disputes.by_line
    erasure.remove_rows(store, disputes, [key for key, one in disputes.items().items() if one.source.id == session_id])
    _erase_writes(context, session_id, erasure)

    for path in store.records.paths():
        record = records.read(path)
        if record and record.session == session_id:
            erasure.change(path, fs.remove, path)
    log = store.home / _LOG
    lines = (fs.read_bytes(log) or b"").splitlines(keepends=True)
    other_lines = [line for line in lines if session_id.encode("utf-8", "replace") not in line]
    if other_lines != lines:
        erasure.change(log, fs.write, log, b"".join(other_lines))


def _erase_writes(context: Context, session_id: str, erasure: Erasure) -> None:
    """Take a session out of the journal.

    An emptied entry stays, so that a bare `undo` does not take back an older write instead.
    """
    store = context.store
    for write in store.journal.writes():
        if not _closes(write, session_id):
            continue
        erasure.drop_images(store, store.journal.images.key_of(write.id), [write.id])
        if not write.undone:
            erasure.remaining += _files_with_its_lines(context, write, session_id)
        put = partial(store.journal.entries.put, at=write.position)
        erasure.change(store.database.path, put, write.id, _without_session(write, session_id))


def _closes(close: Write | Proposal, session_id: str) -> bool:
    """Whether it closes the session, or holds one of its notes."""
    changes = (*close.applied, *close.declined) if isinstance(close, Write) else close.changes
    if isinstance(close, Proposal):
        changes += tuple(dropped.rescue for dropped in close.dropped if dropped.rescue)
    return session_id in _sources([*close.sessions, *changes])


def _sources(parts: Iterable[Change | ClosedSession]) -> set[str]:
    return {part.source.id for part in parts}


def _files_with_its_lines(context: Context, write: Write, session_id: str) -> list[str]:
    paths = []
    for change in write.applied:
        if change.source.id == session_id and change.after:
            file = WrittenFile(change.project, change.file)
            paths.append(path_of(context, write, file))
    return paths


def _without_session(write: Write, session_id: str) -> Write:
    return replace(
        write,
        sessions=tuple(closed for closed in write.sessions if closed.source.id != session_id),
        applied=tuple(change for change in write.applied if change.source.id != session_id),
        declined=tuple(change for change in write.declined if change.source.id != session_id),
    )


class Forgotten(Struct, frozen=True):
    session: str  # empty for a text, which is never repeated
    files: tuple[str, ...]  # changed or deleted
    lost_undos: tuple[str, ...]  # the ids of writes that can no longer be taken back
    remaining: tuple[str, ...]  # files that still hold the text, or facts from the session
    dry_run: bool
    remote: str = ""  # what the remote of `sync` still holds, in words


def forget(context: Context, *, session: str = "", text: str = "", dry_run: bool = False) -> Forgotten:
    """Erase either a session or a text."""
    if bool(session) == bool(text):
        raise SessionCloseError("Name one thing to forget.", "Give either a session or a text.")
    with remote.without_sync(context.store):
        if session:
            return _forget_session(context, session, Erasure(dry_run=dry_run))
        return _forget_text(context, Leak(text), Erasure(dry_run=dry_run))


def _forget_session(context: Context, given_id: str, erasure: Erasure) -> Forgotten:
    store = root.store_of_session(context.store, given_id)
    store.open()
    agents, session_id = identify(store, given_id)
    with _exclusive(store, erasure):
        erase_session(Context(store, context.cwd), agents, session_id, erasure)
    remote = _erase_sync_clone(store, lambda data: session_id.encode() in data, erasure)
    return _outcome(session_id, erasure, remote)


def _forget_text(context: Context, leak: Leak, erasure: Erasure) -> Forgotten:
    remote = _erase_sync_clone(context.store, leak.is_in, erasure)
    for store in (context.store, *root.every_tenant(context.store)):
        if not store.home.is_dir():
            continue
        store.open()
        with _exclusive(store, erasure):
            erase_text(store, leak, erasure)
    for path in _memory_files(context):
        if leak.is_in_file(Path(path)):
            erasure.remaining.append(path)
    # A file's name can hold the text, which is never repeated.
    for names in (erasure.files, erasure.lost_undos, erasure.remaining):
        names[:] = map(leak.erased, names)
    return _outcome("", erasure, leak.erased(remote))


def _erase_sync_clone(store: Store, is_in: Callable[[bytes], bool], erasure: Erasure) -> str:
    """Delete the clone if it holds what is being forgotten, and return what to say about the remote."""
    on_remote = remote.erase_clone(store, is_in, dry_run=erasure.dry_run)
    if on_remote.clone:
        erasure.files.append(on_remote.clone)
    return on_remote.note


def _outcome(session_id: str, erasure: Erasure, remote: str) -> Forgotten:
    return Forgotten(
        session=session_id,
        files=_without_repeats(erasure.files),
        lost_undos=_without_repeats(erasure.lost_undos),
        remaining=_without_repeats(erasure.remaining),
        dry_run=erasure.dry_run,
        remote=remote,
    )


def _without_repeats(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


@contextlib.contextmanager
def _exclusive(store: Store, erasure: Erasure) -> Iterator[None]:
    """Lock a store for an erasure. Afterwards, delete its caches and list its damaged files as remaining.

    The caches go whole, even after a failure: they hold words in forms that no search for a text finds.
    """
    if erasure.dry_run:
        yield
    else:
        with store.journal.locked():
            if any(privacy.left_a_stray(change) for write in store.journal.writes() for change in write.applied):
                store.database.note_lost_history("forgotten")
            try:
                yield
            finally:
                fs.remove_drafts(store.home)
                _delete_caches(store)
                store.database.compact()
    # No search can clear a damaged file, which may hold the text in pieces or compressed.
    for place in (*store.home.glob(f"{database.SET_ASIDE}*"), store.home / database.UNREAD):
        erasure.remaining += map(str, fs.files_in(place))


def _delete_caches(store: Store) -> None:
    cached = Table(store.database, CACHED, object)
    cached.remove(*cached.times())
    try:
        with Index(store.cache).locked():
            for folder, _, names in os.walk(store.cache):
                for name in names:
                    if not name.endswith(".lock") and Path(folder, name) != store.database.spare:
                        fs.remove(Path(folder, name))
    except OSError as error:
        raise explain(error, store.cache) from None


def _memory_files(context: Context) -> Iterator[str]:
    projects = list(context.projects.all())
    if context.cwd:
        projects.append(context.project())
    for project in projects:
        yield project.memory_file
        yield from reading.other_paths(context, project)
    for write in context.store.journal.writes():
        yield from paths_of(context, write)
