"""A turn while its transcript is still being read."""

from typing import Literal

from session_close.model.session import Kind, Role

# Our own traces: the start of our skill, a call of ours, and a call whose output the assistant will repeat.
Mark = Literal["", "invocation", "call", "printing"]


class Entry:
    """Mutable, because a call's result comes in a later record. `ref` is the record's own id and block position."""

    __slots__ = ("at", "cwd", "failed", "kind", "mark", "output", "paths", "quiet", "ref", "role", "text")

    def __init__(self, role: Role, kind: Kind, text: str, ref: str, at: float, cwd: str) -> None:
        self.role = role
        self.kind = kind
        self.text = text
        self.ref = ref
        self.at = at
        self.cwd = cwd
        self.output = ""
        self.failed = False
        self.paths: tuple[str, ...] = ()
        self.mark: Mark = ""
        self.quiet = False  # its output is not kept
