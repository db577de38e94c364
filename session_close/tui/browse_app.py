"""What each key of the browser does. It writes nothing: its edits go on to the usual review."""

from session_close.errors import SessionCloseError
from session_close.flows.browse import Browser, Destination
from session_close.model.proposal import Change
from session_close.reconcile.project_memory import Fact
from session_close.text import count
from session_close.tui.browse_screen import BrowseScreen
from session_close.tui.edit_dialog import EditDialog
from session_close.tui.help_dialog import browse_help_dialog
from session_close.tui.list_app import ListApp
from session_close.tui.move_dialog import MoveDialog


class BrowseApp(ListApp[list[Change]]):
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._edits: dict[int, Change] = {}  # by position among the browser's facts
        self._lines = BrowseScreen(browser, self._edits)
        self._warned_of: dict[int, Change] = {}
        super().__init__(self._lines)

    def _editable_line(self) -> tuple[int, Fact]:
        row = self._lines.current
        if row is None:
            raise SessionCloseError("Move to a line first.")
        fact = self._browser.facts[row.number]
        self._browser.check_editable(fact)
        return row.number, fact

    def _set_edit(self, number: int, change: Change | None) -> None:
        if change:
            self._edits[number] = change
        else:
            self._edits.pop(number, None)
        self._lines.redraw()

    async def action_edit(self) -> None:
        number, fact = self._editable_line()
        earlier = self._edits.get(number)

        def reword(text: str) -> None:
            self._set_edit(number, self._browser.reword(fact, text, earlier))

        wording = earlier.after if earlier else None
        title = f"Edit the wording · {fact.item.section.name or fact.document.name}"
        await self.push_screen(EditDialog(title, wording or fact.item.text, reword))

    async def action_move(self) -> None:
        number, fact = self._editable_line()
        destinations = self._browser.destinations(fact)
        places = []
        for destination in destinations:
            kind = "topic" if destination.topic else "section"
            places.append((destination.topic or destination.section, kind))

        def move(chosen: int) -> None:
            self._move(number, destinations[chosen])

        await self.push_screen(MoveDialog(fact.item.section.name or fact.document.name, places, move))

    async def action_topic(self) -> None:
        number, fact = self._editable_line()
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
        number, fact = self._editable_line()
        earlier = self._edits.get(number)
        if earlier and earlier.op == "retire":
            self._set_edit(number, None)
        else:
            self._set_edit(number, self._browser.retire(fact))

    def action_keep(self) -> None:
        number, _ = self._editable_line()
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
