"""A proposal where there is no terminal: its numbered changes and the files' diff, as safe text and as JSON."""

import difflib
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import asdict

from session_close.base import fs
from session_close.base.text import count, iso_date, one_line, printable, short_id, shorten
from session_close.markdown import bullet, catalog
from session_close.model import places
from session_close.model.proposal import Change, ClosedSession, FileEdit, Preview, Proposal, Source
from session_close.redact import redact
from session_close.review import log

NOTHING = "No durable state changes detected"
_MOVED_CHARACTERS = 60  # a moved line does not change, so its start is enough to know it by
_DROPPED_CHARACTERS = 100
_QUOTE_CHARACTERS = 160
_MOST_DROPPED_OF_MANY_SESSIONS = 20
SPEAKERS = {"user": "You", "assistant": "Assistant", "tool": "Tool output", "git": "Git", "file": "File"}


def text_lines(edit: FileEdit) -> tuple[list[str], list[str]]:
    """An edit's lines before and after."""
    return _lines(edit.before), _lines(edit.after)


def unified(edits: Sequence[FileEdit], context: int = 2) -> str:
    lines: list[str] = []
    for edit in edits:
        old_name = "/dev/null" if edit.before is None else one_line(edit.path)
        new_name = "/dev/null" if edit.after is None else one_line(edit.path)
        before, after = text_lines(edit)
        lines += difflib.unified_diff(before, after, old_name, new_name, n=context, lineterm="")
    return "".join(line + "\n" for line in lines)


def _lines(data: bytes | None) -> list[str]:
    text = fs.readable(data or b"")
    if not text:
        return []
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return printable(redact(text)).removesuffix("\n").split("\n")


def data(proposal: Proposal, preview: Preview) -> dict[str, Any]:
    """Describe a proposal as data that can be written as JSON."""
    return {
        "id": proposal.id or None,
        "session": proposal.latest_source.id or None,
        "sessions": [_session_data(closed) for closed in proposal.sessions if closed.source.id],
        "extractor": proposal.extractor,
        "projects": [project.data() for project in proposal.projects],
        "diff": unified(preview.edits),
        "changes": [_change_data(change, proposal, preview) for change in proposal.changes],
        "dropped": [{"claim": dropped.claim, "reason": dropped.reason} for dropped in proposal.dropped],
        "warnings": [*proposal.warnings, *preview.warnings],
        "tokens": {"input": proposal.input_tokens, "output": proposal.output_tokens},
    }


def _session_data(closed: ClosedSession) -> dict[str, Any]:
    source = closed.source
    return {"id": source.id, "agent": source.agent, "date": iso_date(source.at), "stays_open": not closed.projects}


def _change_data(change: Change, proposal: Proposal, preview: Preview) -> dict[str, Any]:
    return {
        "n": change.n,
        "project": proposal.project_of(change).name,
        "file": proposal.path_of(change),
        "section": change.section,
        "op": change.op,
        "before": change.before,
        "after": change.after,
        "selected": change.selected,
        "warnings": _warnings(change, preview),
        "type": change.type,
        "origin": change.origin,
        "note": bool(change.note),
        "quote": change.evidence.quote,
        "speaker": change.evidence.speaker,
        "evidence_file": change.evidence.file or None,
        "session": change.source.id or None,
        "to_file": proposal.destination_of(change) or None,
        "to_section": change.to_section or None,
        "shared": proposal.is_shared(change),
        "done": change.ends_done,
        "merged": [line.text for line in change.merged],
        "guard": change.guard and asdict(change.guard),
    }


def text(proposal: Proposal, preview: Preview, *, with_diff: bool = True) -> str:
    """Write the numbered changes. Without the diff each fact is there once, and what else is written is listed."""
    if proposal.changes:
        lines = [_title(proposal), *_changes(proposal, preview), *_record_lines(proposal)]
    else:
        lines = [_nothing_to_do(proposal), *_record_lines(proposal)]
    if proposal.dropped:
        lines += ["", *_not_saved(proposal)]
    warnings = (*proposal.warnings, *preview.warnings)
    if warnings:
        lines.append("")
        lines += [f"Warning: {warning}" for warning in warnings]
    if preview.edits and with_diff:
        diff = unified(preview.edits, context=1)
        lines += ["", "The ticked changes make this diff:", diff.removesuffix("\n")]
    elif preview.edits:
        lines += _side_effects(proposal, preview)
    return printable("\n".join(lines))


