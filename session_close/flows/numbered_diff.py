"""A proposal where there is no terminal: the numbered diff as text, and as data."""

import os
from collections.abc import Iterator
from typing import Any

from session_close.model.proposal import Change, Preview, Proposal
from session_close.reconcile.diff import unified
from session_close.text import count, iso_date, printable, shorten

NOTHING = "No durable state changes detected"
SPEAKERS = {"user": "You", "assistant": "Assistant", "tool": "Tool output", "git": "Git"}


def data(proposal: Proposal, preview: Preview) -> dict[str, Any]:
    names = {project.key: project.name for project in proposal.projects}
    return {
        "id": proposal.id or None,
        "session": proposal.latest_source.id or None,
        "extractor": proposal.extractor,
        "projects": [
            {"name": p.name, "root": p.root, "memory_file": p.memory_file, "reasons": list(p.reasons)}
            for p in proposal.projects
        ],
        "diff": unified(preview.edits),
        "changes": [
            {
                "n": change.n,
                "project": names[change.project],
                "file": proposal.path_of(change),
                "section": change.section,
                "op": change.op,
                "before": change.before,
                "after": change.after,
                "selected": change.selected,
                "warnings": _warnings(change, preview),
                "type": change.type,
                "origin": change.origin,
                "quote": change.evidence.quote,
                "speaker": change.evidence.speaker,
            }
            for change in proposal.changes
        ],
        "dropped": [{"claim": dropped.claim, "reason": dropped.reason} for dropped in proposal.dropped],
        "warnings": [*proposal.warnings, *preview.warnings],
        "tokens": {"input": proposal.input_tokens, "output": proposal.output_tokens},
    }


def text(proposal: Proposal, preview: Preview) -> str:
    lines = (
        list(_changes(proposal, preview))
        if proposal.changes
        else ["Nothing to tidy" if proposal.origin == "tidy" else NOTHING]
    )
    if proposal.dropped:
        lines += ["", f"Not saved ({len(proposal.dropped)})"]
        lines += [f"  {shorten(dropped.claim, 100)}: {dropped.reason}" for dropped in proposal.dropped]
    if warnings := (*proposal.warnings, *preview.warnings):
        lines += ["", *(f"Warning: {warning}" for warning in warnings)]
    if preview.edits:
        lines += ["", "The ticked changes make this diff:", unified(preview.edits, context=1).removesuffix("\n")]
    return printable("\n".join(lines))


def record_notes(proposal: Proposal) -> list[tuple[str, str]]:
    """A model's notes for the next session, each with its label. The write approves them too."""
    if proposal.origin == "rules":
        return []
    notes = []
    for closed in proposal.sessions:
        handoff = closed.handoff
        notes.append(("Last task", handoff.last_task))
        notes += [("Decided", line) for line in handoff.decisions]
        notes += [("Open", line) for line in handoff.open_threads]
        notes.append(("Next", handoff.next_action))
    return [(label, line) for label, line in notes if line]


def _changes(proposal: Proposal, preview: Preview) -> Iterator[str]:
    source = proposal.latest_source
    origin = [source.agent, iso_date(source.at)] if source.id else []
    about = " · ".join([", ".join(project.name for project in proposal.projects), *origin, f"via {proposal.extractor}"])
    ticked = f"{len(proposal.selected)} of {count(len(proposal.changes), 'change')} ticked"
    yield f"Proposal {proposal.id} · {about} · {ticked}"
    file = section = None
    for change in proposal.changes:
        path = proposal.path_of(change)
        if path != file:
            yield f"\n{path}"
        if (path, change.section) != (file, section):
            kept = len(proposal.kept_beside(change))
            heading = f"  {change.section or os.path.basename(path)} · {change.strategy}"
            yield f"{heading} · {kept} kept" if kept else heading
        file, section = path, change.section
        first, *rest = _body(change, preview)
        yield f"  {change.n:>2}. [{'x' if change.selected else ' '}] {first}"
        yield from (f"          {line}" for line in rest)
    if notes := record_notes(proposal):
        yield "\nFor the session record"
        yield from (f"  {label}: {line}" for label, line in notes)


def _body(change: Change, preview: Preview) -> Iterator[str]:
    if change.op == "complete":
        yield f"✓ {change.before}"
    elif change.before is not None:
        yield f"- delete {change.before}" if change.op == "delete" else f"- {change.before}"
    if change.op == "retire":
        yield from (f"-   {line}" for line in change.nested)
    if change.op in ("add", "revise"):
        yield f"+ {change.after}"
    if change.evidence.speaker:
        yield f'{SPEAKERS[change.evidence.speaker]}: "{shorten(change.evidence.quote, 160)}"'
    yield from (f"! {warning}" for warning in _warnings(change, preview))


def _warnings(change: Change, preview: Preview) -> list[str]:
    conflict = preview.conflicts.get(change.n)
    return [*change.warnings, *([f"conflict: {conflict}"] if conflict else [])]
