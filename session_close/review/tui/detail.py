"""What the details say about a row: the edit, the evidence for it, and where it came from."""

from rich.text import Text

from session_close.model.event import GATES
from session_close.model.proposal import Change, Dropped, Evidence, Proposal
from session_close.review.text import SPEAKERS, destination, names_session, section_notes, session_name
from session_close.review.tui import widgets
from session_close.review.tui.row_list import MOST_CELLS
from session_close.review.tui.state import ReviewState, Row
from session_close.review.tui.widgets import (
    ACCENT,
    ADDED,
    BLANK,
    QUIET,
    REMOVED,
    Line,
    caution,
    day_and_time,
    label,
    prose,
    short_path,
)

_GATES = dict(zip(GATES, ("durable", "specific", "needed later"), strict=True))


def describe(row: Row, state: ReviewState) -> list[Line]:
    """Return the details of the row under the cursor."""
    if row.change:
        return _change(row.change, state)
    if row.kind == "moves":
        return _moves(row)
    if row.kind == "dropped":
        return _dropped(state.proposal.dropped[row.number])
    if row.kind == "warnings":
        return [caution(warning) for warning in state.warnings]
    if row.kind == "not-saved":
        return prose("What came up in the session and was left out, each with its reason.", QUIET)
    paths = [state.proposal.path_of(change) for change in row.changes]
    lines = []
    for path in dict.fromkeys(paths):
        lines += prose(short_path(path), QUIET)
    return lines


def _moves(row: Row) -> list[Line]:
    """List the lines that go to one destination, below every reason to doubt any of them."""
    warnings: list[str] = []
    for change in row.changes:
        warnings += change.warnings
    notes = [caution(warning) for warning in dict.fromkeys(warnings)]
    first = row.changes[0]
    lines = prose(f"These lines move unchanged to {destination(first)}.", QUIET)
    if first.origin == "budget":
        lines += prose("That brings this file back within its budget.", QUIET)
    lines += [_moved_line(change) for change in row.changes]
    return _spaced([notes, lines])


def _moved_line(change: Change) -> Line:
    return Line(label(change.before or ""), Text("→ ", ACCENT))


def _change(change: Change, state: ReviewState) -> list[Line]:
    notes = []
    if change.to_file:
        notes += prose(f"Goes to {destination(change)}", QUIET, 2)
    if change.done and change.op != "complete":
        notes += prose("Marked as done", QUIET, 2)
    if change.rejected:
        notes += prose("Rejected: it will not be offered again without new evidence.", QUIET)
    parts = [_edit(change, state) + notes, _evidence(change) + _origin(change, state.proposal), _trial(change)]
    if change.proposed and change.proposed != change.after:
        parts.append(prose(f"Before your edit: {change.proposed}", QUIET))
    kept = state.proposal.kept_beside(change)
    if kept:
        heading = prose(f"Kept in {change.section}", QUIET)
        parts.append(heading + [_indented(text) for text in kept])
    return _spaced(parts)


def _trial(change: Change) -> list[Line]:
    """List some of the past calls that a new guard would have stopped. Its row has their number."""
    if not (change.guard and change.guard.examples):
        return []
    calls = [Line(label(call), Text("• ", QUIET)) for call in change.guard.examples]
    return prose("It would have stopped, for example:", QUIET) + calls


def _origin(change: Change, proposal: Proposal) -> list[Line]:
    """Name a change's type or else what made it, how its section is merged, and its session."""
    kind = change.type or (change.op if change.origin == "event" else change.origin.replace("-", " "))
    names = [kind, *section_notes(proposal, change)]
    if names_session(proposal, change):
        names.append(f"from {session_name(change.source)}")
    return prose(" · ".join(names), QUIET)


def _edit(change: Change, state: ReviewState) -> list[Line]:
    if change.op == "add" and label(change.text).cell_len <= MOST_CELLS:
        return []  # its row says it all
    if change.op == "move":
        return [_moved_line(change), *map(_indented, change.nested)]
    if change.op == "complete":
        body = Text.assemble(label(change.text, ADDED), (" · marked as done", QUIET))
        return [*widgets.of_change(change), Line(body, Text("✓ ", ADDED))]
    paths = [_indented(short_path(path)) for path in state.proposal.deleted_paths(change)]
    return widgets.of_change(change) + paths


def _indented(text: str) -> Line:
    return Line(label(text, QUIET), Text("  "))


def _evidence(change: Change) -> list[Line]:
    evidence = change.evidence
    quote = label(f"“{evidence.quote}”", "italic")
    if evidence.speaker:
        found = Text.assemble(_speaker_and_time(evidence), (" · quote found", QUIET))
        lines = [Line(found), Line(quote)]
    elif evidence.quote:
        unverified = Text.assemble(quote, (" · ", QUIET), ("unverified", "bold"))
        lines = [Line(unverified)]
    else:
        return []
    if change.passed_gates or change.failed_gates:
        lines.append(_gates(change))
    return lines


def _gates(change: Change) -> Line:
    marks = []
    for gate, name in _GATES.items():
        if gate in change.failed_gates:
            marks.append(Text.assemble((f"{name} ✗", f"bold {REMOVED}")))
        elif gate in change.passed_gates:
            marks.append(Text.assemble((name, QUIET), (" ✓", ADDED)))
    return Line(Text("  ").join(marks))


def _speaker(role: str) -> Text:
    return label(SPEAKERS.get(role, role), "bold")


def _speaker_and_time(evidence: Evidence) -> Text:
    text = _speaker(evidence.file or evidence.speaker)
    if evidence.at:
        text.append(f", {day_and_time(evidence.at)}", QUIET)
    return text


def _dropped(dropped: Dropped) -> list[Line]:
    reason = [caution(f"Not saved: {dropped.reason}")]
    if dropped.rescue is None:
        return _spaced([prose(dropped.claim) + reason])
    reason += prose(f"Space rescues it into {dropped.rescue.section}.", QUIET, 2)
    return _spaced([prose(dropped.claim) + reason, _evidence(dropped.rescue)])


def turns(evidence: Evidence) -> list[Line]:
    """Show the conversation around a quote, with a bar beside the turn that holds it."""
    parts = []
    for excerpt in evidence.context:
        bodies = [line.body for line in prose(excerpt.text)]
        if excerpt.quoted:
            speaker = _speaker_and_time(evidence)
            bar = "▌ "
        else:
            speaker = _speaker(excerpt.role)
            bar = "  "
        if excerpt.quoted and evidence.quote:
            for body in bodies:
                body.highlight_words([evidence.quote], "bold underline", case_sensitive=False)
        parts.append([Line(body, Text(bar, ACCENT), bar) for body in (speaker, *bodies)])
    return _spaced(parts)


def _spaced(parts: list[list[Line]]) -> list[Line]:
    """Join the parts that are not empty, with a blank line between each two."""
    lines: list[Line] = []
    for part in parts:
        if lines and part:
            lines.append(BLANK)
        lines += part
    return lines
