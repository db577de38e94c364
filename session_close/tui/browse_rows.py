"""What the browser shows: a row for each line under its file and section, and the details of one line."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from rich.text import Text

from session_close.flows.history import VERBS, Step
from session_close.flows.numbered_diff import SPEAKERS, destination
from session_close.model.proposal import Change
from session_close.reconcile.project_memory import Fact
from session_close.tui import diff
from session_close.tui.lines import BLANK, QUIET, Line, label, prose, short_path
from session_close.tui.rows import Row

_SHORT_ID = 8


def outline(facts: Sequence[Fact], edits: Mapping[int, Change], wanted: str) -> list[Row]:
    """List the lines that hold every word of `wanted`. `edits` and the rows' numbers are positions in `facts`."""
    words = wanted.casefold().split()
    numbers = [number for number, fact in enumerate(facts) if _matches(fact, words)]
    rows = []
    for document, in_file in groupby(numbers, lambda number: facts[number].document):
        rows.append(Row("document", document.name))
        for section, in_section in groupby(in_file, lambda number: facts[number].item.section.name):
            if section:
                rows.append(Row("section", section))
            rows += [_line_row(number, facts[number], edits.get(number)) for number in in_section]
    return rows


def _matches(fact: Fact, words: list[str]) -> bool:
    text = f"{fact.item.text} {fact.item.section.name} {fact.document.name}".casefold()
    return all(word in text for word in words)


def _line_row(number: int, fact: Fact, edit: Change | None) -> Row:
    if edit is None:
        return Row("line", fact.item.text, "done" if fact.item.done else "", number)
    note = f"to {destination(edit)}" if edit.to_file else ""
    return Row("line", edit.after or fact.item.text, note, number, changes=(edit,))


def describe(fact: Fact, edit: Change | None, history: Sequence[Step]) -> list[Line]:
    """Show a line or its edit, where it is, and how it came to be."""
    lines = _text(fact, edit)
    lines += prose(f"{short_path(fact.document.path)}:{fact.item.line.start + 1}", QUIET)
    for step in history:
        lines += [BLANK, *_step(step, fact.item.text)]
    if not history:
        lines += [BLANK, *prose("Written by hand, so there is no evidence for it.", QUIET)]
    return lines


def _text(fact: Fact, edit: Change | None) -> list[Line]:
    text = fact.item.text
    if edit and edit.op == "retire":
        return diff.replaced([text, *(f"  {line}" for line in edit.nested)], [])
    if edit and edit.op == "revise":
        return diff.replaced([text], [edit.after or ""])
    return [Line(label(text))]


def _step(step: Step, present_text: str) -> list[Line]:
    verb = VERBS[step.op].removesuffix(" to").removesuffix(" into")
    origin = f"{step.agent} {step.session[:_SHORT_ID]}" if step.session else f"write {step.write}"
    lines = [Line(Text.assemble((f"{step.date} {verb}", "bold"), " ", label(f"· {origin}", QUIET)))]
    if step.text != present_text:
        lines += prose(step.text, QUIET)
    if step.quote:
        speaker = SPEAKERS.get(step.speaker, "Unverified")
        lines.append(Line(Text.assemble(f"{speaker}: ", label(f"“{step.quote}”", "italic"))))
    elif step.speaker == "git":
        lines += prose("From git.", QUIET)
    return lines
