"""A line of memory that still holds, as the resume and recall both give it to an agent."""

from typing import Literal, NamedTuple

# Its file: the memory file, one of its topics, the personal file, or one that Claude Code keeps by itself.
FileKind = Literal["main", "topic", "personal", "host"]


class KnownLine(NamedTuple):
    text: str
    role: str
    heading: str
    file: str
    kind: FileKind
    context: str = ""  # the subheading or the line that it stands under, or its checkbox
    from_git: bool = False  # the branch or the uncommitted files, as the last close found them
    caveat: str = ""  # why it may no longer be true

    @property
    def in_full(self) -> str:
        """The line for a reader who sees nothing around it."""
        text = self.context + self.text
        return f"{text} [{self.caveat}]" if self.caveat else text
