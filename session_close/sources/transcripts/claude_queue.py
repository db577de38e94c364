"""Messages that were typed while Claude Code worked. Some versions keep them only in the log of their queue."""

import re

from msgspec import Struct

from session_close.sources.transcripts import claude_text
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.entry import Entry
from session_close.sources.transcripts.fields import Record, joined, string

# A notification of the harness, or a slash command, which gets a record of its own in other words.
_NOT_PROSE = r"""<[a-z]+[-_]|\{\s*"|/[\w:.-]+(?:\s|$)"""


class _Queued(Struct, frozen=True):
    text: str
    entries: list[Entry]


class Queue:
    """A message counts from when it was queued, and is withdrawn if it is taken back or gets a record of its own.

    Messages are matched by their text, since most operations do not say which one they are about.
    """

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._unrecorded: list[_Queued] = []
        self._withdrawn: set[Entry] = set()

    def take(self, record: Record) -> None:
        operation = record.get("operation")
        text = joined(record.get("content")).strip()
        if operation == "enqueue":
            self._add(text, record.get("timestamp"))
        elif operation == "popAll" or _is_cancellation(record):
            self._take_back(text)

    def note_recorded(self, blocks: list[str]) -> None:
        """Withdraw the queued messages that a record holds. Several can be sent as one, on lines of their own."""
        if not self._unrecorded:
            return
        recorded = "\n".join(["", *map(str.strip, blocks), ""])
        for queued in list(self._unrecorded):
            for form in (f"\n{queued.text}\n", f">{queued.text}<"):
                if form in recorded:
                    recorded = recorded.replace(form, "\n", 1)
                    self._withdraw(queued)
                    break

    def drop_withdrawn(self) -> None:
        if self._withdrawn:
            entries = self.conversation.entries
            self.conversation.entries = [entry for entry in entries if entry not in self._withdrawn]

    def _add(self, text: str, timestamp: object) -> None:
        if not text or re.match(_NOT_PROSE, text):
            return
        conversation = self.conversation
        start = len(conversation.entries)
        conversation.enter("queued", timestamp)
        claude_text.tell(conversation, text, human=True)
        self._unrecorded.append(_Queued(text, conversation.entries[start:]))

    def _take_back(self, text: str) -> None:
        """Withdraw the latest message with this text or, with no text, the latest of all."""
        for queued in reversed(self._unrecorded):
            if text in ("", queued.text):
                self._withdraw(queued)
                return

    def _withdraw(self, queued: _Queued) -> None:
        self._unrecorded.remove(queued)
        self._withdrawn.update(queued.entries)


def _is_cancellation(record: Record) -> bool:
    """Whether a message left the queue unsent. One that is given to the model in mid-turn is also "removed"."""
    reason = string(record.get("reason"))
    return record.get("operation") == "remove" and reason != "" and not reason.startswith("absorbed")
