"""`why`: where a fact came from and what it replaced. The journal holds all of it, so no transcript is needed."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from session_close.context import Context
from session_close.flows import memory_files
from session_close.memory import bullet
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change
from session_close.model.write import Write
from session_close.reconcile import contradictions, match
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import iso_date

# When no fact holds the text, `why` shows a few that have at least this share of its words.
_NEAR_SHARE = 0.6
_MOST_NEAR = 3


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


def why(context: Context, text: str, project_name: str = "") -> list[Trace]:
    """Trace the facts that hold a text: this project's or, if it has none and was not named, the others'."""
    if project_name or context.cwd:
        found = _matching(context, [context.project(project_name)], text)
        if found or project_name:
            return found
    return _matching(context, context.projects.all(), text)


def traces(context: Context, project: Project, writes: Sequence[Write]) -> Iterator[Trace]:
    """Trace every fact of a project: those in memory now, then those that were replaced or removed."""
    memory = memory_files.read_memory(context, project, writes)
    versions = _Versions(memory)
    for document, item in memory.items:
        steps = versions.steps_to(item.text)
        is_ours = any(step.op in ("add", "revise") for step in steps)
        state = "current" if is_ours else "written by hand"
        history = steps + _declined_rivals(item.text, memory)
        yield Trace(item.text, project.name, document.path, item.section.name, state, history)

    traced = {bullet.key(fact.item.text) for fact in memory.items}
    for _, change in memory.history.applied:
        if change.op == "delete":
            continue
        for text in (change.before, change.after):
            if text and bullet.key(text) not in traced:
                traced.add(bullet.key(text))
                history = versions.successor_of(text) + versions.steps_to(text)
                path = places.path_of(project, change.file)
                yield Trace(text, project.name, path, change.section, "superseded", history)


def _matching(context: Context, projects: Sequence[Project], text: str) -> list[Trace]:
    """Find the facts that hold the text or, failing that, most of its words."""
    writes = context.store.journal.writes()
    everything: list[Trace] = []
    for project in projects:
        everything += traces(context, project, writes)
    wanted = bullet.key(bullet.clean(text))
    holding = [trace for trace in everything if wanted and wanted in bullet.key(trace.text)]
    if holding:
        return holding
    near = [trace for trace in everything if match.coverage(text, trace.text) >= _NEAR_SHARE]
    near.sort(key=lambda trace: match.coverage(text, trace.text), reverse=True)
    return near[:_MOST_NEAR]


class _Versions:
    """A project's applied changes, by the text that each one left and the text that it replaced."""

    def __init__(self, memory: ProjectMemory) -> None:
        self._by_result: dict[str, list[tuple[Write, Change]]] = {}
        self._revisions: dict[str, tuple[Write, Change]] = {}
        for write, change in memory.history.applied:
            if change.op == "delete":
                continue
            result = bullet.key(change.after or change.before or "")
            self._by_result.setdefault(result, []).append((write, change))
            if change.op == "revise" and change.before:
                self._revisions[bullet.key(change.before)] = (write, change)

    def steps_to(self, text: str) -> tuple[Step, ...]:
        """Follow a text back through each revision that led to it."""
        steps: list[Step] = []
        before_time = float("inf")
        while True:
            changes = self._by_result.get(bullet.key(text), [])
            earlier = [(write, change) for write, change in changes if write.at < before_time]
            if not earlier:
                return tuple(steps)
            write, change = earlier[-1]
            steps.append(_step(write, change))
            text = change.before or ""
            before_time = write.at

    def successor_of(self, text: str) -> tuple[Step, ...]:
        """The revision that replaced a text, if one did."""
        revision = self._revisions.get(bullet.key(text))
        return (_step(*revision),) if revision else ()


def _declined_rivals(text: str, memory: ProjectMemory) -> tuple[Step, ...]:
    """List other versions of a fact that were offered and declined, as when an older session is closed late."""
    claim = bullet.without_reason(text)
    steps = []
    for write, change in memory.history.declined:
        if change.origin != "event" or not change.after:
            continue
        if change.before == text or contradictions.conflict(bullet.without_reason(change.after), claim):
            steps.append(_step(write, change, applied=False))
    return tuple(steps)


def _step(write: Write, change: Change, *, applied: bool = True) -> Step:
    evidence = change.evidence
    return Step(
        op=change.op,
        text=change.after or change.before or "",
        replaced=change.before if change.op == "revise" else None,
        quote=evidence.quote,
        speaker=evidence.speaker or ("git" if change.origin == "git" else ""),
        session=change.source.id,
        agent=change.source.agent,
        date=iso_date(evidence.at or change.source.at or write.at),
        write=write.id,
        applied=applied,
    )
