"""Events in, changes out: MERGE-LIST and PRESERVE, and what REPLACE shares with them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace

from session_close.base import words
from session_close.markdown import bullet, sections
from session_close.markdown.document import Document, Item
from session_close.markdown.splice import HOLDS_MORE
from session_close.memory import likeness, privacy, status, topics
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import additions, gates, rearranging
from session_close.merging.evidence import QuoteFinder
from session_close.merging.gates import QuotedFile
from session_close.merging.pending import PendingChanges, doubted, doubts, warned
from session_close.model.event import Event
from session_close.model.project import PRIVATE
from session_close.model.proposal import Change, Dropped, Evidence, Source, Verdict

_LINK = r".*?\]\(.*?\)\**"  # a line of the index, up to the end of its link
_ORDER_BY_OP = {"merge": 1, "move": 2, "add": 3}
_SECTION_BY_TYPE = {"DECISION": "decisions", "STATUS_CHANGE": "status", "IMPLEMENTATION": "features"}


def merge(
    events: Sequence[Event],
    memory: ProjectMemory,
    quote_finder: QuoteFinder | None,
    source: Source,
    files: Mapping[str, QuotedFile] = MappingProxyType({}),
) -> PendingChanges:
    """Turn events into changes. `files` has each file that an event gives as its evidence."""
    pending = PendingChanges(memory, source)
    # Verdicts on old lines come first, so that an addition is compared with what memory is about to say.
    for event in sorted(_with_explanations(events, memory), key=lambda event: _ORDER_BY_OP.get(event.op, 0)):
        if event.topic and topics.topic_name(memory.project, event.topic) == PRIVATE:
            event = replace(event, scope="private", topic="")
        if event.op in ("move", "merge"):
            rearranging.rearrange(pending, event)
        else:
            _merge_event(pending, event, quote_finder, files.get(event.file))
    return pending


def _with_explanations(events: Sequence[Event], memory: ProjectMemory) -> Iterator[Event]:
    """Repeat an event that takes a paragraph away for its "Why" and "How to apply", which say nothing without it."""
    targets = {target for event in events for target in event.all_targets}
    for event in events:
        yield event
        if event.op in ("retire", "move") and event.target in memory.by_id:
            explanations = memory.by_id[event.target].explanations
            yield from (replace(event, target=item.id) for item in explanations if item.id not in targets)


def merge_judged(pending: PendingChanges, event: Event, verdict: Verdict, note_id: str = "") -> None:
    """Take in an event whose evidence is already judged, as a note's was while its session was at hand."""
    earlier = list(pending.changes)
    _merge_event(pending, event, None, None, verdict)
    for position, change in enumerate(pending.changes):
        if change not in earlier:
            pending.changes[position] = replace(
                change, source=pending.source, note=note_id * (change.origin == "event")
            )


def problem_with(event: Event, memory: ProjectMemory) -> str:
    """Say what is wrong with an event's target or section, in words that let a model correct it."""
    for item_id in event.all_targets:
        if item_id not in memory.by_id and item_id not in memory.history.changed_ids:
            return f'"target" is {item_id!r}; allowed: an item id from the brief (run it again if memory has changed)'
    target = memory.by_id.get(event.target)
    if event.op in ("add", "move", "merge") or (target and rearranging.moves_too(event, target)):
        return _problem_with_section(event, memory)
    is_passing = target is None or target.item.section.role == "status" or memory.is_our_finished(target.item)
    if event.op == "retire" and not (is_passing or event.quote or removal_in_git(event, memory)):
        return '"quote" is missing; only keep, and retire in Status or of a line marked gone, need none'
    return ""


def removal_in_git(event: Event, memory: ProjectMemory) -> Evidence | None:
    """Find git's evidence for a retirement that brings none: what the line names has been removed."""
    if event.op != "retire" or event.quote:
        return None
    for fix in memory.fixes:
        if fix.op == "retire" and fix.target == event.target:
            return fix.evidence
    return None


