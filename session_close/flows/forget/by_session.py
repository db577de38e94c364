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


def identify(store: Store, written: str) -> tuple[set[str], str]:
    """The agents that have a session of this id, and the whole id."""
    named = list(_named(store, written))
    found = {(agent, own) for agent, own, name in named if name == written}
    if not found and len(written) >= _SHORTEST_PREFIX:
        found = {(agent, own) for agent, own, name in named if name.startswith(written)}
    ids = sorted({own for _, own in found})
    if not ids:
        raise NotFoundError("There is no session with that id.", "`session-close sessions` lists them.")
    if len(ids) > 1:
        raise SessionCloseError(f"Several sessions match: {', '.join(ids[:10])}.", "Give the whole id of one.")
    return {agent for agent, _ in found}, ids[0]


def _named(store: Store, written: str) -> Iterator[tuple[str, str, str]]:
    """Each session's agent and id, with a name that it goes by."""
    sessions = store.sessions
    known = [(kept.session.agent, kept.session.id) for kept in sessions.find_kept(written)]
    known += [(record.agent, record.session) for record in store.records.latest()]
    for project in store.projects.all():
        known += [(m.agent, m.id) for state in (True, False) for m in sessions.marks(project.key, is_open=state)]
    with_sessions: list[Write | Proposal] = [*store.journal.writes(), *store.proposals.all()]
    for one in with_sessions:
        known += [(closed.source.agent, closed.source.id) for closed in one.sessions]
    for name in fs.names_in(sessions.tickets, ".json"):
        ticket = files.load_or_skip(sessions.tickets / name) or {}
        known.append((str(ticket.get("agent", "")), str(ticket.get("session", ""))))
    if not store.is_tenant:
        known += [(found.agent, found.id) for found in transcripts.discover()]
    yield from ((agent, own, own) for agent, own in known)
    for state in Live(store.home).all():
        yield from ((state.agent, state.id, name) for name in (state.id, state.content_session_id))


def erase(context: Context, agents: set[str], session_id: str, erasure: Erasure) -> None:
    store = context.store
    live = Live(store.home)
    with contextlib.ExitStack() as held:
        if live.find(session_id):
            if not erasure.dry_run:
                held.enter_context(live.locked(session_id))
            for ending in ("json", "jsonl"):
                erasure.remove(live.folder / f"{session_id}.{ending}")
    for agent in agents:
        name = file_name(agent, session_id)
        if not erasure.dry_run:
            store.sessions.note_seen(agent, session_id, FORGOTTEN)
        for path in (store.sessions.tickets / name, store.sessions.conversations / name):
            erasure.remove(path)
            if not erasure.dry_run:
                fs.remove_drafts(path)
        for path in store.home.glob(f"projects/*/*/{name}"):
            erasure.remove(path)
    for path in store.records.paths():
        if (record := records.read(path)) and record.session == session_id:
            erasure.remove(path)
    _erase_proposals(store, session_id, erasure)
    _erase_writes(context, session_id, erasure)
    log = store.home / "hook.log"
    lines = (fs.read_bytes(log) or b"").splitlines(keepends=True)
    if (others := [line for line in lines if session_id.encode("utf-8", "replace") not in line]) != lines:
        erasure.rewrite(log, b"".join(others))


def _erase_proposals(store: Store, session_id: str, erasure: Erasure) -> None:
    for proposal in store.proposals.all():
        if any(closed.source.id == session_id for closed in proposal.sessions):
            erasure.remove(store.proposals.rejected / f"{proposal.id}.json")
            erasure.remove(store.proposals.folder / f"{proposal.id}.json")


def _erase_writes(context: Context, session_id: str, erasure: Erasure) -> None:
    """An emptied entry stays in the journal, so that a bare `undo` does not take back an older write instead."""
    journal = context.store.journal
    for write in journal.writes():
        if all(closed.source.id != session_id for closed in write.sessions):
            continue
        _erase_images(journal.undo_images, write.id, erasure)
        for change in write.applied:
            if change.source.id == session_id and change.after and not write.undone:
                erasure.remaining.append(path_of(context, write, WrittenFile(change.project, change.file)))
        without_session = replace(
            write,
            sessions=tuple(closed for closed in write.sessions if closed.source.id != session_id),
            applied=tuple(change for change in write.applied if change.source.id != session_id),
            declined=tuple(change for change in write.declined if change.source.id != session_id),
        )
        erasure.rewrite(journal.folder / f"{write.id}.json", files.encode(typed.plain(without_session)))


def _erase_images(undo_images: UndoImages, write_id: str, erasure: Erasure) -> None:
    own_file = undo_images.own_file(write_id)
    packs = undo_images.packs_with(write_id)
    if packs or own_file.exists():
        erasure.lost_undos.append(write_id)
    erasure.remove(own_file)
    for pack in packs:
        erasure.remove_from_pack(pack, {write_id})
