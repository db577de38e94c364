"""An app that takes keys strictly one at a time, however fast they come."""

import asyncio
from typing import TypeVar

from textual import events
from textual.app import App
from textual.message import Message

Result = TypeVar("Result")


class OrderedKeysApp(App[Result]):
    """An app that finishes with one key before it takes the next."""

    _has_left = False
    _enter_counts_from = 0.0

    def leave(self, result: Result | None) -> None:
        """Exit, and ignore the keys that are still queued."""
        self._has_left = True
        self.exit(result)

    def forget_enter(self) -> None:
        """Ignore any Enter typed until now: it cannot approve what was not yet on the screen."""
        self._enter_counts_from = Message().time

    def before_key(self) -> None:
        """Called before each key is handled."""

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        stale = isinstance(event, events.Key) and event.key == "enter" and event.time < self._enter_counts_from
        if self._has_left or stale:
            return
        self.before_key()
        await super().on_event(event)
        # Typed text goes through the focused widget's own queue, and must arrive before the Enter that follows it.
        handled = asyncio.Event()
        if self.focused and self.focused.call_later(handled.set):
            await handled.wait()