def _problem_with_section(event: Event, memory: ProjectMemory) -> str:
    section = event.section
    if not section or sections.role_of(section, {}):
        return ""
    if memory.main.section(section) or memory.lasting.section(section):
        return ""
    if _document_for(event, memory).section(section):
        return ""
    if event.op == "add" and additions.is_closed(memory.main, section):
        return ""
    return f'"section" is {section!r}; allowed: {", ".join(section_names(memory))}'


def section_names(memory: ProjectMemory) -> list[str]:
    """List the roles and the headings that an event may name."""
    return list(dict.fromkeys([*sections.NAMES, *additions.names(memory.lasting), *additions.names(memory.main)]))


def _merge_event(
    pending: PendingChanges,
    event: Event,
    quote_finder: QuoteFinder | None,
    file: QuotedFile | None,
    verdict: Verdict | None = None,
) -> None:
    memory = pending.memory
    target = None if event.op == "add" else memory.by_id.get(event.target)
    if event.op == "keep":
        if target:
            pending.keep(target.item, has_evidence=_is_quoted(event, quote_finder, file))
        return

    if target and memory.is_private(target.document):
        event = replace(event, scope="private")
    if target and event.op != "retire" and event.scope == "private" and memory.is_tracked(target.document.place):
        # The team's line keeps its words, and the private ones stand beside it.
        section = target.item.section.role
        if event.op == "complete":
            _merge_event(pending, replace(event, scope="project", claim=target.item.text, why=""), quote_finder, file)
            section = ""
        event = replace(event, op="add", section=section)
        target = None

    if target and event.op == "revise" and _brings_back(event, target):
        event = replace(event, op="add", section=target.item.section.role or target.item.section.name)
        target = None

    old_text = target.item.text if target else ""
    label = event.claim or old_text or memory.history.changed_ids.get(event.target) or event.target
    refusal = problem_with(event, memory) or _why_not_editable(event, target) or (file and file.refusal)
    if refusal:
        pending.dropped.append(Dropped(label, refusal, corrects=bool(target) and event.op != "complete"))
        return

    notes: tuple[str, ...] = ()
    if event.op == "add" and additions.is_closed(memory.main, event.section):
        notes = (f'"{event.section}" is a log entry or another tool\'s block, so the line goes elsewhere',)
        event = replace(event, section="")

    if file:
        verdict = gates.judge_by_file(event, file, old_text, quote_finder)
    elif verdict is None:
        verdict = gates.judge(event, quote_finder, old_text, memory.earlier.known_errors)
    change = _edit(event, target, memory) if target else _addition(event, memory)
    notes += additions.repeated(memory, change)
    change = replace(
        change,
        type=event.type,
        source=pending.source,
        private=event.scope == "private",
        failed_gates=event.failed_gates,
        passed_gates=event.passed_gates,
        evidence=removal_in_git(event, memory) or verdict.evidence,
        warnings=verdict.doubts + verdict.notes + notes,
        selected=not verdict.doubts,
    )
    if target and rearranging.moves_too(event, target):
        change = rearranging.revision_moved(pending, change, event, target)
    needs_the_user = doubts(memory, change)
    if file and needs_the_user:
        pending.dropped.append(Dropped(label, f"{needs_the_user[0]}, and a file is not enough", corrects=bool(target)))
        return
    change = doubted(change, *needs_the_user)
    if change.private and change.op != "retire":
        change = _in_private_file(memory, change, event)
    _take_or_drop(pending, event, change, label, verdict.veto)


def _in_private_file(memory: ProjectMemory, change: Change, event: Event) -> Change:
    """Take along the line that a private event rewords or says again."""
    fact = memory.by_id.get(change.target) or _holding(memory, event.claim, change.text)
    if fact is None or not privacy.needs_moving(memory, fact):
        return change
    if change.op == "add" or (change.op == "revise" and bullet.key(change.text) == bullet.key(fact.item.text)):
        return replace(privacy.move(memory, fact), type=change.type, source=change.source, evidence=change.evidence)
    return privacy.to_private_file(memory, change, fact)


