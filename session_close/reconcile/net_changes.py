"""Many sessions' changes, each made on top of the earlier ones, as one set of changes to the real files.

Each line is followed through its changes, and then compared with what it was. So a line that was added and later
revised is one addition, and one that was added and later retired is nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from session_close.memory import bullet, sections
from session_close.model import places
from session_close.model.proposal import Change, ChangeOp, MergedLine
from session_close.reconcile.project_memory import Fact, ProjectMemory

LineKey = tuple[str, str, str]  # a project, a place, and the key of a text


def line_key(project: str, place: str, text: str | None) -> LineKey:
    """Name a line by where it is and what it says. A personal line is the same line in every project."""
    if places.anchor_of(place) == places.PERSONAL:
        project = ""
    return project, place, bullet.key(text or "")


@dataclass
class Line:
    """One line as the changes so far have left it."""

    originals: list[Fact]  # what it is in the real files: nothing if it is new, and several lines after a merge
    place: str
    section: str
    text: str
    cause: Change  # the change whose session and evidence the net change gets
    done: bool = False
    is_gone: bool = False
    doubts: list[str] = field(default_factory=list)


class NetChanges:
    """`real` has each project's memory as it is on disk, by the project's key."""

    def __init__(self, real: Mapping[str, ProjectMemory]) -> None:
        self.real = real
        self.lines: list[Line] = []
        self.present: dict[LineKey, Line] = {}
        self._removed_originals: dict[LineKey, Line] = {}

    def take(self, changes: Sequence[Change]) -> None:
        """Take in the changes that one session has made."""
        # All of the old texts leave before a new one comes, since one line may get the text that another had.
        edited = [self._edit(change) for change in changes if change.op != "add"]
        added = [self._add(change) for change in changes if change.op == "add"]
        for line in edited + added:
            if not line.is_gone:
                self.present[line_key(line.cause.project, line.place, line.text)] = line
            elif len(line.originals) == 1:
                document, item = line.originals[0]
                self._removed_originals[line_key(line.cause.project, document.place, item.text)] = line

    def _add(self, change: Change) -> Line:
        removed = self._removed_originals.pop(line_key(change.project, change.file, change.after), None)
        line = Line([], change.file, change.section, change.after or "", change)
        if removed and not removed.originals[0].item.done and not removed.cause.nested:
            line.originals = removed.originals
            removed.originals = []
        self.lines.append(line)
        return line

    def _edit(self, change: Change) -> Line:
        line = self._taken_out(change, change.file, change.target, change.before)
        for merged in change.merged:
            other = self._taken_out(change, merged.file, merged.target, merged.text)
            line.originals += other.originals
            other.originals = []
            other.is_gone = True
        if line.cause.op == "move" or _gives_new_reason(change):
            line.cause = change

        line.text = change.after or line.text
        line.place = change.to_file or line.place
        line.section = change.to_section or line.section
        if change.op == "complete":
            line.done = True
        if change.op == "retire":
            line.is_gone = True
            self._remove_children(change)
        return line

    def _taken_out(self, change: Change, place: str, target: str, text: str | None) -> Line:
        """Find the line that a change is about. One that no session has touched starts as the real files have it."""
        line = self.present.pop(line_key(change.project, place, text), None)
        if line:
            return line
        memory = self.real[change.project]
        fact = memory.by_id.get(target) or memory.holding(text or "")
        line = Line([], place, change.section, text or "", change)
        if fact:
            line = Line([fact], place, fact.item.section.name, fact.item.text, change, fact.item.done)
        self.lines.append(line)
        return line

    def _remove_children(self, removal: Change) -> None:
        for text in removal.nested:
            child = self.present.pop(line_key(removal.project, removal.file, text), None)
            if child:
                child.is_gone = True
                child.cause = removal

    def changes_of(self, line: Line) -> list[Change]:
        """Work out what must be done to the real files for one line to end as it has."""
        if line.is_gone:
            return [self.aimed_at(original, line.cause, "retire") for original in line.originals]
        if not line.originals:
            return [self.as_addition(line, line.cause, line.text)]

        first, *others = line.originals
        has_moved = (line.place, line.section) != (first.document.place, first.item.section.name)
        is_newly_done = line.done and not first.item.done
        op: ChangeOp
        if others:
            op = "merge"
        elif bullet.key(line.text) != bullet.key(first.item.text):
            op = "revise"
        elif is_newly_done:
            op = "complete"
        elif has_moved:
            op = "move"
        else:
            return []

        change = self.aimed_at(first, line.cause, op, line.text)
        merged = tuple(MergedLine(document.place, item.id, item.text) for document, item in others)
        change = replace(change, merged=merged, done=is_newly_done)
        if has_moved:
            change = replace(change, to_file=line.place, to_section=line.section)
        return [change]

    def aimed_at(self, original: Fact, cause: Change, op: ChangeOp, text: str | None = None) -> Change:
        """Make a change to a real line, for the reasons of `cause`."""
        change = self.real[cause.project].change(op, original.document, original.item, text)
        return _for_reasons_of(cause, change)

    def as_addition(self, line: Line, cause: Change, text: str) -> Change:
        memory = self.real[cause.project]
        role, _ = memory.section_in(memory.main, line.section)
        change = Change(
            project=cause.project,
            file=line.place,
            section=line.section,
            strategy=sections.strategy(role),
            op="add",
            after=text,
            done=line.done,
        )
        return _for_reasons_of(cause, change)


def _gives_new_reason(change: Change) -> bool:
    """A line that is moved, merged or brought up to date from git keeps the session and the evidence that it had."""
    if change.op == "revise":
        return change.origin != "git"
    return change.op not in ("move", "merge")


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
