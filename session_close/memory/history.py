"""What the journal knows about a project's lines: their versions, their age, and what the user already turned down."""

from collections import defaultdict
from collections.abc import Container, Sequence

from msgspec import Struct

from session_close.markdown import bullet
from session_close.memory import likeness
from session_close.memory.likeness import plain
from session_close.model import places
from session_close.model.proposal import Change, ClosedSession, Source, Write
from session_close.model.session import is_future

# How alike two wordings from one turn must be to count as one offer: with the same quote, and with another.
_ALIKE_WITH_SAME_QUOTE = 0.2
_ALIKE_WITH_OTHER_QUOTE = 0.7


class Version(Struct, eq=False):
    """An applied change, linked to those that made the texts which it replaced. A merge has several."""

    position: int
    write: Write
    change: Change
    previous: list["Version"]

    def earlier(self, stop_at: Container["Version"] = ()) -> list["Version"]:
        """List the versions that led to this one, the latest first."""
        found = set()
        waiting = list(self.previous)
        while waiting:
            version = waiting.pop()
            if version not in found and version not in stop_at:
                found.add(version)
                waiting += version.previous
        return sorted(found, key=lambda version: -version.position)


class LineHistory(Struct):
    """What is known of one text. All of it is empty for a line that was written by hand and left alone."""

    latest: Version | None = None  # the change that left it as it is, or removed it
    worded_by: Version | None = None  # ticking off or moving a line of the user's does not make it ours
    replaced_by: Version | None = None
    origin: Change | None = None  # the change that last stated it
    stated_at: float = 0.0
    confirmed_at: float = 0.0
    outdated_at: float = 0.0  # by the latest session that revised or retired it, or a line that also gave a reason
    moved_as: str = ""  # its text since a move gave it the label that it stood under
    moved_from: str = ""  # its text before that
    restored_at: float = 0.0  # by an undo
    former_id: str = ""  # the item's id when a write first changed it
    was_brought_in: bool = False  # it came to the repository from the user's own files, so is older than its commit

    @property
    def known_at(self) -> float:
        """When a session last stated it or showed it to be true; 0 if none did."""
        return max(self.stated_at, self.confirmed_at)


