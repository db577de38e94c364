"""Many sessions' changes, each made on top of the earlier ones, as one set against the real files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from session_close.base.text import iso_date, shorten
from session_close.markdown import bullet, sections
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.model import places
from session_close.model.proposal import Change, ChangeOp, Dropped, KeptLine, MergedLine

LineKey = tuple[str, str, str]  # a project, a place, and the key of a text


_SHOWN_CHARACTERS = 120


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


class NetOffers:
    """The unticked changes and the dropped claims of the sessions so far. A later one replaces its earlier twin."""

    def __init__(self) -> None:
        self._additions: dict[LineKey, Change] = {}
        self._edits: dict[LineKey, Change] = {}  # by the line that each is about
        self._dropped: dict[tuple[str, str], Dropped] = {}

    def settle(self, made: Sequence[Change], kept: Sequence[KeptLine]) -> None:
        """Forget the earlier offers that a session's ticked changes and confirmed Status lines have overtaken."""
        for line in kept:
            self._edits.pop(line_key(line.project, line.file, line.text), None)
        for change in made:
            self._additions.pop(_claim_key(change), None)
            offer = self._edits.pop(_target_key(change), None)
            if offer and change.op == "move":
                # The line has only moved, so the offer follows it.
                moved_key = line_key(change.project, change.to_file, change.before)
                self._edits[moved_key] = offer
            if change.strategy == "REPLACE" and change.origin == "event":
                self._drop_status_lines(change.project)

    def _drop_status_lines(self, project: str) -> None:
        for key, offer in list(self._additions.items()):
            if offer.strategy == "REPLACE" and offer.project == project:
                del self._additions[key]
                self.drop(Dropped(offer.after or "", "Status is from a newer session", offer))

    def take(self, offer: Change) -> None:
        if offer.op == "add":
            self._additions[_claim_key(offer)] = offer
            return
        key = _target_key(offer)
        earlier = self._edits.get(key)
        # What a session said outweighs what code offers by itself.
        if earlier and earlier.origin == "event" and offer.origin != "event":
            return
        self._edits[key] = offer

    def drop(self, dropped: Dropped) -> None:
        self._dropped[dropped.claim, dropped.reason] = dropped

    def combined_with(self, net: NetChanges) -> tuple[list[Change], list[Dropped]]:
        """Return the net changes with the offers that stand, all for the real files, and what was dropped."""
        # First, since an offer can add a doubt to a line or take the place of its move.
        offers = self._standing_offers(net)
        changes = []
        for line in net.lines:
            for change in net.changes_of(line):
                warnings = (*change.warnings, *line.doubts)
                changes.append(replace(change, warnings=warnings))
        not_saved = []
        for dropped in self._dropped.values():
            if dropped.rescue and _fits_real_files(net, dropped.rescue):
                not_saved.append(dropped)
            else:
                not_saved.append(replace(dropped, rescue=None))
        return changes + offers, not_saved

    def _standing_offers(self, net: NetChanges) -> list[Change]:
        offers = list(self._additions.values())
        for key, offer in self._edits.items():
            line = net.present.get(key)
            if offer.merged and not _fits_real_files(net, offer):
                self.drop(Dropped(offer.after or "", "another session changes one of the lines that it merges"))
            elif line:
                offers += _about_changed_line(net, line, offer)
            elif _fits_real_files(net, offer):
                offers.append(offer)
        return offers


def _claim_key(change: Change) -> LineKey:
    claim = bullet.without_reason(change.after or "")
    return line_key(change.project, change.file, claim)


def _target_key(change: Change) -> LineKey:
    return line_key(change.project, change.file, change.before)


def _fits_real_files(net: NetChanges, change: Change) -> bool:
    """Whether all the lines that a change is about are real ones which no session has changed."""
    if change.op == "add":
        return True
    keys = [_target_key(change)]
    for line in change.merged:
        keys.append(line_key(change.project, line.file, line.text))
    if any(key in net.present for key in keys):
        return False
    real_items = net.real[change.project].by_id
    return all(target in real_items for target in change.all_targets)


def _about_changed_line(net: NetChanges, line: Line, offer: Change) -> list[Change]:
    """Find a form for an offer about a line that a session has changed. A line can take only one change."""
    if offer.op == "move":
        return []
    own_changes = net.changes_of(line)
    if all(change.op == "move" and change.origin == "budget" for change in own_changes):
        # The offer takes the place of the move, and another line can make the room.
        original = line.originals.pop()
        line.is_gone = True
        return [net.aimed_at(original, offer, offer.op, offer.after)]

    line.doubts.append(_doubt(offer))
    if offer.op == "revise" and not line.originals:
        rival = net.as_addition(line, offer, offer.after or "")
        warning = f"if you tick this, untick: {shorten(line.text, _SHOWN_CHARACTERS)}"
        return [replace(rival, warnings=(*rival.warnings, warning))]
    return []


def _doubt(offer: Change) -> str:
    session = f"the session of {iso_date(offer.source.at)}"
    if offer.op == "revise":
        return f"{session} may have changed it to: {offer.after}"
    if offer.op == "complete":
        return f"{session} may have finished it"
    if offer.origin == "passed-over" and offer.strategy == "REPLACE":
        return f"{session} did not confirm it"
    return f"{session} may have outdated it"
