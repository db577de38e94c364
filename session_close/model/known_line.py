"""A line of memory that still holds, as the resume and recall both give it to an agent."""

from typing import Literal, NamedTuple

# Its file: the memory file, a topic, the team's file or a topic of that, the personal file, or Claude Code's own.
FileKind = Literal["main", "topic", "shared", "shared-topic", "personal", "host"]


class KnownLine(NamedTuple):
    text: str
    role: str
    heading: str
    file: str
    kind: FileKind
    context: str = ""  # the subheading or the line that it stands under, or its checkbox
    from_git: bool = False  # the branch or the uncommitted files, as the last close found them
    caveat: str = ""  # why it may no longer be true
    is_teams: bool = False  # it comes from the repository, where anyone who can commit may have written it

    @property
    def is_team_rule(self) -> bool:
        return self.role == "rules" and self.is_teams

    @property
    def in_full(self) -> str:
        """The line for a reader who sees nothing around it."""
        text = self.context + self.text
        if self.is_team_rule:
            text = f"Team rule: {text}"
        return f"{text} [{self.caveat}]" if self.caveat else text
