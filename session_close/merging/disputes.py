"""Disputed lines: a correction that we doubted leaves a mark on the old line, so that it is not lost in silence."""

from msgspec.structs import replace

from session_close.memory import status
from session_close.merging import gates
from session_close.merging.pending import PendingChanges, warned
from session_close.model.proposal import NOT_FOUND, Change, DisputeUpdate, Evidence

_UNPROVEN = (NOT_FOUND, gates.NOT_IN_FILE)


def updates(pending: PendingChanges) -> list[DisputeUpdate]:
    """Work out which lines the events dispute, and which disputes they settle."""
    memory = pending.memory
    settled = _settled_lines(pending)
    found = [DisputeUpdate(key) for key in sorted(settled)]
    for change in _doubted(pending):
        key = memory.line_key(change.file, change.before or "")
        if not _is_correction(pending, change) or key in settled or memory.history.is_rejected(change):
            continue
        dispute = replace(change, source=pending.source, evidence=Evidence())
        found.append(DisputeUpdate(key, dispute))
    return found


def _settled_lines(pending: PendingChanges) -> set[str]:
    """List the keys of the lines that a found quote keeps, and of those in a change that nothing doubts."""
    memory = pending.memory
    keys = set()
    for item_id in pending.shown_true:
        document, item = memory.by_id[item_id]
        keys.add(memory.line_key(document.place, item.text))
    for change in pending.stated:
        if change.selected and change.op not in ("move", "merge"):
            for text in (change.before, change.after):
                if text:
                    keys.add(memory.line_key(change.file, text))
    return keys


def _doubted(pending: PendingChanges) -> list[Change]:
    changes = [change for change in pending.stated if not change.selected]
    for dropped in pending.dropped:
        if dropped.rescue and dropped.reason in _UNPROVEN:
            changes.append(warned(dropped.rescue, dropped.reason))
    return changes


def _is_correction(pending: PendingChanges, change: Change) -> bool:
    """Whether a change says that its line is false. One from an older session or another branch does not."""
    if change.op not in ("revise", "retire") or gates.DERIVABLE in change.warnings:
        return False
    memory = pending.memory
    item = memory.by_id[change.target].item
    if memory.is_newer(item, pending.source.at):
        return False
    return not status.other_branch(item, memory, pending.source)