class WriteHistory:
    """One project's part of the journal. `writes` are oldest first; `rejections` are this project's."""

    def __init__(self, project_key: str, writes: Sequence[Write], rejections: Sequence[Change], now: float) -> None:
        self.rejections = rejections
        self.sessions: list[ClosedSession] = []
        self.closed_turns: set[str] = set()
        self.applied: list[tuple[Write, Change]] = []
        self.declined: list[tuple[Write, Change]] = []
        self.changed_ids: dict[str, str] = {}  # of the items that a write changed, each with its text as it was then
        self._now = now
        self._rejected = {_offer_key(change) for change in rejections}
        self._lines: dict[str, LineHistory] = defaultdict(LineHistory)

        for write in writes:
            if write.undone:
                for text in (text for change in write.applied for text in change.old_texts):
                    self.of(text).restored_at = write.undone
                continue
            for change in write.applied:
                # The personal file is part of every project's memory, whichever project's close wrote to it.
                is_ours = change.project == project_key or places.anchor_of(change.file) == places.PERSONAL
                if is_ours and change.op != "delete" and not change.is_verbatim:
                    self._add_change(write, change)
            for change in write.declined:
                # The side of a conflict that lost was not turned down as a fact.
                if change.project == project_key and change.origin != "conflict":
                    self.declined.append((write, change))
            for session in write.sessions:
                if project_key in session.projects:
                    self._add_session(write, session)

    def of(self, text: str) -> LineHistory:
        return self._lines[bullet.key(text)]

    def _add_change(self, write: Write, change: Change) -> None:
        line = self.of(change.text)
        old_lines = [self.of(text) for text in change.old_texts]
        line.latest = Version(len(self.applied), write, change, [old.latest for old in old_lines if old.latest])
        self.applied.append((write, change))
        self.changed_ids.update(zip(change.all_targets, change.old_texts, strict=False))
        for old, item_id in zip(old_lines, change.all_targets, strict=False):
            old.former_id = old.former_id or item_id
        if change.has_wording:
            line.worded_by = line.latest
            for old in old_lines:
                if old is not line:
                    old.replaced_by = line.latest

        # A line that is moved keeps its origin and its age, and a merged one is as old as its newest part.
        if change.op == "move":
            for old in old_lines:
                if old is not line:
                    old.moved_as, line.moved_from = change.text, change.before or ""
                    line.origin, line.worded_by, line.stated_at = old.origin, old.worded_by, old.known_at
            if _enters_the_repository(write, change):
                for text in (change.text, *change.nested):
                    self.of(text).was_brought_in = True
        elif change.op == "merge":
            line.origin = change
            line.stated_at = max((old.stated_at for old in old_lines), default=0.0)
        else:
            if change.after:
                line.origin = change
                line.stated_at = self._credible_time(write, change.source.at or write.at)
            for key in bullet.keys(change.before) if change.before else ():
                old = self._lines[key]
                old.outdated_at = max(old.outdated_at, self._credible_time(write, change.source.at))

    def _add_session(self, write: Write, session: ClosedSession) -> None:
        self.sessions.append(session)
        self.closed_turns.update(session.turns)
        for line in session.kept:
            known_at = session.source.at if line.known_at is None else line.known_at
            self.of(line.text).confirmed_at = self._credible_time(write, known_at)

    def _credible_time(self, write: Write, at: float) -> float:
        """Return a time that a write holds, or 0 if it came from a wrong clock and would outrank every real session.

        No session ends after the write that closed it, or after now.
        """
        if is_future(at, min(write.at, self._now)):
            return 0.0
        return at

    def replaced_after(self, text: str, at: float) -> bool:
        """Whether a session later than `at` revised or retired this very text, with or without its reason."""
        return any(self._lines[key].outdated_at > at for key in bullet.keys(text))

    def status_sources_after(self, at: float) -> list[Source]:
        """List the sessions later than `at` that changed Status."""
        return [
            change.source
            for write, change in self.applied
            if change.strategy == "REPLACE" and self._credible_time(write, change.source.at) > at
        ]

    def private_outside(self, private_place: str) -> dict[str, str]:
        """Find, by their keys, the latest wordings of the private lines that were left outside the private file."""
        texts: dict[str, str] = {}
        for _, change in self.applied:
            old = [texts.pop(bullet.key(text), None) for text in change.old_texts]
            if change.after and (change.private or any(old)) and change.final_file != private_place:
                texts[bullet.key(change.after)] = change.after
        return texts

    def is_rejected(self, change: Change) -> bool:
        return _offer_key(change) in self._rejected

    def settled(self, change: Change, *, tidying: bool = False) -> str:
        """Say why a change is not offered again; empty if it is new, or has new evidence."""
        if self.is_rejected(change):
            return "you rejected this for good"
        for write, declined in self.declined:
            if _is_a_new_verdict(change, declined):
                continue
            if _refusal_counts(write, declined, tidying) and self._repeats(change, declined):
                return "you left this out before, and there is no new evidence"
        if change.origin == "event" and any(self._repeats(change, applied) for _, applied in self.applied):
            return "already saved from this evidence"
        return ""

    def _repeats(self, change: Change, old: Change) -> bool:
        """Whether a change offers what `old` did, on no new evidence."""
        turn = change.evidence.turn
        if turn and turn not in self.closed_turns and not (old.note and turn == old.evidence.turn):
            return False
        same_quote = plain(change.evidence.quote) == plain(old.evidence.quote)
        if _offer_key(change) == _offer_key(old):
            return same_quote or bool(turn) or not change.evidence.quote

        # A model words the same fact differently each time, but it tends to cite the same place.
        if not turn or turn != old.evidence.turn:
            return False
        new_text = change.after or ""
        old_text = old.proposed or old.after or ""
        if likeness.conflict(new_text, old_text):
            return False
        if same_quote and change.section == old.section:
            return likeness.likeness(new_text, old_text) >= _ALIKE_WITH_SAME_QUOTE
        return likeness.likeness(new_text, old_text) >= _ALIKE_WITH_OTHER_QUOTE


def _enters_the_repository(write: Write, move: Change) -> bool:
    comes_from_outside = places.anchor_of(move.file) != places.REPOSITORY or write.origin == "share"
    return comes_from_outside and places.anchor_of(move.to_file) == places.REPOSITORY


def _offer_key(change: Change) -> tuple[str, str]:
    """Make a key that is equal for the same offer, whatever its reason or its place."""
    if change.op in ("add", "revise", "merge"):
        text = change.without_label(change.proposed or change.after or "")
        return "says", bullet.key(bullet.without_reason(text))
    return change.op, bullet.key(change.before or "")


def _is_a_new_verdict(change: Change, declined: Change) -> bool:
    """Whether another session retires a line whose removal was only offered, with a doubt, and left as it was.

    Such a verdict may need no quote, so it could never show new evidence.
    """
    is_verdict = change.origin == "event" and change.op == "retire" and not change.evidence.turn
    return is_verdict and bool(declined.warnings) and change.source.id != declined.source.id


def _refusal_counts(write: Write, declined: Change, tidying: bool) -> bool:
    if tidying:
        # Someone who runs `tidy` asks for the offers that they left unticked in a close.
        return write.origin == "tidy"
    # Leaving out a guess of the offline rules says nothing against a model's wording of the same fact.
    was_a_guess = write.origin == "rules" and declined.origin == "event" and bool(declined.warnings)
    return not was_a_guess
