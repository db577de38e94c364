"""The browser in a terminal. It reaches files only through a `Browser`."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.text import Text

from session_close.base.errors import SessionCloseError
from session_close.base.text import count, short_id
from session_close.memory.project_memory import Fact
from session_close.memory.traces import VERBS, Committed, Step
from session_close.model.proposal import Change
from session_close.review.text import SPEAKERS, destination
from session_close.review.tui import widgets
from session_close.review.tui.dialogs import EditDialog, MoveDialog, browse_help_dialog
from session_close.review.tui.list_app import ListApp, ListScreen
from session_close.review.tui.state import Row, matches
from session_close.review.tui.widgets import BLANK, QUIET, Line, bind, label, prose, short_path
from session_close.upkeep.browse import Browser, Destination


def outline(facts: Sequence[Fact], edits: Mapping[int, Change], wanted: str) -> list[Row]:
    """List the lines that hold every word of `wanted`. `edits` and the rows' numbers are positions in `facts`."""
    rows = []
    document = None
    section = ""
    for number, fact in enumerate(facts):
        if not matches(wanted, fact.item.text, fact.item.section.name, fact.document.name):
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
    lines = widgets.of_change(edit) if edit and edit.op != "move" else [Line(label(fact.item.text))]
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


class BrowseScreen(ListScreen):
    BINDINGS: ClassVar = bind(
        {
            "e": "app.edit",
            "m": "app.move",
            "t": "app.topic",
            "x": "app.retire",
            "u": "app.keep",
            "w": "app.review",
            "q": "app.quit",
            "question_mark": "app.help",
        }
    )

    def __init__(self, browser: Browser, edits: dict[int, Change]) -> None:
        super().__init__()
        self._browser = browser
        self._edits = edits

    def redraw(self) -> None:
        facts = self._browser.facts
        rows = outline(facts, self._edits, self.wanted)
        tally = count(len(facts), "line")
        if self.wanted:
            found = sum(row.kind == "line" for row in rows)
            tally = f"{found} of {tally}"
        self._show_heading(label(self._browser.project.name, "bold"), tally)
        self._list.show(rows)
        self._show_current_row()

    def _show_current_row(self) -> None:
        row = self.current
        keys = []
        if row is None:
            self._detail.show(prose("No line matches.", QUIET))
        else:
            fact = self._browser.facts[row.number]
            edit = self._edits.get(row.number)
            history = self._browser.history(fact)
            self._detail.show(describe(fact, edit, history, self._browser.committed(fact)))
            if edit:
                keys.append(("u", "undo"))
            keys += [("e", "reword"), ("x", "retire"), ("m", "move"), ("t", "topic")]
        always = [("q", "quit"), ("?", "help")]
        if self._edits:
            always.insert(0, ("w", f"review {len(self._edits)}"))
        self._show_keys(keys, always)

    def on_row_list_clicked(self) -> None:
        self._show_current_row()


class BrowseApp(ListApp[list[Change]]):
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._edits: dict[int, Change] = {}  # by position among the browser's facts
        self._lines = BrowseScreen(browser, self._edits)
        self._warned_of: dict[int, Change] = {}
        super().__init__(self._lines)

    def _current_line(self) -> tuple[int, Fact]:
        row = self._lines.current
        if row is None:
            raise SessionCloseError("Move to a line first.")
        return row.number, self._browser.facts[row.number]

    def _set_edit(self, number: int, change: Change | None) -> None:
        if change:
            self._edits[number] = change
        else:
            self._edits.pop(number, None)
        self._lines.redraw()

    async def action_edit(self) -> None:
        number, fact = self._current_line()
        earlier = self._edits.get(number)

        def reword(text: str) -> None:
            self._set_edit(number, self._browser.reword(fact, text, earlier))

        wording = earlier.after if earlier else None
        title = f"Edit the wording · {fact.item.section.name or fact.document.name}"
        await self.push_screen(EditDialog(title, wording or fact.item.text, reword))

    async def action_move(self) -> None:
        number, fact = self._current_line()
        destinations = self._browser.destinations(fact)
        places = []
        for place in destinations:
            places.append((place.topic or place.section, "topic" if place.topic else "section"))

        def move(chosen: int) -> None:
            self._move(number, destinations[chosen])

        await self.push_screen(MoveDialog(fact.item.section.name or fact.document.name, places, move))

    async def action_topic(self) -> None:
        number, fact = self._current_line()
        if not self._browser.can_go_to_topic(fact):
            raise SessionCloseError("Rules, Status, open backlog and personal lines do not go to a topic.")

        def move(topic: str) -> None:
            if not topic.strip():
                raise SessionCloseError("Name the topic.")
            self._move(number, Destination(topic=topic.strip()))

        await self.push_screen(EditDialog("Move to the topic, new or old, named", "", move))

    def _move(self, number: int, destination: Destination) -> None:
        fact = self._browser.facts[number]
        self._set_edit(number, self._browser.move(fact, destination, self._edits.get(number)))

    def action_retire(self) -> None:
        number, fact = self._current_line()
        earlier = self._edits.get(number)
        if earlier and earlier.op == "retire":
            self._set_edit(number, None)
        else:
            self._set_edit(number, self._browser.retire(fact))

    def action_keep(self) -> None:
        number, _ = self._current_line()
        self._set_edit(number, None)

    async def action_help(self) -> None:
        await self.push_screen(browse_help_dialog())

    def action_review(self) -> None:
        if not self._edits:
            raise SessionCloseError("There is nothing to review. Reword, move or retire a line first.")
        self.leave([self._edits[number] for number in sorted(self._edits)])

    async def action_quit(self) -> None:
        """Leave. If that would drop edits, say so once, and leave at the next try."""
        if self._edits and self._edits != self._warned_of:
            self._warned_of = dict(self._edits)
            self.close_dialogs()
            raise SessionCloseError(f"{count(len(self._edits), 'edit')} not written. Press w to review, or q to drop.")
        self.leave(None)


def run(browser: Browser) -> list[Change]:
    """Let the user go through the memory. Returns the edits that they want to review."""
    return BrowseApp(browser).run_to_end("The browser stopped unexpectedly.", "Nothing was written.") or []
