"""What an extractor says happened. Nothing here has been checked against the evidence yet."""

from typing import Literal

from msgspec import Struct

EventType = Literal["DECISION", "STATUS_CHANGE", "DISCOVERY", "IMPLEMENTATION", "TROUBLESHOOTING", "EXPLORATION"]
Op = Literal["add", "revise", "complete", "retire", "keep", "move", "merge"]
# Where a line is kept: in the project's memory, in its file that is never shared, or in the user's personal file.
Scope = Literal["project", "private", "user"]
GATES = ("durable", "specific", "retrievable")


class Event(Struct, frozen=True):
    type: EventType
    claim: str
    quote: str
    op: Op = "add"
    section: str = ""  # a role such as "backlog", or an existing heading; empty to go by the type
    target: str = ""  # an item id from the brief
    why: str = ""
    project: str = ""
    failed_gates: tuple[str, ...] = ()
    doubt: str = ""  # the extractor's reason to leave the change unticked
    scope: Scope = "project"
    topic: str = ""  # the topic file that a line is added or moved to
    targets: tuple[str, ...] = ()  # the item ids that a merge makes one line of
    file: str = ""  # the tracked file that the quote is from, if it is not from the session
    passed_gates: tuple[str, ...] = ()  # a gate that the extractor left out is neither passed nor failed

    @property
    def all_targets(self) -> tuple[str, ...]:
        if self.op == "add":
            return ()
        return self.targets if self.op == "merge" else (self.target,)


class Handoff(Struct, frozen=True):
    last_task: str = ""
    decisions: tuple[str, ...] = ()
    open_threads: tuple[str, ...] = ()
    next_action: str = ""

    def __bool__(self) -> bool:
        return bool(self.last_task or self.decisions or self.open_threads or self.next_action)


class Extraction(Struct, frozen=True):
    events: tuple[Event, ...]
    handoff: Handoff = Handoff()
    input_tokens: int = 0
    output_tokens: int = 0
