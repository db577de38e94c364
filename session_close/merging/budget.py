"""Keeping the memory file within its budget, by moving lines to topic files. No line is ever lost for its size."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import words
from session_close.base.config import Config
from session_close.markdown.document import Document, Item
from session_close.memory import likeness, topics
from session_close.memory.project_memory import Fact, ProjectMemory, why_it_cannot_move
from session_close.memory.topics import first_content
from session_close.model.project import PRIVATE
from session_close.model.proposal import Change, under_label
from session_close.review import proposals, steps

# Moving down to this share of the budget leaves room for the next few closes.
_TARGET_SHARE = 0.85
_SMALLEST_GROUP = 3
_LONGEST_WHOLE = 12  # items; a longer list is a collection
# What a session is least likely to need at its start leaves first. The owner's own sections go last.
_LEAVING_ORDER = {"backlog": 0, "features": 1, "decisions": 2, "gotchas": 2}
_LAST = 3
_MARKER_BYTES = len("- \n")
_TOO_GENERAL_NAMES = ("src", "lib", "pr", "main", "index", PRIVATE)


class _Candidate(Struct, frozen=True):
    """A line that could leave the memory file, with the room that this would free."""

    change: Change  # a move that has no destination yet, or one of the close's own changes
    role: str
    stated_at: float
    lines: int
    size: int
    topic: str = ""

    @property
    def is_new(self) -> bool:
        """Whether the line is one that this close writes."""
        return self.change.op != "move"


def within_budget(memory: ProjectMemory, changes: Sequence[Change], config: Config, *, ticked: bool) -> list[Change]:
    """Return the changes, with the moves that bring the memory file and the shared file under the budget."""
    for main in memory.main_documents:
        changes = _with_moves(memory, main, changes, config, ticked)
    return list(changes)


def _with_moves(
    memory: ProjectMemory, main: Document, changes: Sequence[Change], config: Config, ticked: bool
) -> list[Change]:
    """Add the moves that one file needs once the ticked changes are made."""
    result = _main_after(memory, main, changes)
    lines = len(result.lines)
    size = len(result.data or b"")
    if config.within_budget(lines, size):
        return list(changes)

    candidates = _old_lines(memory, main, changes)
    if ticked:
        candidates += _new_lines(memory, main, changes)
    candidates = _with_topics(memory, candidates)

    target_lines = config.memory_lines * _TARGET_SHARE
    target_size = config.memory_bytes * _TARGET_SHARE
    changes = list(changes)
    for candidate in _in_leaving_order(candidates):
        if lines <= target_lines and size <= target_size:
            break
        topic_file = memory.topic_document(candidate.topic, main)
        _, section = memory.section_in(topic_file, candidate.change.section or "Notes")
        moved = candidate.change.sent_to(topic_file.place, section)
        if candidate.is_new:
            position = changes.index(candidate.change)
            changes[position] = moved
        else:
            changes.append(replace(moved, selected=ticked))
        lines -= candidate.lines
        size -= candidate.size
    return changes


def _main_after(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> Document:
    """Return the file as the ticked changes would leave it."""
    own_steps = []
    for n, change in enumerate(changes, 1):
        if not change.selected or change.op == "delete":
            continue
        numbered = replace(change, n=n)
        own_steps += [step for step in steps.of(numbered) if step.file == main.place]

    before = main.data or first_content(memory.project, main.place, ())
    after, _ = steps.apply(steps.with_data(main, before), own_steps)
    return steps.with_data(main, after)


def _old_lines(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> list[_Candidate]:
    """List the file's lines that could move, each with the lines nested in it."""
    edited_ids = proposals.targets_of(changes)
    candidates = []
    for item in main.items:
        if not _can_leave(main, item, edited_ids):
            continue
        move = memory.change("move", main, item, origin="budget")
        if memory.history.is_rejected(move):
            continue
        lines = main.lines[item.line.start : item.line.stop]
        byte_order_mark = main.encode("")
        size = len(main.encode("".join(lines))) - len(byte_order_mark)
        candidates.append(_Candidate(move, item.section.role, memory.time_of(item), len(lines), size))
    return candidates


def _can_leave(main: Document, item: Item, edited_ids: set[str]) -> bool:
    if item.line.depth or why_it_cannot_move(Fact(main, item)) or main.is_generated(item):
        return False
    # Prose explains what is around it, so only list items leave.
    if not item.line.marker or _belongs_to_a_whole(main, item):
        return False
    family = [item, *main.nested(item)]
    if any(member.id in edited_ids for member in family):
        return False
    return all(topics.can_leave_main_file(member) for member in family)


