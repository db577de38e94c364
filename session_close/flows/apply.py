"""`apply`: which proposals wait, what one would change, and writing it."""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.errors import ConflictError, SessionCloseError
from session_close.flows import read, record
from session_close.memory import sections
from session_close.memory.document import SIZE_LIMIT
from session_close.model.proposal import Change, Preview, Proposal, Receipt, Strategy, Write
from session_close.reconcile import preview as previewing
from session_close.store.root import Store
from session_close.store.sessions import TrackedSession
from session_close.text import shorten


def preview(store: Store, proposal: Proposal) -> Preview:
    files = {path: fs.read_bytes(Path(path), SIZE_LIMIT) for path in previewing.paths(proposal)}
    first: dict[object, str] = {}
    aliases = {path: first.setdefault(fs.identity(path), path) for path in files}
    # Deleting through a link would remove a file that lives elsewhere.
    linked = {c.n for c in proposal.selected if any(os.path.islink(path) for path, _ in c.deletes)}
    rest = replace(proposal, changes=tuple(change for change in proposal.changes if change.n not in linked))
    made = previewing.preview(files, rest, store.config, aliases)
    return replace(made, conflicts=made.conflicts | dict.fromkeys(linked, "it is a symbolic link; remove it by hand"))


def destinations(store: Store, change: Change) -> list[tuple[str, Strategy]]:
    """The usual sections, whether or not the file has them yet, and then its own."""
    document = read.document(store, change.file)
    names = {}
    for role in sections.NAMES:
        found = document.section(role)
        names[found.name if found else sections.new_title(role, document.headings)] = role
    titled = [section for section in document.sections if section.heading]
    top = [section for section in titled if section.heading and section.heading.level == 1]
    names |= {section.name: section.role for section in titled if top != [section]}  # a lone "# shop" is the title
    return [(name, sections.strategy(role)) for name, role in names.items()]


def waiting(store: Store) -> list[Proposal]:
    """Oldest first. Of several proposals for the same close, only the latest waits."""
    writes = [write for write in store.journal.writes() if not write.undone]
    latest: dict[object, Proposal] = {}
    for proposal in store.proposals.all():
        latest[_close_of(proposal) or proposal.id] = proposal
    written = {write.id for write in writes}
    overtaken = {_close_of(write): write.at for write in writes if _close_of(write)}
    found = (p for p in latest.values() if p.id not in written and overtaken.get(_close_of(p), 0) < p.created)
    return sorted(found, key=lambda proposal: proposal.source.at or proposal.created)


def _close_of(one: Proposal | Write) -> tuple[str, ...]:
    subject = one.source.id or ("tidy" if one.extractor == "tidy" else "")
    return (subject, *(project.key for project in one.projects)) if subject else ()


def write(store: Store, proposal: Proposal, now: float, shown: Preview | None = None) -> Receipt:
    """Merge again under the lock, and write only if every approved change still fits (and, if given, is as `shown`)."""
    store.check_format()
    with store.journal.locked():
        earlier = store.journal.get(proposal.id)
        if earlier and earlier.applied and not earlier.undone:
            raise ConflictError(
                f"Proposal {proposal.id} was already applied.", f"`session-close undo {proposal.id}` takes it back."
            )
        fresh = preview(store, proposal)
        if fresh.conflicts:
            raise _conflict(proposal, fresh)
        if shown is not None and shown.edits != fresh.edits:
            raise ConflictError(
                "Nothing was written: a file changed after the diff was shown.", "Look at the new diff."
            )
        entry = Write(
            id=proposal.id,
            at=now,
            source=proposal.source,
            extractor=proposal.extractor,
            projects=proposal.projects,
            files=tuple(edit.path for edit in fresh.edits),
            applied=tuple(map(_for_history, proposal.selected)),
            declined=tuple(map(_for_history, _declined(store, proposal))),
            kept=proposal.kept,
        )
        store.journal.commit(entry, fresh.edits)
        # Still inside the lock, so that the next command also clears up after a crash in here.
        warnings = (*fresh.warnings, *_wind_up(store, proposal, entry))
    return Receipt(proposal.id, entry.files, len(entry.applied), warnings)


def _declined(store: Store, proposal: Proposal) -> list[Change]:
    """What the user left out. A change that no longer fits its file was not theirs to take, and may come again."""
    left = [replace(change, selected=True) for change in proposal.changes if not change.selected]
    edits = tuple(change for change in left if change.target and change.origin == "event")
    unfit = preview(store, replace(proposal, changes=edits)).conflicts if edits else {}
    return [change for change in proposal.changes if not change.selected and change.n not in unfit]


def _wind_up(store: Store, proposal: Proposal, entry: Write) -> list[str]:
    """Memory is written by now, so a failure is only a warning."""
    for change in proposal.selected:
        if change.op == "delete":
            with contextlib.suppress(OSError):
                os.rmdir(change.file)
    try:
        store.proposals.save(_without_turns(proposal))
        mark_session(store, entry, is_open=False)
        record.of_close(store, proposal)
    except (SessionCloseError, OSError) as error:
        return [f"Memory was written, but the session record was not. {error}"]
    return []


def mark_session(store: Store, entry: Write, *, is_open: bool) -> None:
    source = entry.source
    for project in entry.projects if source.id else ():
        known = (store.sessions.marked(project.key, source.agent, source.id, is_open=state) for state in (True, False))
        mark = next(filter(None, known), TrackedSession(source.id, source.agent, source.at, source.transcript))
        # A session that has gone on since this proposal stays open.
        store.sessions.mark(project.key, mark, is_open=is_open or mark.at > source.at)


def _without_turns(proposal: Proposal) -> Proposal:
    """The turns around each quote served the review. How long a conversation is kept is the user's setting."""
    dropped = (replace(one, rescue=one.rescue and _for_history(one.rescue)) for one in proposal.dropped)
    return replace(proposal, changes=tuple(map(_for_history, proposal.changes)), dropped=tuple(dropped))


def _for_history(change: Change) -> Change:
    return replace(change, evidence=replace(change.evidence, context=()))


def _conflict(proposal: Proposal, fresh: Preview) -> ConflictError:
    clashing = [change for change in proposal.changes if change.n in fresh.conflicts]
    listed = "".join(f"\n  {c.n}. {shorten(c.before or c.after or '', 60)}: {fresh.conflicts[c.n]}" for c in clashing)
    numbers = ",".join(str(change.n) for change in clashing)
    return ConflictError(
        f"Nothing was written, because of a conflict in {clashing[0].file}:{listed}",
        f"Write the rest with `session-close apply {proposal.id} --skip {numbers}`, or close the session again.",
    )
