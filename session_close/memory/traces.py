"""`why`: where a fact came from and what it replaced. The journal holds all of it, so no transcript is needed."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.text import iso_date
from session_close.context import Context
from session_close.markdown import bullet
from session_close.markdown.document import Item
from session_close.memory import likeness, reading
from session_close.memory.history import Version
from session_close.memory.project_memory import ProjectMemory
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, Write

# When no fact holds the text, `why` shows a few that have at least this share of its words.
_NEAR_SHARE = 0.6
_MOST_NEAR = 3
VERBS = {
    "add": "added",
    "revise": "revised to",
    "complete": "ticked off",
    "retire": "removed",
    "move": "moved",
    "merge": "merged into",
}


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
    file: str = ""  # the tracked file that has the quote


class Committed(Struct, frozen=True):
    """What git says of a line in the shared memory."""

    author: str
    commit: str
    date: str


class Trace(Struct, frozen=True):
    text: str
    project: str
    file: str
    section: str
    state: str  # current, superseded, or "written by hand"
    history: tuple[Step, ...] = ()  # newest first; it stops at versions that an earlier trace has
    committed: Committed | None = None
    label: str = ""  # of the list that it is in

    @property
    def is_only_missing(self) -> bool:
        """Whether it is no longer in its file, although no write removed or replaced it."""
        if self.state != "superseded" or not self.history:
            return False
        latest = self.history[0]
        return latest.op != "retire" and latest.text == self.text


def traces_of_text(context: Context, text: str, project_name: str = "") -> list[Trace]:
    """Trace the facts that hold a text: this project's or, if it has none and was not named, the others'."""
    if project_name or context.cwd:
        found = _matching(context, [context.project(project_name)], text)
        if found or project_name:
            return found
    return _matching(context, context.projects.all(), text)


def traces(context: Context, project: Project, writes: Sequence[Write]) -> list[Trace]:
    """List a project's own facts, each with only the steps that made it and replaced it."""
    facts = _facts(ProjectMemory(context, project, writes))
    return [fact for fact in facts if fact.file != project.personal_file]


def personal_traces(context: Context, writes: Sequence[Write]) -> list[Trace]:
    """List the facts of the personal file, which every project shares."""
    return _facts(ProjectMemory(context, reading.no_project(context), writes))


def steps_of(memory: ProjectMemory, text: str) -> tuple[Step, ...]:
    """List the steps that made a text, back to its first version."""
    latest = memory.history.of(text).latest
    return _steps([latest, *latest.earlier()]) if latest else ()


def _matching(context: Context, projects: Sequence[Project], text: str) -> list[Trace]:
    """Find the facts that hold the text or, failing that, most of its words."""
    writes = context.store.journal.writes()
    memories: dict[Trace, ProjectMemory] = {}
    facts = []
    for project in projects:
        memory = ProjectMemory(context, project, writes)
        for fact in _facts(memory):
            is_repeated_personal_fact = fact.file == project.personal_file and project is not projects[0]
            if not is_repeated_personal_fact:
                facts.append(fact)
                memories[fact] = memory

    told: set[Version] = set()
    found = _holding(text, facts) or _nearest(text, facts)
    return [_with_whole_history(fact, memories[fact], told) for fact in found]


def _holding(text: str, facts: list[Trace]) -> list[Trace]:
    wanted = bullet.wording(bullet.clean(text))
    return [fact for fact in facts if wanted and wanted in bullet.wording(fact.text)]


def _nearest(text: str, facts: list[Trace]) -> list[Trace]:
    def share_of_words(fact: Trace) -> float:
        return likeness.coverage(text, fact.text)

    near = [fact for fact in facts if share_of_words(fact) >= _NEAR_SHARE]
    near.sort(key=share_of_words, reverse=True)
    return near[:_MOST_NEAR]


def _facts(memory: ProjectMemory) -> list[Trace]:
    """List the facts in memory now, then those that were replaced or removed, the latest first."""
    project = memory.project
    facts = []
    for fact in memory.items:
        document, item = fact
        line = memory.history.of(item.text)
        state = "current" if line.worded_by or memory.is_shared(document) else "written by hand"
        history = _steps([line.latest])
        facts.append(Trace(item.text, project.name, document.path, item.section.name, state, history, label=fact.label))

    listed = {bullet.key(fact.text) for fact in facts}
    for _, change in reversed(memory.history.applied):
        for text in (change.after, *change.old_texts):
            if text and bullet.key(text) not in listed:
                listed.add(bullet.key(text))
                line = memory.history.of(text)
                path = places.path_of(project, change.file)
                history = _steps([line.replaced_by, line.latest])
                facts.append(Trace(text, project.name, path, change.section, "superseded", history))
    return facts


def _with_whole_history(fact: Trace, memory: ProjectMemory, told: set[Version]) -> Trace:
    """Add the earlier versions of a fact, back to the first or to one that has been told of, and its commit."""
    latest = memory.history.of(fact.text).latest
    if latest:
        earlier = latest.earlier(stop_at=told)
        told.update(earlier, [latest])
        fact = replace(fact, history=fact.history + _steps(earlier))
    if fact.state == "superseded":
        return fact
    item = next(item for document, item in memory.items if document.path == fact.file and item.text == fact.text)
    history = fact.history + _declined_rivals(fact.text, memory)
    return replace(fact, history=history, committed=committed(memory, item))


def _steps(versions: Iterable[Version | None]) -> tuple[Step, ...]:
    return tuple(_step(version.write, version.change) for version in versions if version)


def committed(memory: ProjectMemory, item: Item) -> Committed | None:
    """Say who committed a shared line. It is all that we know of one that a teammate wrote."""
    if not memory.is_shared(memory.by_id[item.id].document) or item.id not in memory.authors:
        return None
    author, commit, at = memory.authors[item.id]
    return Committed(author, commit, iso_date(at) if at else "")


def _declined_rivals(text: str, memory: ProjectMemory) -> tuple[Step, ...]:
    """List other versions of a fact that were offered and declined, as when an older session is closed late."""
    claim = bullet.without_reason(text)
    steps = []
    for write, change in memory.history.declined:
        if change.origin != "event" or not change.after:
            continue
        if change.before == text or likeness.conflict(bullet.without_reason(change.after), claim):
            steps.append(_step(write, change, applied=False))
    return tuple(steps)


def _step(write: Write, change: Change, *, applied: bool = True) -> Step:
    evidence = change.evidence
    speaker = evidence.speaker
    if not speaker and change.origin == "git":
        speaker = "git"
    return Step(
        op=change.op,
        text=change.text,
        replaced=change.before if change.op in ("revise", "merge") else None,
        quote=evidence.quote,
        speaker=speaker,
        session=change.source.id,
        agent=change.source.agent,
        date=iso_date(evidence.at or change.source.at or write.at),
        write=write.id,
        applied=applied,
        file=evidence.file,
    )
