"""Comparing a new line with the instruction files, such as AGENTS.md, which every session is given anyway."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from session_close.hook import guards
from session_close.memory import bullet
from session_close.model.proposal import Change
from session_close.reconcile import contradictions, match
from session_close.reconcile.pending import doubted, warned
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import shorten

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
# A claim whose words a statement has to this share may say nothing new.
_COVERED_SHARE = 0.85


def file_that_says(memory: ProjectMemory, change: Change) -> str:
    """Name the instruction file that says exactly what a change adds."""
    if _is_guard(memory, change):
        return ""
    keys = bullet.keys(change.after or "")
    for name, statement in _statements(memory, change):
        if keys & bullet.keys(statement):
            return name
    return ""


def compared(memory: ProjectMemory, change: Change) -> Change:
    """Warn if an instruction file contradicts a change, and untick an addition that one nearly repeats."""
    claim = bullet.without_reason(change.after or "")
    may_repeat = change.op == "add" and not _is_guard(memory, change)
    for name, statement in _statements(memory, change):
        if not match.coverage(claim, statement):
            continue
        shown = shorten(statement, 80)
        if contradictions.conflict(claim, bullet.without_reason(statement)):
            return warned(change, f"may conflict with {name}: {shown}")
        if may_repeat and match.coverage(claim, statement) >= _COVERED_SHARE:
            return doubted(change, f"{name} may say this already: {shown}")
    return change


def _is_guard(memory: ProjectMemory, change: Change) -> bool:
    """A guard stops a call, which the same words in an instruction file do not, so it repeats nothing."""
    role, _ = memory.section_in(memory.lasting, change.section)
    return role == "rules" and bool(guards.guards_of(change.after or ""))


def _statements(memory: ProjectMemory, change: Change) -> Iterator[tuple[str, str]]:
    """Yield each item of the instruction files, and each sentence of one that has several, with its file's name."""
    is_for_every_project = change.file == memory.personal.place
    for document in memory.instructions:
        if is_for_every_project and not memory.is_from_host_folder(document):
            continue
        for item in filterfalse(document.is_over, document.items):
            for statement in dict.fromkeys([*_SENTENCE_END.split(item.text), item.text]):
                yield document.name, statement