def _nothing_to_do(proposal: Proposal) -> str:
    if refused := sum(dropped.corrects for dropped in proposal.dropped):
        return f"{count(refused, 'correction')} could not be made, so memory still says what it said"
    if proposal.origin == "tidy":
        return "Nothing to tidy"
    if proposal.origin == "share":
        return f"Already shared in {proposal.projects[0].shared_file}"
    if proposal.origin == "remember":
        return "Nothing to add"
    return NOTHING


def record_notes(proposal: Proposal) -> list[tuple[str, str]]:
    """List a model's notes for the next session, each with its label. The write approves them too."""
    if proposal.origin == "rules" or not proposal.sessions:
        return []
    handoff = proposal.sessions[-1].handoff
    changed = [change.after for change in proposal.changes if change.after]
    notes = [("Last task", handoff.last_task)]
    for line in log.unlike(handoff.decisions, changed):
        notes.append(("Decided", line))
    refused = log.refused_texts(proposal)
    for label, line in (*(("Open", line) for line in handoff.open_threads), ("Next", handoff.next_action)):
        notes.append((label if log.unlike([line], refused) else f"{label} (left out, like its change)", line))
    return [(label, line) for label, line in notes if line]


def audience(proposal: Proposal, change: Change) -> str:
    """Say whether a change's file is shared or private. It is empty where nothing is shared."""
    project = proposal.project_of(change)
    if not project.shared_file or change.origin == "setup":
        return ""
    return "shared" if places.is_shared(project, change.file) else "private"


def destination(change: Change) -> str:
    """Name where a change moves its item: the file or, within one file, the section."""
    return change.to_section if change.to_file == change.file else places.name_of(change.to_file)


def names_session(proposal: Proposal, change: Change) -> bool:
    """Whether a change must say which session it is from: it is a note, or a session's own among several."""
    return bool(change.note) or (len(proposal.sessions) > 1 and change.origin in ("event", "passed-over"))


def session_name(source: Source) -> str:
    return f"{source.agent} session {short_id(source.id)}, {iso_date(source.at)}"


def span_of_sessions(proposal: Proposal) -> str:
    sessions = count(len(proposal.sessions), "session")
    first_day = iso_date(proposal.sessions[0].source.at)
    last_day = iso_date(proposal.latest_source.at)
    if first_day == last_day:
        return f"{sessions}, {first_day}"
    return f"{sessions}, {first_day} to {last_day}"


def _not_saved(proposal: Proposal) -> list[str]:
    shown = proposal.dropped
    if len(proposal.sessions) > 1:
        shown = shown[-_MOST_DROPPED_OF_MANY_SESSIONS:]
    lines = [f"Not saved ({len(proposal.dropped)})"]
    for dropped in shown:
        claim = shorten(dropped.claim, _DROPPED_CHARACTERS)
        lines.append(f"  {claim}: {dropped.reason}")
    earlier = len(proposal.dropped) - len(shown)
    if earlier:
        lines.append(f"  and {earlier} more from earlier sessions, which the review and --json list")
    return lines


def _title(proposal: Proposal) -> str:
    source = proposal.latest_source
    project_names = ", ".join(project.name for project in proposal.projects)
    parts = [f"Proposal {proposal.id}", project_names]
    if len(proposal.sessions) > 1:
        parts.append(span_of_sessions(proposal))
    elif source.id:
        parts += [source.agent, iso_date(source.at)]
    parts.append(f"via {proposal.extractor}")
    all_changes = count(len(proposal.changes), "change")
    parts.append(f"{len(proposal.selected)} of {all_changes} ticked")
    return " · ".join(parts)


def _changes(proposal: Proposal, preview: Preview) -> Iterator[str]:
    """Yield the numbered changes under their files and sections."""
    for path, in_file in groupby(proposal.changes, proposal.path_of):
        file_changes = list(in_file)
        readers = audience(proposal, file_changes[0])
        yield f"\n{path} ({readers})" if readers else f"\n{path}"
        for section, in_section in groupby(file_changes, lambda change: change.section):
            changes = list(in_section)
            yield "  " + " · ".join([section or os.path.basename(path), *section_notes(proposal, changes[0])])
            for change in changes:
                yield from _numbered(proposal, change, preview)


