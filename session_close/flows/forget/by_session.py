"""Erasing one session from a store: what it said, what was made from that, and where it can be found again."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import NotFoundError, SessionCloseError
from session_close.flows.forget.erasure import Erasure
from session_close.flows.log import path_of
from session_close.model.proposal import Proposal
from session_close.model.write import Write, WrittenFile
from session_close.sources import transcripts
from session_close.store import files, records, typed
from session_close.store.images import UndoImages
from session_close.store.live import Live
from session_close.store.root import Store
from session_close.store.sessions import FORGOTTEN, file_name

_SHORTEST_PREFIX = 8
_MOST_IDS_SHOWN = 10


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
    for state in Live(store.home).all():
        yield state.agent, state.id, state.id
        yield state.agent, state.id, state.content_session_id


def _known_sessions(store: Store, written: str) -> Iterator[tuple[str, str]]:
    """Yield the agent and id of each session that left a trace, in the store or among the agents' transcripts."""
    yield from _sessions_taken_in(store, written)
    yield from _sessions_of_changes(store)
    yield from _sessions_not_taken_in(store)


def _sessions_taken_in(store: Store, written: str) -> Iterator[tuple[str, str]]:
    sessions = store.sessions
    for kept in sessions.find_conversations(written):
        yield kept.session.agent, kept.session.id
    for record in store.records.latest():
        yield record.agent, record.session
    for project in store.projects.all():
        for is_open in (True, False):
            for tracked in sessions.tracked(project.key, is_open=is_open):
                yield tracked.agent, tracked.id


def _sessions_of_changes(store: Store) -> Iterator[tuple[str, str]]:
    closes: list[Write | Proposal] = [*store.journal.writes(), *store.proposals.all()]
    for close in closes:
        for closed in close.sessions:
            yield closed.source.agent, closed.source.id
    disputes = store.disputes.get(store.disputes.keys())
    for change in disputes.values():
        yield change.source.agent, change.source.id


def _sessions_not_taken_in(store: Store) -> Iterator[tuple[str, str]]:
    tickets = store.sessions.tickets
    for name in fs.names_in(tickets, ".json"):
        ticket = files.load_or_skip(tickets / name) or {}
        yield str(ticket.get("agent", "")), str(ticket.get("session", ""))
    if not store.is_tenant:
        for transcript in transcripts.discover():
            yield transcript.agent, transcript.id


def erase(context: Context, agents: set[str], session_id: str, erasure: Erasure) -> None:
    """Erase a session from every part of the store."""
    store = context.store
    _erase_live_session(store, session_id, erasure)
    for agent in agents:
        _erase_conversation(store, agent, session_id, erasure)
    _erase_records(store, session_id, erasure)
    _erase_proposals(store, session_id, erasure)
    _erase_disputes(store, session_id, erasure)
    _erase_writes(context, session_id, erasure)
    _erase_log_lines(store, session_id, erasure)


def _erase_live_session(store: Store, session_id: str, erasure: Erasure) -> None:
    live = Live(store.home)
    if not live.find(session_id):
        return
    with contextlib.ExitStack() as locks:
        if not erasure.dry_run:
            locks.enter_context(live.locked(session_id))
        erasure.remove(live.folder / f"{session_id}.json")
        erasure.remove(live.folder / f"{session_id}.jsonl")


def _erase_conversation(store: Store, agent: str, session_id: str, erasure: Erasure) -> None:
    sessions = store.sessions
    name = file_name(agent, session_id)
    if not erasure.dry_run:
        sessions.note_seen(agent, session_id, FORGOTTEN)
    for path in (sessions.tickets / name, sessions.conversations / name):
        erasure.remove(path)
        if not erasure.dry_run:
            fs.remove_drafts(path)
    for path in store.home.glob(f"projects/*/*/{name}"):
        erasure.remove(path)


def _erase_records(store: Store, session_id: str, erasure: Erasure) -> None:
    for path in store.records.paths():
        record = records.read(path)
        if record and record.session == session_id:
            erasure.remove(path)


def _erase_log_lines(store: Store, session_id: str, erasure: Erasure) -> None:
    path = store.home / "hook.log"
    content = fs.read_bytes(path) or b""
    wanted = session_id.encode("utf-8", "replace")
    if wanted not in content:
        return
    other_lines = [line for line in content.splitlines(keepends=True) if wanted not in line]
    erasure.rewrite(path, b"".join(other_lines))


def _erase_proposals(store: Store, session_id: str, erasure: Erasure) -> None:
    for proposal in store.proposals.all():
        if _closes(proposal, session_id):
            erasure.remove(store.proposals.rejected / f"{proposal.id}.json")
            erasure.remove(store.proposals.folder / f"{proposal.id}.json")


def _erase_disputes(store: Store, session_id: str, erasure: Erasure) -> None:
    disputes = store.disputes.get(store.disputes.keys())
    for key, change in disputes.items():
        if change.source.id == session_id:
            erasure.remove(store.disputes.path(key))


def _erase_writes(context: Context, session_id: str, erasure: Erasure) -> None:
    """Take a session out of the journal.

    An emptied entry stays, so that a bare `undo` does not take back an older write instead.
    """
    journal = context.store.journal
    for write in journal.writes():
        if not _closes(write, session_id):
            continue
        _erase_images(journal.undo_images, write.id, erasure)
        if not write.undone:
            erasure.remaining += _files_with_its_lines(context, write, session_id)
        emptied = _without_session(write, session_id)
        content = files.encode(typed.plain(emptied))
        erasure.rewrite(journal.folder / f"{write.id}.json", content)


def _closes(close: Write | Proposal, session_id: str) -> bool:
    return any(closed.source.id == session_id for closed in close.sessions)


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


def _erase_images(undo_images: UndoImages, write_id: str, erasure: Erasure) -> None:
    own_file = undo_images.own_file(write_id)
    packs = undo_images.packs_with(write_id)
    if packs or own_file.exists():
        erasure.lost_undos.append(write_id)
    erasure.remove(own_file)
    for pack in packs:
        erasure.remove_from_pack(pack, {write_id})
