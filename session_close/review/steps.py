"""A change as steps that each edit one file. A move is a removal and an addition; a merge, a rewording and removals."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.markdown import bullet, patch
from session_close.markdown.document import Document, Item
from session_close.markdown.splice import splice
from session_close.model.proposal import Change


def of(change: Change) -> list[Change]:
    """Split a change into steps. They all keep its number, since they stand or fall together."""
    own = replace(change, to_file="", to_section="", merged=())
    if change.to_file:
        removal = replace(own, op="retire", after=None)
        addition = replace(own, op="add", file=change.to_file, section=change.to_section, before=None, target="")
        steps = [removal, addition]
    elif change.op == "merge" or (change.op == "complete" and change.after not in (None, change.before)):
        steps = [replace(own, op="revise")]
    else:
        steps = [own]
    for line in change.merged:
        steps.append(replace(own.aimed_at("retire", line.target, line.text), file=line.file))
    return steps


def apply(
    document: Document, steps: Sequence[Change], now: float = math.inf, *, shared: bool = False
) -> tuple[bytes, dict[int, str]]:
    """Make the steps in one file. Also returns why each that was left out does not fit."""
    if not steps:
        return document.data or b"", {}
    if shared:
        # A date that every close changes would make every two branches conflict.
        return splice(document, steps, 0, by_subject=True)
    # Moving a line is no news about Status, so it does not date the heading.
    news = [step for step in steps if step.origin != "budget"]
    about_status = [step for step in news if step.strategy == "REPLACE"]
    latest_session = max((step.source.at for step in about_status or news), default=0.0)
    # A session whose clock was ahead must not date the heading in the future.
    return splice(document, steps, min(latest_session, now))


def complete_move(source: Document, destination: Document, change: Change) -> bytes | None:
    """Give a line that has just arrived what it had besides its text: the lines below it, and its tick.

    Returns the destination's new content, or None if they cannot be put there.
    """
    old = source.by_id[change.target]
    if change.nested:
        destination = _with_children(source, old, destination, change)
    arrived = _arrived(destination, change)
    if arrived is None:
        return None
    arrived_children = tuple(child.text for child in destination.nested(arrived))
    if change.nested and arrived_children != change.nested:
        return None
    return ticked_off(destination, change) if old.done else destination.data


def ticked_off(destination: Document, change: Change) -> bytes | None:
    """Tick off the line that a change has just written. None if that cannot be done."""
    arrived = _arrived(destination, change)
    if arrived is None:
        return None
    if arrived.done:
        return destination.data
    tick = change.aimed_at("complete", arrived.id, arrived.text, change.after)
    data, conflicts = splice(destination, [tick], 0)
    return None if conflicts else data


def _arrived(destination: Document, change: Change) -> Item | None:
    """Find the line that a change has just written: the last with its text."""
    written = bullet.clean(change.after or "")
    key = bullet.key(written)
    for item in reversed(destination.items):
        if bullet.key(item.text) == key:
            return item
    return None


def _with_children(source: Document, old: Item, destination: Document, change: Change) -> Document:
    """Copy the lines nested in `old` below its moved line, indented to suit that line's marker."""
    arrived = _arrived(destination, change)
    if arrived is None:
        return destination
    old_indent = len(old.line.marker.expandtabs(4))
    new_indent = len(arrived.line.marker.expandtabs(4))
    children = []
    for line in source.lines[old.line.end : old.line.stop]:
        text = line.rstrip("\r\n").expandtabs(4)
        content = text.lstrip(" ")
        own_indent = len(text) - len(content)
        deeper = max(own_indent - old_indent, 0)
        indented = " " * (new_indent + deeper) + content
        children.append(indented.rstrip())
    insertion = patch.Patch(arrived.line.stop, arrived.line.stop, children)
    return with_data(destination, patch.apply(destination, [insertion]))


def with_data(document: Document, data: bytes) -> Document:
    """Read the same file again, with other content."""
    return Document(document.path, data, document.headings, document.place)
