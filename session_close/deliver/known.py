"""A project's memory as agents are told it: the lines that still hold. The snapshot keeps it."""

from typing import Literal

from msgspec import Struct

# A line's file: the memory file, a topic, the team's file or a topic of that, the personal file, or Claude Code's own.
FileKind = Literal["main", "topic", "shared", "shared-topic", "personal", "host"]


class KnownLine(Struct, frozen=True, array_like=True):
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


class KnownMemory(Struct):
    lines: list[KnownLine] = []
    status_at: float = 0.0
    closed_head: str = ""  # the commit and branch of the last close
    closed_branch: str = ""
    closed_at: float = 0.0  # when the last closed session ended
    decided: list[str] = []  # the latest decisions that closes wrote, whether or not they still stand
    host_files: list[tuple[str, str]] = []  # each of Claude Code's own memory files, and what it says it holds
    warnings: list[str] = []
    unreadable: list[str] = []  # why each file that is left out could not be read
    is_hurried: bool = False  # a hook ran out of time while it looked for names that are gone

    @property
    def has_project_lines(self) -> bool:
        return any(line.kind != "personal" for line in self.lines)

    @property
    def has_host_files(self) -> bool:
        return bool(self.host_files) or any(line.kind == "host" for line in self.lines)
