"""`why`: where a fact came from and what it replaced. The journal holds all of it, so no transcript is needed."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from session_close.flows import read
from session_close.memory import bullet
from session_close.model.project import Project
from session_close.model.proposal import Change, Write
from session_close.reconcile import contradictions, match
from session_close.reconcile.project_memory import ProjectMemory
from session_close.sources.locate import Locator
from session_close.text import iso_date


class Step(Struct, frozen=True):
    """One reviewed change in a fact's life."""

    op: str
    text: str
    replaced: str | None
    quote: str
    speaker: str  # empty if the quote was never checked
    session: str
    agent: str
    date: str
    write: str
    applied: bool = True


class Trace(Struct, frozen=True):
    text: str
    project: str
    file: str
    section: str
    state: str  # current, superseded, or "written by hand"
    history: tuple[Step, ...] = ()  # newest first


def memories(locator: Locator, project: Project, writes: Sequence[Write]) -> list[ProjectMemory]:
    """The project's memory, and any file that a close was pointed at with --memory-file."""
    used = (own for write in writes if not write.undone for own in write.projects if own.key == project.key)
    files = dict.fromkeys([project.memory_file, *(own.memory_file for own in used if own.chosen)])
    return [read.memory(locator, project._replace(memory_file=file), writes) for file in files]


def traces(locator: Locator, project: Project, writes: Sequence[Write]) -> Iterator[Trace]:
    """Every fact of a project: those in memory now, then those that were replaced or removed."""
    found = memories(locator, project, writes)
    history = found[0].history
    said: dict[str, list[tuple[Write, Change]]] = {}
    for write, change in history.applied:
        if change.op != "delete":
            said.setdefault(bullet.key(change.after or change.before or ""), []).append((write, change))
    current = {item.id: (document, item) for memory in found for document, item in memory.items}
    for document, item in current.values():
        steps = _steps(item.text, said)
        state = "current" if any(step.op in ("add", "revise") for step in steps) else "written by hand"
        yield Trace(
            item.text, project.name, document.path, item.section.name, state, steps + _left_out(item.text, found[0])
        )

    shown = {bullet.key(item.text) for _, item in current.values()}
    successors = {bullet.key(c.before): _step(w, c) for w, c in history.applied if c.before and c.op == "revise"}
    for _, change in history.applied:
        for text in filter(None, (change.before, change.after) if change.op != "delete" else ()):
            if (key := bullet.key(text)) not in shown:
                shown.add(key)
                steps = (*([successors[key]] if key in successors else []), *_steps(text, said))
                yield Trace(text, project.name, change.file, change.section, "superseded", steps)


def why(locator: Locator, projects: Sequence[Project], text: str) -> list[Trace]:
    """Facts that hold the text or, failing that, most of its words."""
    writes = locator.store.journal.writes()
    everything = [trace for project in projects for trace in traces(locator, project, writes)]
    wanted = bullet.key(bullet.clean(text))
    found = [trace for trace in everything if wanted and wanted in bullet.key(trace.text)]
    near = sorted(everything, key=lambda trace: -match.coverage(text, trace.text)) if not found else []
    return found or [trace for trace in near[:3] if match.coverage(text, trace.text) >= 0.6]


def _steps(text: str, said: dict[str, list[tuple[Write, Change]]]) -> tuple[Step, ...]:
    """Follow a text back through each revision that led to it."""
    steps: list[Step] = []
    limit = float("inf")
    while earlier := [(w, c) for w, c in said.get(bullet.key(text), []) if w.at < limit]:
        write, change = earlier[-1]
        steps.append(_step(write, change))
        text, limit = change.before or "", write.at
    return tuple(steps)


def _left_out(text: str, memory: ProjectMemory) -> tuple[Step, ...]:
    """Rival versions that were offered and declined, as when an older session is closed late."""
    offers = ((write, change) for write, change in memory.history.declined if change.origin == "event" and change.after)
    claim = bullet.without_reason(text)
    rival = (
        (w, c)
        for w, c in offers
        if c.before == text or contradictions.conflict(bullet.without_reason(c.after or ""), claim)
    )
    return tuple(_step(write, change, applied=False) for write, change in rival)


def _step(write: Write, change: Change, *, applied: bool = True) -> Step:
    evidence, source = change.evidence, write.source
    replaced = change.before if change.op == "revise" else None
    speaker = evidence.speaker or ("git" if change.origin == "git" else "")
    date = iso_date(evidence.at or source.at or write.at)
    text = change.after or change.before or ""
    return Step(change.op, text, replaced, evidence.quote, speaker, source.id, source.agent, date, write.id, applied)
