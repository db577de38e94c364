"""A turn while its transcript is still being read."""

from typing import Literal

from session_close.model.session import Kind, Role, Turn

# Our own traces: the start of our skill, a call of ours, and a call whose output the assistant will repeat.
Mark = Literal["", "invocation", "call", "printing"]


class Entry:
    """A turn that can still change, because a call's result comes in a later record."""

    __slots__ = (
        "at",
        "cwd",
        "failed",
        "headless",
        "kind",
        "mark",
        "output",
        "paths",
        "quiet",
        "ref",
        "refused",
        "role",
        "text",
    )

    def __init__(self, role: Role, kind: Kind, text: str, ref: str, at: float, cwd: str) -> None:
        self.role = role
        self.kind = kind
        self.text = text
        self.ref = ref  # the record's own id and the position in it, if it has an id
        self.at = at
        self.cwd = cwd
        self.output = ""
        self.failed = False
        self.refused = False
        self.headless = False
        self.paths: tuple[str, ...] = ()
        self.mark: Mark = ""
        self.quiet = False  # its output is not kept

    def as_turn(self, turn_id: str) -> Turn:
        # By position, which is much faster than by name.
        return Turn(
            self.role,
            self.text,
            turn_id,
            self.at,
            self.kind,
            self.output,
            self.failed,
            self.paths,
            self.cwd,
            self.refused,
            self.headless,
        )
