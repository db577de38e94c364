"""What many sessions left unticked or dropped, kept for as long as no later session settles it."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.memory import bullet
from session_close.model.proposal import Change, Dropped, KeptLine
from session_close.reconcile.net_changes import Line, LineKey, NetChanges, line_key
from session_close.text import iso_date, shorten

_SHOWN_CHARACTERS = 120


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
