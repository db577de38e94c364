"""What the journal knows about a project's facts: their age, their branch, and what the user already turned down."""

from collections.abc import Sequence

from session_close.markdown import bullet
from session_close.memory import likeness
from session_close.memory.likeness import plain
from session_close.model import places
from session_close.model.proposal import Change, ClosedSession, Write
from session_close.model.session import is_future

# How alike two wordings from one turn must be to count as one offer: with the same quote, and with another.
_ALIKE_WITH_SAME_QUOTE = 0.2
_ALIKE_WITH_OTHER_QUOTE = 0.7


class WriteHistory:
    """One project's part of the journal. `writes` are oldest first; `rejections` are this project's."""

    def __init__(self, project_key: str, writes: Sequence[Write], rejections: Sequence[Change], now: float) -> None:
        self._now = now
        standing = [write for write in writes if not write.undone]
        self.writes = [write for write in standing if project_key in write.projects]
        self.sessions: list[ClosedSession] = []
        self.applied = _applied_changes(project_key, standing)
        self.declined = _declined_changes(project_key, self.writes)

        self.closed_turns: set[str] = set()
        self._confirmed: dict[str, float] = {}
        for write in self.writes:
            for session in write.sessions:
                if project_key in session.projects:
                    self._add_session(write, session)

        self._rejected = {_offer_key(change) for change in rejections}
        self._origins: dict[str, Change] = {}
        self._stated_at: dict[str, float] = {}
        self._brought_in: set[str] = set()
        for write, change in self.applied:
            if change.op == "move" and _enters_the_repository(write, change):
                self._brought_in.update(map(bullet.key, (*change.old_texts, *change.nested)))
            # A line that is moved keeps its origin and its age, and a merged one is as old as its newest part.
            if change.op == "move" or not change.after:
                continue
            key = bullet.key(change.after)
            self._origins[key] = change
            if change.op == "merge":
                old_keys = [bullet.key(text) for text in change.old_texts]
                self._stated_at[key] = max(self._stated_at.get(old_key, 0.0) for old_key in old_keys)
            else:
                self._stated_at[key] = self.credible_time(write, change.source.at or write.at)

    def _add_session(self, write: Write, session: ClosedSession) -> None:
        self.sessions.append(session)
        self.closed_turns.update(session.turns)
        for line in session.kept:
            known_at = session.source.at if line.known_at is None else line.known_at
            self._confirmed[bullet.key(line.text)] = self.credible_time(write, known_at)

    def credible_time(self, write: Write, at: float) -> float:
        """Return a time that a write holds, or 0 if it came from a wrong clock and would outrank every real session.

        No session ends after the write that closed it, or after now.
        """
        if is_future(at, min(write.at, self._now)):
            return 0.0
        return at

    def origin(self, text: str) -> Change | None:
        """Find the change that put this text into memory; None if it was written by hand."""
        return self._origins.get(bullet.key(text))

    def time_of(self, text: str) -> float:
        """When a session last stated the text or showed it to be true; 0 if none did."""
        key = bullet.key(text)
        return max(self._stated_at.get(key, 0.0), self._confirmed.get(key, 0.0))

    def was_private(self, text: str) -> bool:
        """Whether a shared line was moved there from the user's own files, and so is older than its commit."""
        return bullet.key(text) in self._brought_in

    def knows_target(self, target: str) -> bool:
        """Whether an earlier write changed the item that had this id."""
        return any(target in change.all_targets for _, change in self.applied)

    def is_rejected(self, change: Change) -> bool:
        return _offer_key(change) in self._rejected

    def replaced_after(self, text: str, at: float) -> bool:
        """Whether a session later than `at` revised or retired this very text."""
        wanted = bullet.keys(text)
        for write, change in self.applied:
            if change.op in ("move", "merge"):
                continue
            is_later = self.credible_time(write, change.source.at) > at
            if is_later and change.before and bullet.keys(change.before) & wanted:
                return True
        return False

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
        if turn and turn not in self.closed_turns:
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


def _applied_changes(project_key: str, writes: Sequence[Write]) -> list[tuple[Write, Change]]:
    """List the changes that were made to a project's facts, each with its write."""
    applied = []
    for write in writes:
        for change in write.applied:
            if change.is_verbatim:
                continue
            # The personal file is part of every project's memory, whichever project's close wrote to it.
            if change.project == project_key or places.anchor_of(change.file) == places.PERSONAL:
                applied.append((write, change))
    return applied


def _declined_changes(project_key: str, writes: Sequence[Write]) -> list[tuple[Write, Change]]:
    """List the changes to a project's facts that the user left out, each with its write."""
    declined = []
    for write in writes:
        for change in write.declined:
            # The side of a conflict that lost was not turned down as a fact.
            if change.project == project_key and change.origin != "conflict":
                declined.append((write, change))
    return declined


def _enters_the_repository(write: Write, move: Change) -> bool:
    comes_from_outside = places.anchor_of(move.file) != places.REPOSITORY or write.origin == "share"
    return comes_from_outside and places.anchor_of(move.to_file) == places.REPOSITORY


def _offer_key(change: Change) -> tuple[str, str]:
    """Make a key that is equal for the same offer, whatever its reason or its place."""
    if change.op in ("add", "revise", "merge"):
        text = change.proposed or change.after or ""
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
