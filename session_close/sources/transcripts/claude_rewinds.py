"""Leaving out what the user took back in Claude Code, whose transcript keeps an abandoned branch."""

from collections.abc import Container

from session_close.sources.transcripts.conversation import Conversation


class Rewinds:
    """Two prompts with one parent are a rewind. Walking the tree instead would lose turns to dangling links."""

    def __init__(self, conversation: Conversation, record_ids: Container[str]) -> None:
        self.conversation = conversation
        self.unanswered_root = ""  # the prompt that has no parent, until a record names it as its own
        self._record_ids = record_ids
        self._prompts: dict[str, int] = {}  # by parent, in order: the position of the first entry of its prompt
        self._prompt_ids: set[str] = set()
        self._root_answered = False
        self._abandoned: list[tuple[float, float]] = []

    def covers(self, at: float) -> bool:
        """Whether a moment falls in a branch that was abandoned."""
        return any(start <= at < end for start, end in self._abandoned)

    def note_parent(self, parent: object) -> None:
        if parent == self.unanswered_root:
            self._root_answered = True
            self.unanswered_root = ""

    def note_prompt(self, prompt_id: str, parent: str, start: int) -> None:
        """Take note of a prompt whose entries begin at `start`, and drop the branch that it replaces."""
        if prompt_id in self._prompt_ids:
            return
        self._prompt_ids.add(prompt_id)
        if parent in self._prompts and self._is_real_link(parent):
            start = self._abandon(parent, start)
        if not parent and parent not in self._prompts and not self._root_answered:
            self.unanswered_root = prompt_id
        self._prompts.setdefault(parent, start)

    def _is_real_link(self, parent: str) -> bool:
        """Whether sharing this parent means anything. A record can be lost, and some files link none."""
        if parent:
            return parent in self._record_ids
        return self._root_answered

    def _abandon(self, parent: str, end: int) -> int:
        """Drop the entries from `parent`'s earlier prompt up to `end`. Return where the new prompt now starts."""
        entries = self.conversation.entries
        start = self._prompts[parent]
        self._abandoned.append((entries[start].at, entries[end].at))
        # A rewind does not take a pull request back.
        entries[start:end] = [entry for entry in entries[start:end] if entry.kind == "pr"]
        while parent in self._prompts:
            self._prompts.popitem()
        return start
