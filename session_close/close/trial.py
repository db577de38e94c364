"""A catch-up's memory as the sessions so far would leave it, and their changes as one set against the real files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.text import DAY, count, iso_date, shorten
from session_close.close import cleanup, guard_history, index, present, reconcile
from session_close.context import Context
from session_close.markdown import bullet
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.memory.history import WriteHistory
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import notes
from session_close.merging.pending import doubted, warned
from session_close.model import places
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Change, ChangeOp, ClosedSession, Dropped, MergedLine, Proposal, under_label
from session_close.review import preview
from session_close.review.approval import Review
from session_close.review.proposals import numbered
from session_close.store import proposals

LineKey = tuple[str, str, str]  # a project, a place, and the key of a text


_SHOWN_CHARACTERS = 120


class Trial:
    """Takes one session's proposal after another. `net` keeps what they amount to against `real`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._writes = list(context.store.journal.writes())
        self._changed: dict[str, Document] = {}  # by path
        self._paths: dict[str, list[str]] = {}  # by project key: the files that its changes edited
        self.real: dict[str, ProjectMemory] = {}  # by project key
        self.net = NetChanges(self.real)

    def memory(self, project: Project, git: GitFacts) -> ProjectMemory:
        """Return a project's memory on trial. Its files stay where they were for the project's first session."""
        if project.key not in self.real:
            self.real[project.key] = ProjectMemory(self._context, project, self._writes)
            self._paths[project.key] = []
        real = self.real[project.key]

        documents = {document.path: document for document in real.documents}
        for path in (*documents, *self._paths[project.key], project.personal_file):
            if path in self._changed:
                documents[path] = self._changed[path]
        history = WriteHistory(project.key, self._writes, real.history.rejections, self._context.now())
        return real.but(documents=list(documents.values()), history=history, git=git)

    def take(self, proposal: Proposal) -> None:
        """Go on as if one session's ticked changes had been written."""
        # The lines below a moved one cannot be followed, so such a move is only offered.
        ticked = tuple(change for change in proposal.selected if not (change.to_file and change.nested))
        to_make = replace(proposal, changes=ticked)
        needed = preview.needed_files(to_make)
        files = {path: self._data(path) for path in needed}
        result = preview.preview(files, to_make, self._context.config)
        for edit in result.edits:
            project, place = needed[edit.path]
            headings = project.headings_for(edit.path, self._context.config.headings)
            self._changed[edit.path] = Document(edit.path, edit.after, headings, place)
            self._paths[project.key].append(edit.path)

        made = tuple(change for change in ticked if change.n not in result.conflicts)
        self._writes.append(replace(proposal, changes=made).as_write(self._context.now()))
        self.net.take(proposal, made)

    def _data(self, path: str) -> bytes | None:
        if path in self._changed:
            return self._changed[path].data
        return fs.read_bytes(Path(path), SIZE_LIMIT)


def net_proposal(context: Context, trial: Trial, closes: Sequence[Proposal]) -> Proposal:
    memories = list(trial.real.values())
    net, dropped = trial.net.result()
    changes = []
    for memory in memories:
        own = [change for change in net if change.project == memory.project.key]
        own, dropped_notes = notes.merged(memory, own)
        dropped += dropped_notes
        if own:
            changes += reconcile.within_budget(context, memory, own)
    # A change that no session made, such as a move for the budget, is credited to the latest one.
    changes = [
        change if change.source.id or not closes else replace(change, source=closes[-1].latest_source)
        for change in changes
    ]

    by_rules = bool(closes) and all(close.origin == "rules" for close in closes)
    extractors = dict.fromkeys(close.extractor for close in closes)
    made = Proposal(
        id=proposals.new_id() if changes else "",
        created=context.now(),
        origin="rules" if by_rules else "model" if closes else "notes",
        extractor=", ".join(extractors) or "notes",
        projects=tuple(memory.project for memory in memories),
        sessions=_sessions(closes, trial),
        changes=numbered(changes),
        dropped=tuple(dropped),
        notes=tuple(note.id for memory in memories for note in memory.notes),
        warnings=_warnings(closes),
        input_tokens=sum(close.input_tokens for close in closes),
        output_tokens=sum(close.output_tokens for close in closes),
    )
    made = index.index(made, memories)
    made = _without_conflicts(context, made)
    made = cleanup.cleanup(context, made, memories, None) if closes else made
    return guard_history.tried(context, made)