def _brings_back(event: Event, target: Fact) -> bool:
    """Whether a revision says a finished line again. Rewording would leave it finished."""
    is_same = bullet.key(event.claim) in bullet.keys(target.item.text)
    return is_same and target.document.is_over(target.item) and not bullet.shows_done(event.claim)


def _take_or_drop(pending: PendingChanges, event: Event, change: Change, label: str, veto: str) -> None:
    """Add an event's change to the pending ones, or list it under `label` with the reason why it is not saved."""
    memory = pending.memory
    if status.is_about_checkout(change) and memory.is_tracked(change.file):
        pending.dropped.append(Dropped(label, "the branch and uncommitted work never go into a tracked file"))
        return
    refusal = privacy.refusal(memory, change) or _already_said(pending, event, change)
    if refusal:
        pending.dropped.append(Dropped(label, refusal))
        return
    corrects = bool(veto and change.target)
    veto = veto or memory.history.settled(change)
    if veto:
        pending.dropped.append(Dropped(label, veto, rescue=change, corrects=corrects))
        return
    if change.op in ("add", "revise"):
        change = additions.compared(memory, change)
    if change.op == "revise" and (same := _holding(memory, change.text)) and same.item.id != change.target:
        change = warned(change, f"another line of {same.document.name} says this already")
    if change.op == "add":
        additions.add(pending, change, event.claim)
    else:
        pending.add_edit(change)


def _is_quoted(event: Event, quote_finder: QuoteFinder | None, file: QuotedFile | None) -> bool:
    if file:
        return gates.find_in_file(file, event.quote) is not None
    return bool(quote_finder and event.quote and quote_finder.find(event.quote))


def _why_not_editable(event: Event, target: Fact | None) -> str:
    if event.op == "add":
        return ""
    if target is None:
        return "an earlier close already changed that line"
    if target.document.is_generated(target.item):
        return "the line is in a block that another tool generates"
    if event.op == "retire" and target.item.line.holds_verbatim:
        return HOLDS_MORE
    if event.op == "complete" and target.item.done:
        return "already done"
    return ""


def _addition(event: Event, memory: ProjectMemory) -> Change:
    same = _holding(memory, event.claim)
    if same and event.type == "IMPLEMENTATION" and same.item.section.role == "backlog" and not same.item.done:
        return memory.change("complete", same.document, same.item)
    text = bullet.compose(event.claim, event.why)
    return memory.addition(_section_for(event), text, _document_for(event, memory))


def _holding(memory: ProjectMemory, *texts: str) -> Fact | None:
    """Find the line that says one of these texts and still holds."""
    facts = filter(None, map(memory.holding, texts))
    return next((fact for fact in facts if not fact.document.is_over(fact.item)), None)


def _section_for(event: Event) -> str:
    if event.section:
        return event.section
    if event.scope == "user" and event.type == "DECISION":
        return "rules"
    return _SECTION_BY_TYPE.get(event.type, "gotchas")


def _document_for(event: Event, memory: ProjectMemory) -> Document:
    """Choose the file that an event adds its line to."""
    if event.scope == "user":
        return memory.personal
    section = _section_for(event)
    document = memory.main_document_for(section)
    role, _ = memory.section_in(document, section)
    if event.scope == "private" and (role != "status" or memory.main_is_tracked):
        return memory.private
    has_topics = document in memory.main_documents
    if event.topic and has_topics and not topics.stays_in_main_file(role):
        return memory.topic_document(event.topic, document)
    return document


