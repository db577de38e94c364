"""Keeping the memory file within its budget, by moving lines to topic files. No line is ever lost for its size."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from session_close import words
from session_close.config import Config
from session_close.memory.document import Document
from session_close.model.proposal import Change
from session_close.reconcile import names, steps, topics
from session_close.reconcile.preview import first_content
from session_close.reconcile.project_memory import Fact, ProjectMemory
from session_close.reconcile.rearranging import why_it_cannot_move

# Moving down to this share of the budget leaves room for the next few closes.
_TARGET_SHARE = 0.85
_SMALLEST_GROUP = 3
# What a session is least likely to need at its start leaves first. The owner's own sections go last.
_LEAVING_ORDER = {"backlog": 0, "features": 1, "decisions": 2, "gotchas": 2}
_LAST = 3
_MARKER_BYTES = len("- \n")


class _Candidate(NamedTuple):
    """A line that could leave the memory file, with the room that this would free."""

    change: Change  # a move that has no destination yet, or one of the close's own changes
    role: str
    stated_at: float
    lines: int
    size: int

    @property
    def text(self) -> str:
        return self.change.after or ""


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
    changes = list(changes)
    for candidate, topic in _in_leaving_order(memory, candidates):
        if lines <= config.memory_lines * _TARGET_SHARE and size <= config.memory_bytes * _TARGET_SHARE:
            break
        moved = _sent_to(memory, candidate, memory.topic_document(topic, main))
        if candidate.change.op == "move":
            changes.append(replace(moved, selected=ticked))
        else:
            changes[changes.index(candidate.change)] = moved
        lines -= candidate.lines
        size -= candidate.size
    return changes


def _main_after(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> Document:
    own_steps = []
    for n, change in enumerate(changes, 1):
        if change.selected and change.op != "delete":
            own_steps += [step for step in steps.of(replace(change, n=n)) if step.file == main.place]
    before = steps.with_data(main, main.data or first_content(memory.project, main.place, ()))
    data, _ = steps.apply(before, own_steps)
    return steps.with_data(main, data)


def _old_lines(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> list[_Candidate]:
    edited = {target for change in changes for target in change.all_targets}
    candidates = []
    for item in main.items:
        family = [item, *main.nested(item)]
        if item.line.depth or why_it_cannot_move(Fact(main, item)):
            continue
        # Prose explains what is around it, so only list items leave.
        if not item.line.marker or not all(topics.can_leave_main_file(member) for member in family):
            continue
        move = memory.change("move", main, item, item.text, origin="budget")
        if any(member.id in edited for member in family) or memory.history.is_rejected(move):
            continue
        lines = main.lines[item.line.start : item.line.stop]
        size = len(main.encode("".join(lines))) - len(main.encode(""))
        candidates.append(_Candidate(move, item.section.role, memory.time_of(item), len(lines), size))
    return candidates


def _new_lines(memory: ProjectMemory, main: Document, changes: Sequence[Change]) -> list[_Candidate]:
    """List what this close adds or rewords. It goes straight to a topic if moving old lines frees too little."""
    candidates = []
    for change in changes:
        is_new_text = change.op in ("add", "revise", "merge") and not change.to_file and not change.nested
        if not change.selected or change.file != main.place or not is_new_text:
            continue
        role, _ = memory.section_in(main, change.section)
        if not topics.stays_in_main_file(role, done=change.done):
            size = len((change.after or "").encode()) + _MARKER_BYTES
            candidates.append(_Candidate(change, role, float("inf"), 1, size))
    return candidates


def _in_leaving_order(memory: ProjectMemory, candidates: list[_Candidate]) -> list[tuple[_Candidate, str]]:
    """Give each line its topic. Old lines of one topic leave together, when the oldest of them does."""
    possible = [_possible_topics(memory, candidate.text) for candidate in candidates]
    shared_by = Counter(topic for own in possible for topic in own)
    existing = memory.topic_names()
    with_topic = []
    for candidate, own in zip(candidates, possible, strict=True):
        general = topics.GENERAL_TOPICS.get(candidate.role, topics.OTHER_TOPIC)
        if candidate.role == "backlog":
            with_topic.append((candidate, general))
        else:
            topic = _existing_topic(candidate.text, own, existing) or _new_topic(own, shared_by, len(candidates))
            with_topic.append((candidate, topic or general))

    oldest: dict[str, float] = {}
    for candidate, topic in with_topic:
        oldest[topic] = min(oldest.get(topic, candidate.stated_at), candidate.stated_at)

    def order(entry: tuple[_Candidate, str]) -> tuple[bool, int, float, str]:
        candidate, topic = entry
        is_new = candidate.change.op != "move"
        rank = _LEAVING_ORDER.get(candidate.role, _LAST)
        if _is_general(topic):
            return is_new, rank, candidate.stated_at, ""
        return is_new, rank, oldest[topic], topic

    return sorted(with_topic, key=order)


def _possible_topics(memory: ProjectMemory, text: str) -> list[str]:
    """Turn a line's names into topics: `deploy/run.sh` gives "run" and "deploy"."""
    found = []
    for name in names.names(text):
        path = PurePosixPath(name)
        for part in (path.stem or name, path.parent.name):
            if len(part) > 1 and part[0].isalpha() and not any(char.isdigit() for char in part[2:]):
                found.append(topics.topic_name(memory.project, part))
    too_general = (memory.project.name.casefold(), "src", "lib", "pr", "main", "index")
    return [topic for topic in dict.fromkeys(found) if topic not in too_general]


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


def _sent_to(memory: ProjectMemory, candidate: _Candidate, document: Document) -> Change:
    change = candidate.change
    if change.op == "add":
        _, section = memory.section_in(document, change.section)
        return replace(change, file=document.place, section=section)
    section = memory.section_for(document, memory.by_id[change.target].item)
    return replace(change, to_file=document.place, to_section=section)
