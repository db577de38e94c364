"""What the journal knows about a project's facts: their age, their branch, and what the user already turned down."""

from collections.abc import Sequence

from session_close.memory import bullet
from session_close.model.proposal import Change, Write
from session_close.reconcile import contradictions, match
from session_close.reconcile.evidence import plain


def identity(change: Change) -> tuple[str, str]:
    """Equal for the same offer, whatever its reason or its place."""
    if change.op in ("add", "revise"):
        return "says", bullet.key(bullet.without_reason(change.proposed or change.after or ""))
    return change.op, bullet.key(change.before or "")


def _counts(write: Write, declined: Change, tidying: bool) -> bool:
    """Leaving out a guess of the offline rules says nothing against a model's wording of the same fact."""
    if tidying:
        return write.extractor == "tidy"
    return not (write.extractor == "rules" and declined.origin == "event" and declined.warnings)


class WriteHistory:
    """`writes` are oldest first and may include other projects'; `rejections` are this project's."""

    def __init__(self, project_key: str, writes: Sequence[Write] = (), rejections: Sequence[Change] = ()) -> None:
        self.writes = [w for w in writes if not w.undone and any(p.key == project_key for p in w.projects)]
        self.closed_turns = {turn for write in self.writes for turn in write.source.turns}
        self.applied = [(w, change) for w in self.writes for change in w.applied if change.project == project_key]
        self.declined = [(w, change) for w in self.writes for change in w.declined if change.project == project_key]
        self._rejected = {identity(change) for change in rejections}
        self._origins = {bullet.key(change.after): write for write, change in self.applied if change.after}
        self._confirmed = {bullet.key(text): write.source.at for write in self.writes for _, text in write.kept}

    def origin(self, text: str) -> Write | None:
        """The write that put this text into memory; None if it was written by hand."""
        return self._origins.get(bullet.key(text))

    def time_of(self, text: str) -> float:
        """When a session last stated or confirmed the text; 0 if none did."""
        write = self.origin(text)
        return max(write.source.at or write.at if write else 0.0, self._confirmed.get(bullet.key(text), 0.0))

    def knows_target(self, target: str) -> bool:
        return any(change.target == target for _, change in self.applied)

    def replaced_after(self, text: str, at: float) -> bool:
        """Whether a session later than `at` revised or retired this very text."""
        wanted = bullet.keys(text)
        return any(w.source.at > at and c.before and bullet.keys(c.before) & wanted for w, c in self.applied)

    def settled(self, change: Change, *, tidying: bool = False) -> str:
        """Why a change is not offered again; empty if it is new, or has new evidence.

        Someone who runs `tidy` asks for the offers that they left unticked in a close.
        """
        if identity(change) in self._rejected:
            return "you rejected this for good"
        if any(self._again(change, old) for write, old in self.declined if _counts(write, old, tidying)):
            return "you left this out before, and there is no new evidence"
        if change.origin == "event" and any(self._again(change, old) for _, old in self.applied):
            return "already saved from this evidence"
        return ""

    def _again(self, change: Change, old: Change) -> bool:
        same_quote = plain(change.evidence.quote) == plain(old.evidence.quote)
        if change.evidence.turn and change.evidence.turn not in self.closed_turns:
            return False
        if identity(change) == identity(old):
            return same_quote or bool(change.evidence.turn) or not change.evidence.quote
        # A model words the same fact differently each time, but it tends to cite the same place.
        new_text, old_text = change.after or "", old.proposed or old.after or ""
        if (
            not change.evidence.turn
            or change.evidence.turn != old.evidence.turn
            or contradictions.conflict(new_text, old_text)
        ):
            return False
        return match.likeness(new_text, old_text) >= (0.2 if same_quote and change.section == old.section else 0.7)