def _edit(event: Event, target: Fact, memory: ProjectMemory) -> Change:
    document, item = target
    if event.op == "retire":
        return memory.change("retire", document, item)
    # A Status line without a checkbox cannot be ticked off, so it is reworded instead.
    if event.op == "complete" and (item.section.role != "status" or item.line.box):
        return _completion(event, target, memory)
    text = bullet.compose(event.claim, event.why)
    if item.id in memory.links and "](" not in text and (link := re.match(_LINK, item.text)):
        text = f"{link[0]}{memory.links[item.id].dash or ' — '}{text}"
    # In prose, "**Why:**" and the like are the file's structure. In a list of choices, a label may be the old choice.
    is_choice = bool(item.line.marker) and item.section.role in ("decisions", "rules")
    text = bullet.keeping_label(item.text, text, may_be_outdated=is_choice and not _got_label_by_a_move(item, memory))
    if not item.line.marker and _has_neighbour(target):
        text = bullet.keeping_field(item.text, text)
    return memory.change("revise", document, item, text)


def _got_label_by_a_move(item: Item, memory: ProjectMemory) -> bool:
    """A move that an earlier release stored has no `label`, and shows it only in its text."""
    latest = memory.history.of(item.text).latest
    changes = [one.change for one in (latest, *latest.earlier())] if latest else []
    return any((change.label and change.to_file) or memory.history.of(change.text).moved_from for change in changes)


def _has_neighbour(fact: Fact) -> bool:
    """Whether a line of prose shares its paragraph with others, as fields do."""
    line = fact.item.line
    others = [item.line for item in fact.document.items if not item.line.marker]
    return any(other.end == line.start or other.start == line.end for other in others)


def _completion(event: Event, target: Fact, memory: ProjectMemory) -> Change:
    """Tick off a to-do, and keep the claim in its line if that says more."""
    change = memory.change("complete", *target)
    to_do = target.item.text
    claim = bullet.compose(event.claim, event.why)
    new_words = words.terms(claim) - words.terms(to_do)
    has_new_name = any(words.terms(name) & new_words for name in likeness.names(claim))
    is_finding = event.type in ("TROUBLESHOOTING", "DISCOVERY")
    # It takes a word or two to say no more than that the work is done: "the login works".
    if len(new_words) <= (1 if is_finding else 2) and not has_new_name:
        return change
    # What was found takes the place of what the to-do suspected.
    if is_finding or words.terms(to_do) <= words.terms(claim):
        text = bullet.keeping_label(to_do, claim, may_be_outdated=False)
    else:
        text = f"{to_do} — {claim}"
    return replace(change, after=text, done=True)


def _differ_in_code(*texts: str) -> bool:
    """In code, letter case and signs count: `make clean` is not `make Clean`."""
    pairs = zip(*map(likeness.QUOTED_CODE.findall, texts), strict=False)
    return any(one != other and bullet.key(one) == bullet.key(other) for one, other in pairs)


def _already_said(pending: PendingChanges, event: Event, change: Change) -> str:
    """Say where memory or another change has this text already. A Status line that is said again is confirmed."""
    memory = pending.memory
    text = change.text
    has_evidence = bool(change.evidence.speaker)
    before = change.before or ""
    is_same = bullet.key(text) == bullet.key(before) and not _differ_in_code(before, text)
    if change.op == "revise" and not change.to_file and is_same:
        pending.keep(memory.by_id[change.target].item, has_evidence=has_evidence)
        return "already in memory"
    if change.op != "add":
        return ""

    instruction_file = additions.file_that_says(memory, change)
    if instruction_file:
        return f"already in {instruction_file}"
    held = _holding(memory, event.claim, text)
    if held and not additions.does_more(memory, change, held):
        edit = pending.change_to(held.item.id)
        if not edit or edit.op != "retire":
            if _differ_in_code(held.item.text, text):
                return f"only case or a sign in code tells it from this line, so name both in one: {held.item.text}"
            pending.keep(held.item, has_evidence=has_evidence)
            return f"already in memory ({held.document.name})"

    keys = {bullet.key(event.claim), bullet.key(text)}
    for other in pending.changes:
        says_the_same = other.op != "retire" and bullet.keys(other.text) & keys
        if says_the_same and (other.selected or not change.selected):
            return "the same as another change"
    return ""