def _belongs_to_a_whole(main: Document, item: Item) -> bool:
    """Whether an item is one of a few numbered steps, or of a few that end a sentence."""
    block = main.block_of(item)
    ends_a_sentence = main.lead_in(block).endswith((":", "*"))
    return (ends_a_sentence or item.line.is_numbered) and len(block.top_lines) <= _LONGEST_WHOLE


def _new_lines(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> list[_Candidate]:
    """List what this close adds or rewords. It goes straight to a topic if moving old lines frees too little."""
    candidates = []
    for change in changes:
        if not change.selected or change.file != main.place:
            continue
        if not change.has_wording or change.to_file or change.nested:
            continue
        role, _ = memory.section_in(main, change.section)
        if not topics.stays_in_main_file(role, done=change.done):
            size = len(change.text.encode()) + _MARKER_BYTES
            candidates.append(_Candidate(change, role, stated_at=float("inf"), lines=1, size=size))
    return candidates


def _with_topics(memory: ProjectMemory, candidates: list[_Candidate]) -> list[_Candidate]:
    """Give each line a topic: one that has a file, or a name that other lines share, or else its role's."""
    texts = [under_label(candidate.change.label, candidate.change.text) for candidate in candidates]
    possible = [_possible_topics(memory, text) for text in texts]
    shared_by: Counter[str] = Counter()
    for own in possible:
        shared_by.update(own)
    existing = memory.topic_names()

    with_topics = []
    for candidate, text, own in zip(candidates, texts, possible, strict=True):
        topic = ""
        if candidate.role != "backlog":
            topic = _existing_topic(text, own, existing) or _new_topic(own, shared_by, len(candidates))
        if not topic:
            topic = topics.GENERAL_TOPICS.get(candidate.role, topics.OTHER_TOPIC)
        with_topics.append(replace(candidate, topic=topic))
    return with_topics


def _in_leaving_order(candidates: list[_Candidate]) -> list[_Candidate]:
    """Sort old lines before new ones, then by role and age. Those of one topic leave when the oldest of them does."""
    oldest: dict[str, float] = {}
    for candidate in candidates:
        earliest = oldest.get(candidate.topic, candidate.stated_at)
        oldest[candidate.topic] = min(earliest, candidate.stated_at)

    def order(candidate: _Candidate) -> tuple[bool, int, float, str]:
        rank = _LEAVING_ORDER.get(candidate.role, _LAST)
        if _is_general(candidate.topic):
            return candidate.is_new, rank, candidate.stated_at, ""
        return candidate.is_new, rank, oldest[candidate.topic], candidate.topic

    return sorted(candidates, key=order)


def _possible_topics(memory: ProjectMemory, text: str) -> list[str]:
    """Turn a line's names into topics: `deploy/run.sh` gives "run" and "deploy"."""
    found = []
    for name in likeness.names(text):
        path = PurePosixPath(name)
        for part in (path.stem or name, path.parent.name):
            if _reads_as_a_word(part):
                found.append(topics.topic_name(memory.project, part))
    too_general = (memory.project.name.casefold(), *_TOO_GENERAL_NAMES)
    return [topic for topic in dict.fromkeys(found) if topic not in too_general]


def _reads_as_a_word(name: str) -> bool:
    """Whether a name is like `deploy` or `s3`, and not like a version or a ticket's number."""
    if len(name) < 2 or not name[0].isalpha():
        return False
    return not any(char.isdigit() for char in name[2:])


def _existing_topic(text: str, possible: list[str], existing: list[str]) -> str:
    for topic in existing:
        topic_words = words.terms(topic)
        is_named = topic in possible or (topic_words and topic_words <= words.terms(text))
        if is_named and not _is_general(topic):
            return topic
    return ""


def _new_topic(possible: list[str], shared_by: Counter[str], total: int) -> str:
    """Choose the name that the most other lines share. One that nearly all of them have tells nothing apart."""
    most_lines = max(_SMALLEST_GROUP, total * 2 // 3)
    shared = [topic for topic in possible if _SMALLEST_GROUP <= shared_by[topic] <= most_lines]
    return max(shared, key=lambda topic: shared_by[topic], default="")


def _is_general(topic: str) -> bool:
    return topic == topics.OTHER_TOPIC or topic in topics.GENERAL_TOPICS.values()
