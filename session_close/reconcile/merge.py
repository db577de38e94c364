"""Events in, changes out: MERGE-LIST and PRESERVE, and what REPLACE shares with them."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.memory import bullet, sections
from session_close.model.event import Event
from session_close.model.proposal import Change, Dropped, Source
from session_close.reconcile import additions, gates
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.pending import PendingChanges
from session_close.reconcile.project_memory import Fact, ProjectMemory

_SECTION_BY_TYPE = {"DECISION": "decisions", "STATUS_CHANGE": "status", "IMPLEMENTATION": "features"}


def merge(
    events: Sequence[Event], memory: ProjectMemory, quote_finder: QuoteFinder | None, source: Source
) -> PendingChanges:
    pending = PendingChanges(memory, source)
    # Verdicts on old lines come first, so that an addition is compared with what memory is about to say.
    for event in sorted(events, key=lambda event: event.op == "add"):
        _merge_event(pending, event, quote_finder)
    return pending


def problem_with(event: Event, memory: ProjectMemory) -> str:
    """Say what is wrong with an event's target or section, in words that let a model correct it."""
    if event.op == "add":
        return _problem_with_section(event.section, memory)
    target = memory.by_id.get(event.target)
    if not target and not memory.history.knows_target(event.target):
        return f'"target" is {event.target!r}; allowed: an item id from the brief (run it again if memory has changed)'
    if target and event.op == "retire" and not event.quote and target.item.section.role != "status":
        return '"quote" is missing; only keep, and retire in Status, need none'
    return ""


def _problem_with_section(section: str, memory: ProjectMemory) -> str:
    if not section or memory.main.section(section) or sections.role_of(section, {}):
        return ""
    own_headings = [own.name for own in memory.main.sections if own.name and not own.role]
    allowed = dict.fromkeys([*sections.NAMES, *own_headings])
    return f'"section" is {section!r}; allowed: {", ".join(allowed)}'


def _merge_event(pending: PendingChanges, event: Event, quote_finder: QuoteFinder | None) -> None:
    memory = pending.memory
    target = None if event.op == "add" else memory.by_id.get(event.target)
    if event.op == "keep":
        if target:
            pending.confirm(target.item)
        return

    old_text = target.item.text if target else ""
    label = event.claim or old_text or event.target
    refusal = problem_with(event, memory) or _why_not_editable(event, target, memory)
    if refusal:
        pending.dropped.append(Dropped(label, refusal))
        return

    verdict = gates.judge(event, quote_finder, old_text)
    change = replace(
        _edit(event, target, memory) if target else _addition(event, memory),
        type=event.type,
        failed_gates=event.failed_gates,
        evidence=verdict.evidence,
        warnings=verdict.doubts + verdict.notes,
        selected=not verdict.doubts,
    )
    already_said = _already_said(pending, event, change)
    if already_said:
        pending.dropped.append(Dropped(label, already_said))
        return
    veto = verdict.veto or memory.history.settled(change)
    if veto:
        pending.dropped.append(Dropped(label, veto, rescue=change))
    elif change.op == "add":
        additions.add(pending, change, event)
    else:
        pending.add_edit(change)


def _why_not_editable(event: Event, target: Fact | None, memory: ProjectMemory) -> str:
    if event.op == "add":
        return ""
    if target is None:
        return "an earlier close already changed that line"
    if not memory.editable(target.document):
        return f"{target.document.name} is not a project file, so it is never edited"
    if event.op == "retire" and target.item.line.holds_verbatim:
        return "the item holds code or a table; remove it by hand"
    if event.op == "complete" and target.item.done:
        return "already done"
    return ""


def _addition(event: Event, memory: ProjectMemory) -> Change:
    same = memory.holding(event.claim)
    if same and event.type == "IMPLEMENTATION" and same.item.section.role == "backlog" and not same.item.done:
        return memory.change("complete", same.document, same.item)
    section = event.section or _SECTION_BY_TYPE.get(event.type, "gotchas")
    return memory.addition(section, bullet.compose(event.claim, event.why))


def _edit(event: Event, target: Fact, memory: ProjectMemory) -> Change:
    document, item = target
    if event.op == "retire":
        return memory.change("retire", document, item)
    # A Status line without a checkbox cannot be ticked off, so it is reworded instead.
    if event.op == "complete" and (item.section.role != "status" or item.line.box):
        return memory.change("complete", document, item)
    text = bullet.compose(event.claim, event.why)
    # In prose, "**Why:**" and the like are the file's structure rather than part of the fact.
    label = "" if item.line.marker else bullet.leading_label(item.text)
    if not bullet.key(text).startswith(bullet.key(label)):
        text = label + text
    return memory.change("revise", document, item, text)


def _already_said(pending: PendingChanges, event: Event, change: Change) -> str:
    """Say where memory or another change has this text already. A Status line that is said again is confirmed."""
    memory = pending.memory
    text = change.after or ""
    if change.op == "revise" and bullet.key(text) == bullet.key(change.before or ""):
        pending.confirm(memory.by_id[change.target].item)
        return "already in memory"
    if change.op != "add":
        return ""

    held = memory.holding(event.claim, text)
    if held:
        edit = pending.change_to(held.item.id)
        if not edit or edit.op != "retire":
            pending.confirm(held.item)
            return f"already in memory ({held.document.name})"

    keys = {bullet.key(event.claim), bullet.key(text)}
    for other in pending.changes:
        says_the_same = other.op != "retire" and bullet.keys(other.after or "") & keys
        if says_the_same and (other.selected or not change.selected):
            return "the same as another change"
    return ""
