"""What the detail pane says about a row: the edit, why to doubt it, and the evidence for it."""

from rich.text import Text

from session_close.flows.numbered_diff import SPEAKERS
from session_close.model.event import GATES
from session_close.model.proposal import Change, Dropped, Evidence
from session_close.text import one_line
from session_close.tui import diff
from session_close.tui.desk import Draft
from session_close.tui.lines import (
    ACCENT,
    ADDED,
    BLANK,
    QUIET,
    REMOVED,
    Line,
    caution,
    label,
    moment,
    prose,
    short_path,
)
from session_close.tui.rows import Row

_GATES = dict(zip(GATES, ("durable", "specific", "needed later"), strict=True))


def describe(row: Row | None, draft: Draft) -> list[Line]:
    if row is None:
        return prose("No durable state changes detected.", QUIET)
    if row.change:
        return _change(row.change, row.conflict, draft)
    if row.kind == "dropped":
        return _dropped(draft.proposal.dropped[row.number])
    if row.kind == "warnings":
        return [caution(warning) for warning in draft.warnings]
    if row.kind == "not-saved":
        return prose("What came up in the session and was left out, each with its reason.", QUIET)
    return [
        line
        for path in dict.fromkeys(map(draft.proposal.path_of, row.changes))
        for line in prose(short_path(path), QUIET)
    ]


def _change(change: Change, conflict: str, draft: Draft) -> list[Line]:
    notes = [caution(f"Conflict: {conflict}", REMOVED)] if conflict else []
    notes += map(caution, change.warnings)
    if change.rejected:
        notes += prose("Rejected: it will not be offered again without new evidence.", QUIET)
    parts = [_edit(change, draft) + notes, _evidence(change)]
    if change.proposed and change.proposed != change.after:
        parts.append(prose(f"Before your edit: {change.proposed}", QUIET))
    kept = draft.proposal.kept_beside(change)
    if kept:
        parts.append(prose(f"Kept in {change.section}", QUIET) + [Line(label(t, QUIET), Text("  ")) for t in kept])
    return _spaced(parts)


def _edit(change: Change, draft: Draft) -> list[Line]:
    before, after = one_line(change.before or ""), one_line(change.after or "")
    if change.op == "complete":
        return [Line(Text.assemble((before, ADDED), (" · marked as done", QUIET)), Text("✓ ", ADDED))]
    if change.op == "delete":
        paths = [Line(label(short_path(path), QUIET), Text("  ")) for path in draft.proposal.deleted_paths(change)]
        return diff.replaced([before], []) + paths
    if change.op == "retire":
        return diff.replaced([before, *(f"  {one_line(line)}" for line in change.nested)], [])
    return diff.replaced([before] if change.op == "revise" else [], [after])


def _evidence(change: Change) -> list[Line]:
    evidence, lines = change.evidence, []
    quote = label(f"“{evidence.quote}”", "italic")
    if evidence.speaker:
        lines = [Line(Text.assemble(_said(evidence), (" · quote found", QUIET))), Line(quote)]
    elif evidence.quote:
        lines = [Line(Text.assemble(quote, (" · ", QUIET), ("unverified", "bold")))]
    elif change.origin == "git":
        lines = prose("From git.", QUIET)
    # No extractor judged what code offers by itself, nor a Status line that is simply not restated.
    if change.origin != "event" or not lines:
        return lines
    gates = [
        Text.assemble((f"{name} ✗", f"bold {REMOVED}"))
        if gate in change.failed_gates
        else Text.assemble((name, QUIET), (" ✓", ADDED))
        for gate, name in _GATES.items()
    ]
    return [*lines, Line(Text("  ").join(gates))]


def _said(evidence: Evidence) -> Text:
    speaker = label(SPEAKERS.get(evidence.speaker, evidence.speaker), "bold")
    return Text.assemble(speaker, (f", {moment(evidence.at)}" if evidence.at else "", QUIET))


def _dropped(dropped: Dropped) -> list[Line]:
    reason = [caution(f"Not saved: {dropped.reason}")]
    if dropped.rescue is None:
        return _spaced([prose(dropped.claim) + reason])
    reason += prose(f"Space rescues it into {dropped.rescue.section}.", QUIET, 2)
    return _spaced([prose(dropped.claim) + reason, _evidence(dropped.rescue)])


def turns(evidence: Evidence) -> list[Line]:
    """The conversation around a quote, with a bar beside the turn that holds it."""
    parts = []
    for excerpt in evidence.context:
        speaker = _said(evidence) if excerpt.quoted else label(SPEAKERS.get(excerpt.role, excerpt.role), "bold")
        bodies = [line.body for line in prose(excerpt.text)]
        for body in bodies if excerpt.quoted and evidence.quote else ():
            body.highlight_words([evidence.quote], "bold underline", case_sensitive=False)
        bar = "▌ " if excerpt.quoted else "  "
        parts.append([Line(body, Text(bar, ACCENT), bar) for body in (speaker, *bodies)])
    return _spaced(parts)


def _spaced(parts: list[list[Line]]) -> list[Line]:
    return [line for part in parts if part for line in (*part, BLANK)][:-1]
