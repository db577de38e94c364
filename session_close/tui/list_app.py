"""What the review and the browser share as apps: their look, and one error boundary."""

from typing import Any, ClassVar

from session_close.errors import SessionCloseError
from session_close.tui.keyboard import OrderedKeysApp, Result
from session_close.tui.list_screen import ListScreen
from session_close.tui.page import bind


class ListApp(OrderedKeysApp[Result], inherit_bindings=False):
    TITLE = "session-close"
    CSS_PATH = "review.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar = bind({"ctrl+c,ctrl+q": "quit"})

    def __init__(self, list_screen: ListScreen) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self._list_screen = list_screen

    def get_default_screen(self) -> ListScreen:
        return self._list_screen

    def before_key(self) -> None:
        self._list_screen.alert("")

    async def run_action(self, *args: Any, **kwargs: Any) -> bool:
        """The one error boundary: an expected failure is shown, and the app stays open."""
        try:
            return await super().run_action(*args, **kwargs)
        except SessionCloseError as error:
            self._list_screen.alert(str(error))
            return True

    def close_dialogs(self) -> None:
        while self.screen is not self._list_screen:
            self.pop_screen()