def _sessions(closes: Sequence[Proposal], trial: Trial) -> tuple[ClosedSession, ...]:
    """List the sessions, each with only those of its confirmed Status lines that no later one replaced."""
    standing = {
        line_key(key, document.place, item.text)
        for key, real in trial.real.items()
        for document, item in trial.memory(real.project, real.git).items
    }
    sessions = []
    for close in closes:
        closed = close.sessions[-1]
        kept = [line for line in closed.kept if line_key(line.project, line.file, line.text) in standing]
        sessions.append(replace(closed, kept=tuple(kept)))
    return tuple(sessions)


def _warnings(closes: Sequence[Proposal]) -> tuple[str, ...]:
    warnings = []
    left_open = [close for close in closes if not close.sessions[-1].projects]
    if left_open:
        warnings.append(
            f"Nothing could be proved in {count(len(left_open), 'session')}, which will stay open. "
            "Try another --extractor, or close them unread with --dismiss."
        )
    for close in closes:
        warnings += [warning for warning in close.warnings if warning != present.RULES_FOUND_NOTHING]
    return tuple(dict.fromkeys(warnings))


def _without_conflicts(context: Context, made: Proposal) -> Proposal:
    """Untick what does not fit the real files, as when they were edited meanwhile, so that the rest can be written."""
    conflicts = Review(context).preview(made).conflicts
    changes = [doubted(change, conflicts[change.n]) if change.n in conflicts else change for change in made.changes]
    return replace(made, changes=tuple(changes))


def line_key(project: str, place: str, text: str | None) -> LineKey:
    """Name a line by where it is and what it says. A personal line is the same line in every project."""
    return places.owner_of(place, project), place, bullet.key(text or "")


class _Line(Struct, eq=False):
    """One line as the changes so far have left it."""

    originals: list[Fact]  # what it is in the real files: nothing if it is new, and several lines after a merge
    place: str
    section: str
    text: str
    cause: Change  # the change whose session and evidence the net change gets
    done: bool = False
    is_gone: bool = False
    doubts: tuple[str, ...] = ()


