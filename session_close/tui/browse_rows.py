"""What the browser shows: a row for each line under its file and section, and the details of one line."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from session_close.flows.history import VERBS, Committed, Step
from session_close.flows.numbered_diff import SPEAKERS, destination
from session_close.model.proposal import Change
from session_close.reconcile.project_memory import Fact
from session_close.text import short_id
from session_close.tui import diff
from session_close.tui.lines import BLANK, QUIET, Line, label, prose, short_path
from session_close.tui.rows import Row


def outline(facts: Sequence[Fact], edits: Mapping[int, Change], wanted: str) -> list[Row]:
    """List the lines that hold every word of `wanted`. `edits` and the rows' numbers are positions in `facts`."""
    words = wanted.casefold().split()
    rows = []
    document = None
    section = ""
    for number, fact in enumerate(facts):
        if not _matches(fact, words):
            continue
        if fact.document is not document:
            document = fact.document
            section = ""
            rows.append(Row("document", document.name))
        if fact.item.section.name != section:
            section = fact.item.section.name
            rows.append(Row("section", section))
        rows.append(_line_row(number, fact, edits.get(number)))
    return rows


def _matches(fact: Fact, words: list[str]) -> bool:
    text = f"{fact.item.text} {fact.item.section.name} {fact.document.name}".casefold()
    return all(word in text for word in words)


def _line_row(number: int, fact: Fact, edit: Change | None) -> Row:
    item = fact.item
    if edit is None:
        note = "done" if item.is_finished else ""
        return Row("line", item.text, note, number)
    note = f"to {destination(edit)}" if edit.to_file else ""
    text = edit.after or item.text
    return Row("line", text, note, number, changes=(edit,))


def describe(fact: Fact, edit: Change | None, history: Sequence[Step], committed: Committed | None) -> list[Line]:
    """Show a line or its edit, where it is, and how it came to be."""
    path = short_path(fact.document.path)
    line_number = fact.item.line.start + 1
    lines = _text(fact, edit)
    lines += prose(f"{path}:{line_number}", QUIET)
    if committed:
        summary = f"{committed.date} committed by {committed.author} in {short_id(committed.commit)}"
        lines.append(BLANK)
        lines += prose(summary.strip(), "bold")
    for step in history:
        lines.append(BLANK)
        lines += _step(step, fact.item.text)
    if not history and not committed:
        lines.append(BLANK)
        lines += prose("Written by hand, so there is no evidence for it.", QUIET)
    return lines


def _text(fact: Fact, edit: Change | None) -> list[Line]:
    text = fact.item.text
    if edit and edit.op == "retire":
        nested = [f"  {line}" for line in edit.nested]
        return diff.replaced([text, *nested], [])
    if edit and edit.op == "revise":
        return diff.replaced([text], [edit.after or ""])
    return [Line(label(text))]


def _step_heading(step: Step) -> Line:
    """Say when and where a step was made."""
    verb = VERBS[step.op].removesuffix(" to").removesuffix(" into")
    origin = f"write {step.write}"
    if step.session:
        origin = f"{step.agent} {short_id(step.session)}"
    when = label(f"{step.date} {verb}", "bold")
    where = label(f"· {origin}", QUIET)
    return Line(Text.assemble(when, " ", where))


def _step(step: Step, present_text: str) -> list[Line]:
    lines = [_step_heading(step)]
    if step.text != present_text:
        lines += prose(step.text, QUIET)
    if step.quote:
        speaker = SPEAKERS.get(step.speaker, "Unverified")
        quote = label(f"“{step.quote}”", "italic")
        lines.append(Line(Text.assemble(f"{speaker}: ", quote)))
    elif step.speaker == "git":
        lines += prose("From git.", QUIET)
    return lines
