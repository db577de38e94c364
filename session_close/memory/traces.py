"""`why`: where a fact came from and what it replaced. The journal holds all of it, so no transcript is needed."""

from collections.abc import Container, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.text import iso_date
from session_close.context import Context
from session_close.markdown import bullet
from session_close.markdown.document import Item
from session_close.memory import likeness, reading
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

    @property
    def is_only_missing(self) -> bool:
        """Whether it is no longer in its file, although no write removed or replaced it."""
        if self.state != "superseded" or not self.history:
            return False
        latest = self.history[0]
        return latest.op != "retire" and latest.text == self.text


class _Candidate(Struct, frozen=True):
    fact: Trace
    versions: "Versions"  # of its project


def traces_of_text(context: Context, text: str, project_name: str = "") -> list[Trace]:
    """Trace the facts that hold a text: this project's or, if it has none and was not named, the others'."""
    if project_name or context.cwd:
        found = _matching(context, [context.project(project_name)], text)
        if found or project_name:
            return found
    return _matching(context, context.projects.all(), text)


def traces(context: Context, project: Project, writes: Sequence[Write]) -> list[Trace]:
    """List a project's own facts, each with only the steps that made it and replaced it."""
    versions = Versions(reading.read_memory(context, project, writes))
    return [fact for fact in versions.facts() if fact.file != project.personal_file]


def personal_traces(context: Context, writes: Sequence[Write]) -> list[Trace]:
    """List the facts of the personal file, which every project shares."""
    versions = Versions(reading.read_memory(context, reading.no_project(context), writes))
    return versions.facts()


def _matching(context: Context, projects: Sequence[Project], text: str) -> list[Trace]:
    """Find the facts that hold the text or, failing that, most of its words."""
    writes = context.store.journal.writes()
    candidates = []
    for project in projects:
        versions = Versions(reading.read_memory(context, project, writes))
        for fact in versions.facts():
            is_repeated_personal_fact = fact.file == project.personal_file and project is not projects[0]
            if not is_repeated_personal_fact:
                candidates.append(_Candidate(fact, versions))

    found = _holding(text, candidates) or _nearest(text, candidates)
    return [one.versions.with_whole_history(one.fact) for one in found]


def _holding(text: str, candidates: list[_Candidate]) -> list[_Candidate]:
    wanted = bullet.key(bullet.clean(text))
    if not wanted:
        return []
    return [one for one in candidates if wanted in bullet.key(one.fact.text)]


def _nearest(text: str, candidates: list[_Candidate]) -> list[_Candidate]:
    def share_of_words(one: _Candidate) -> float:
        return likeness.coverage(text, one.fact.text)

    near = [one for one in candidates if share_of_words(one) >= _NEAR_SHARE]
    near.sort(key=share_of_words, reverse=True)
    return near[:_MOST_NEAR]


class Versions:
    """A project's applied changes, linked from each text to the one that it replaced."""

    def __init__(self, memory: ProjectMemory) -> None:
        self._memory = memory
        self._changes = [(write, change) for write, change in memory.history.applied if change.op != "delete"]
        # The numbers below are positions in `_changes`, and the strings are keys of texts.
        self._made_by: dict[str, int] = {}
        self._replaced_by: dict[str, int] = {}
        self._previous: dict[int, list[int]] = {}  # a merge has several
        self._told: set[int] = set()
        self._worded_by_us: set[str] = set()  # ticking off or moving a line of the user's does not make it ours

        for position, (_, change) in enumerate(self._changes):
            self._link(position, change)

    def _link(self, position: int, change: Change) -> None:
        old_keys = [bullet.key(text) for text in change.old_texts]
        new_key = bullet.key(change.after or change.before or "")
        self._previous[position] = [self._made_by[key] for key in old_keys if key in self._made_by]
        self._made_by[new_key] = position
        if change.op not in ("add", "revise", "merge"):
            return
        self._worded_by_us.add(new_key)
        for key in old_keys:
            if key != new_key:
                self._replaced_by[key] = position

    def facts(self) -> list[Trace]:
        """List the facts in memory now, then those that were replaced or removed, the latest first."""
        current = self._current_facts()
        return current + self._superseded_facts(current)

    def _current_facts(self) -> list[Trace]:
        project = self._memory.project
        facts = []
        for document, item in self._memory.items:
            key = bullet.key(item.text)
            is_known = key in self._worded_by_us or self._memory.is_shared(document)
            state = "current" if is_known else "written by hand"
            history = self._steps([self._made_by.get(key)])
            facts.append(Trace(item.text, project.name, document.path, item.section.name, state, history))
        return facts

    def _superseded_facts(self, current: list[Trace]) -> list[Trace]:
        project = self._memory.project
        listed = {bullet.key(fact.text) for fact in current}
        facts = []
        for _, change in reversed(self._changes):
            for text in (change.after, *change.old_texts):
                key = bullet.key(text or "")
                if not text or key in listed:
                    continue
                listed.add(key)
                path = places.path_of(project, change.file)
                history = self._steps([self._replaced_by.get(key), self._made_by.get(key)])
                facts.append(Trace(text, project.name, path, change.section, "superseded", history))
        return facts

    def with_whole_history(self, fact: Trace) -> Trace:
        """Add the earlier versions of a fact, back to the first or to one that an earlier call has told of."""
        history = fact.history
        made_by = self._made_by.get(bullet.key(fact.text))
        if made_by is not None:
            earlier = self._led_to(made_by, self._told)
            self._told.update(earlier, [made_by])
            history += self._steps(earlier)
        if fact.state != "superseded":
            history += _declined_rivals(fact.text, self._memory)
        return self._with_commit(replace(fact, history=history))

    def _with_commit(self, fact: Trace) -> Trace:
        """Add the commit of a shared line. It is all that we know of one that a teammate wrote."""
        memory = self._memory
        if fact.state == "superseded" or not memory.project.is_shared(fact.file):
            return fact
        for document, item in memory.items:
            if document.path == fact.file and item.text == fact.text:
                return replace(fact, committed=committed(memory, item))
        return fact

    def history_of(self, text: str) -> tuple[Step, ...]:
        """List the steps that made a text, back to its first version."""
        made_by = self._made_by.get(bullet.key(text))
        if made_by is None:
            return ()
        return self._steps([made_by, *self._led_to(made_by)])

    def _led_to(self, position: int, stop_at: Container[int] = ()) -> list[int]:
        """List the changes that made the earlier versions of a change's text, the latest first."""
        found = set()
        waiting = list(self._previous[position])
        while waiting:
            earlier = waiting.pop()
            if earlier not in found and earlier not in stop_at:
                found.add(earlier)
                waiting += self._previous[earlier]
        return sorted(found, reverse=True)

    def _steps(self, positions: Sequence[int | None]) -> tuple[Step, ...]:
        steps = []
        for position in positions:
            if position is not None:
                write, change = self._changes[position]
                steps.append(_step(write, change))
        return tuple(steps)


def committed(memory: ProjectMemory, item: Item) -> Committed | None:
    if item.id not in memory.authors:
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
        text=change.after or change.before or "",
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