class NetChanges:
    """`real` has each project's memory as it is on disk, by the project's key."""

    def __init__(self, real: Mapping[str, ProjectMemory]) -> None:
        self._real = real
        self._lines: list[_Line] = []
        self._present: dict[LineKey, _Line] = {}
        self._removed: dict[LineKey, _Line] = {}  # by the real line, which a later session may bring back
        # What was left unticked or dropped. A later one replaces its earlier twin.
        self._offered_additions: dict[LineKey, Change] = {}
        self._offered_edits: dict[LineKey, Change] = {}
        self._dropped: dict[tuple[str, str], Dropped] = {}

    def take(self, proposal: Proposal, made: Sequence[Change]) -> None:
        """Take in one session's proposal, of which the changes in `made` count as written."""
        self._follow(made)
        for line in proposal.sessions[-1].kept:
            self._offered_edits.pop(line_key(line.project, line.file, line.text), None)
        for change in made:
            self._forget_overtaken_offers(change)
        for change in proposal.changes:
            # What is over the budget is worked out again at the end.
            if change not in made and change.origin != "budget":
                self._offer(change)
        for dropped in proposal.dropped:
            self._drop(dropped)

    def result(self) -> tuple[list[Change], list[Dropped]]:
        """Return the net changes with the offers that stand, all for the real files, and what was dropped."""
        # First, since an offer can add a doubt to a line or take the place of its move.
        offers = list(self._offered_additions.values())
        for key, offer in self._offered_edits.items():
            line = self._present.get(key)
            if self._fits_real_files(offer) and (offer.merged or not line):
                offers.append(offer)
            elif offer.merged:
                self._drop(Dropped(offer.text, "another session changes one of the lines that it merges"))
            elif line and offer.op != "move":
                offers += self._about_changed_line(line, offer)
        changes = [warned(change, *line.doubts) for line in self._lines for change in self._changes_of(line)]
        dropped = [
            one if one.rescue and self._fits_real_files(one.rescue) else replace(one, rescue=None)
            for one in self._dropped.values()
        ]
        return changes + offers, dropped

    def _follow(self, changes: Sequence[Change]) -> None:
        # All of the old texts leave before a new one comes, since one line may get the text that another had.
        edited = [self._edit(change) for change in changes if change.op != "add"]
        added = [self._add(change) for change in changes if change.op == "add"]
        for line in edited + added:
            if not line.is_gone:
                self._present[line_key(line.cause.project, line.place, line.text)] = line
            elif len(line.originals) == 1 and not line.cause.nested:
                document, item = line.originals[0]
                if not item.done:
                    self._removed[line_key(line.cause.project, document.place, item.text)] = line

    def _add(self, change: Change) -> _Line:
        line = _Line([], change.file, change.section, change.text, change)
        removed = self._removed.pop(line_key(change.project, change.file, change.after), None)
        if removed:
            line.originals.append(removed.originals.pop())
        self._lines.append(line)
        return line

    def _edit(self, change: Change) -> _Line:
        line = self._taken_out(change, change.file, change.target, change.before or "")
        for merged in change.merged:
            other = self._taken_out(change, merged.file, merged.target, merged.text)
            line.originals += other.originals
            self._lines.remove(other)
        # A line that is moved, merged or brought up to date from git keeps the session and the evidence that it had.
        is_upkeep = change.op in ("move", "merge") or (change.op == "revise" and change.origin == "git")
        if line.cause.op == "move" or not is_upkeep:
            line.cause = change

        line.text = change.after or line.text
        line.place = change.to_file or line.place
        line.section = change.to_section or line.section
        line.done |= change.ends_done
        line.is_gone = change.op == "retire"
        for text in change.nested if line.is_gone else ():
            child = self._present.pop(line_key(change.project, change.file, text), None)
            if child:
                child.is_gone = True
                child.cause = change
        return line

    def _taken_out(self, change: Change, place: str, target: str, text: str) -> _Line:
        """Find the line that a change is about. One that no session has touched starts as the real files have it."""
        line = self._present.pop(line_key(change.project, place, text), None)
        memory = self._real[change.project]
        is_a_twin = line and change.twins and memory.by_id.get(target) not in (None, *line.originals)
        if line and not is_a_twin:
            return line
        fact = memory.by_id.get(target) or memory.holding(text)
        line = _Line([], place, change.section, text, change)
        if fact:
            line = _Line([fact], place, fact.item.section.name, fact.item.text, change, fact.item.done)
        self._lines.append(line)
        return line

    def _changes_of(self, line: _Line) -> list[Change]:
        """Work out what must be done to the real files for one line to end as it has."""
        if line.is_gone:
            return [self._aimed_at(original, line.cause, "retire") for original in line.originals]
        if not line.originals:
            return [self._as_addition(line, line.cause, line.text)]

        first, *others = line.originals
        has_moved = (line.place, line.section) != (first.document.place, first.item.section.name)
        is_newly_done = line.done and not first.item.done
        op: ChangeOp
        if others:
            op = "merge"
        elif bullet.key(line.text) not in map(bullet.key, (first.item.text, under_label(first.label, first.item.text))):
            op = "revise"
        elif is_newly_done:
            op = "complete"
        elif has_moved:
            op = "move"
        else:
            return []

        merged = tuple(MergedLine(document.place, item.id, item.text) for document, item in others)
        change = replace(self._aimed_at(first, line.cause, op, line.text), merged=merged, done=is_newly_done)
        return [replace(change, to_file=line.place, to_section=line.section, after=line.text) if has_moved else change]

    def _aimed_at(self, original: Fact, cause: Change, op: ChangeOp, text: str | None = None) -> Change:
        return _for_reasons_of(cause, self._real[cause.project].change(op, *original, text))

    def _as_addition(self, line: _Line, cause: Change, text: str) -> Change:
        addition = self._real[cause.project].addition(line.section, text, done=line.done)
        return _for_reasons_of(cause, replace(addition, file=line.place, section=line.section))

    def _forget_overtaken_offers(self, change: Change) -> None:
        self._offered_additions.pop(_claim_key(change), None)
        offer = self._offered_edits.pop(_target_key(change), None)
        if offer and change.op == "move":
            # The line has only moved, so the offer follows it.
            self._offered_edits[line_key(change.project, change.to_file, change.before)] = offer
        if change.strategy == "REPLACE" and change.origin == "event":
            for key, offer in list(self._offered_additions.items()):
                if offer.strategy == "REPLACE" and offer.project == change.project:
                    del self._offered_additions[key]
                    self._drop(Dropped(offer.text, "Status is from a newer session", offer))

    def _offer(self, offer: Change) -> None:
        earlier = self._offered_edits.get(_target_key(offer))
        if offer.op == "add":
            self._offered_additions[_claim_key(offer)] = offer
        # What a session said outweighs what code offers by itself.
        elif offer.origin == "event" or not earlier or earlier.origin != "event":
            self._offered_edits[_target_key(offer)] = offer

    def _drop(self, dropped: Dropped) -> None:
        self._dropped[dropped.claim, dropped.reason] = dropped

    def _fits_real_files(self, change: Change) -> bool:
        """Whether all the lines that a change is about are real ones which no session has changed."""
        keys = [_target_key(change), *(line_key(change.project, line.file, line.text) for line in change.merged)]
        real_items = self._real[change.project].by_id
        return self._present.keys().isdisjoint(keys) and all(target in real_items for target in change.all_targets)

    def _about_changed_line(self, line: _Line, offer: Change) -> list[Change]:
        """Find a form for an offer about a line that a session has changed. A line can take only one change."""
        if all(change.op == "move" and change.origin == "budget" for change in self._changes_of(line)):
            # The offer takes the place of the move, and another line can make the room.
            self._lines.remove(line)
            return [self._aimed_at(line.originals[0], offer, offer.op, offer.after)]

        # One of a day's many short sessions says nothing of another's news by not mentioning it.
        if offer.origin == "event" or offer.source.at - line.cause.source.at > DAY:
            line.doubts += (_doubt(offer),)
        if offer.op == "revise" and not line.originals:
            rival = self._as_addition(line, offer, offer.text)
            return [warned(rival, f"if you tick this, untick: {shorten(line.text, _SHOWN_CHARACTERS)}")]
        return []


def _for_reasons_of(cause: Change, change: Change) -> Change:
    # A warning on a ticked change speaks of the edit as it was then, which may be another kind of edit now.
    keeps_warnings = cause.op == change.op or not cause.selected
    return replace(
        change,
        selected=cause.selected,
        warnings=cause.warnings if keeps_warnings else (),
        origin=cause.origin,
        type=cause.type,
        failed_gates=cause.failed_gates,
        passed_gates=cause.passed_gates,
        source=cause.source,
        evidence=cause.evidence,
        private=cause.private,
    )


def _claim_key(change: Change) -> LineKey:
    return line_key(change.project, change.file, bullet.without_reason(change.after or ""))


def _target_key(change: Change) -> LineKey:
    return line_key(change.project, change.file, change.before)


def _doubt(offer: Change) -> str:
    session = f"the session of {iso_date(offer.source.at)}"
    if offer.op == "revise":
        return f"{session} may have changed it to: {offer.after}"
    if offer.op == "complete":
        return f"{session} may have finished it"
    if offer.origin == "passed-over" and offer.strategy == "REPLACE":
        return f"{session} did not confirm it"
    return f"{session} may have outdated it"