def section_notes(proposal: Proposal, first_change: Change) -> list[str]:
    """Say how a section is merged, and how many of its lines were confirmed. A plain edit of a file has neither."""
    if first_change.is_verbatim:
        return []
    kept = proposal.kept_beside(first_change)
    return [first_change.strategy, f"{len(kept)} kept"] if kept else [first_change.strategy]


def _numbered(proposal: Proposal, change: Change, preview: Preview) -> Iterator[str]:
    box = "[x]" if change.selected else "[ ]"
    first, *rest = describe(change, preview)
    if names_session(proposal, change):
        rest.append(f"{'noted in' if change.note else 'from'} {session_name(change.source)}")
    yield f"  {change.n:>2}. {box} {first}"
    for line in rest:
        yield f"          {line}"


def _side_effects(proposal: Proposal, preview: Preview) -> list[str]:
    """List what the ticked changes write besides their own lines: new files, headings and index lines."""
    own_texts = []
    for change in proposal.selected:
        own_texts += [change.after or "", *change.old_texts, *change.nested]
    own_keys = [bullet.wording(text) for text in own_texts if text]
    effects = []
    for edit in preview.edits:
        name = os.path.basename(edit.path)
        if edit.before is None and name != catalog.INDEX:
            effects.append(f"  {name} is created")
            continue
        before, after = text_lines(edit)
        old_lines = set(before)
        for line in after:
            if not line.strip() or line in old_lines:
                continue
            line_key = bullet.wording(line)
            if not any(key in line_key for key in own_keys):
                effects.append(f"  {name}: {line}")
    return ["", "Also written", *effects] if effects else []


def _record_lines(proposal: Proposal) -> list[str]:
    notes = [f"  {label}: {line}" for label, line in record_notes(proposal)]
    if not notes:
        return []
    if proposal.changes:
        return ["\nFor the session record; this handoff is kept once the proposal is applied", *notes]
    if proposal.proves_nothing:
        return ["The handoff is not kept, and the session stays open."]
    if not proposal.sessions[-1].turns:
        return ["The handoff is not kept, since there is no open session to record."]
    return ["The handoff is kept for the next session."]


def describe(change: Change, preview: Preview) -> Iterator[str]:
    """Yield the lines that show one change: its texts, its evidence and its warnings."""
    yield from _texts(change)
    if change.done and change.op != "complete":
        yield "✓ marked as done"
    if change.to_file and change.op != "move":
        yield f"→ {destination(change)}"
    if change.evidence.speaker:
        yield _evidence(change)
    if change.guard:
        yield change.guard.summary
    for warning in _warnings(change, preview):
        yield f"! {warning}"


def _evidence(change: Change) -> str:
    evidence = change.evidence
    who = evidence.file or SPEAKERS[evidence.speaker]
    if evidence.quote and evidence.quote in (change.after or ""):
        return f"{who}, in these words"
    return f'{who}: "{shorten(evidence.quote, _QUOTE_CHARACTERS)}"'


def removed_lines(change: Change) -> list[str]:
    """List the lines that a change takes out of memory. One that is only moved or ticked off is not among them."""
    if change.op == "retire":
        return [change.text, *(f"  {line}" for line in change.nested)]
    if change.op == "move" or (change.op == "complete" and change.text == change.before):
        return []
    return list(change.old_texts)


def _texts(change: Change) -> Iterator[str]:
    for line in removed_lines(change):
        yield f"- delete {line}" if change.op == "delete" else f"- {line}"
    if change.op == "move":
        yield f"→ {destination(change)}: {shorten(change.text, _MOVED_CHARACTERS)}"
    elif change.op == "complete":
        yield f"✓ {change.text}"
    elif change.op not in ("retire", "delete"):
        for line in change.text.split("\n"):
            yield f"+ {line}"


def _warnings(change: Change, preview: Preview) -> list[str]:
    warnings = list(change.warnings)
    if change.n in preview.conflicts:
        warnings.append(f"conflict: {preview.conflicts[change.n]}")
    return warnings
