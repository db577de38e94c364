"""The extractor judges the three gates; code can only veto, or leave a change unticked."""

from typing import NamedTuple

from session_close.model.event import Event
from session_close.model.proposal import Evidence
from session_close.reconcile import match
from session_close.reconcile.evidence import QuoteFinder

LONG_CLAIM = 600
NOT_FOUND = "the quote was not found in the session"
_GATE_NAMES = {"durable": "durability", "specific": "specificity", "retrievable": "retrieval"}
_VAGUE = match.words(
    "made make some various several few many lot lots things stuff progress work worked improvements improved changes "
    "updates updated fixes fixed bugs issues code minor misc general cleanup better good more done redacted project "
    "refactored refactoring discussed decided something"
)
_ASSENT = match.words("ok okay yes yeah yep no sure done thanks good great fine go ahead please")


class Verdict(NamedTuple):
    evidence: Evidence
    veto: str = ""  # why the event is dropped
    doubts: tuple[str, ...] = ()  # why it starts unticked
    notes: tuple[str, ...] = ()  # warnings that leave it ticked


def judge(event: Event, quote_finder: QuoteFinder | None, old_text: str = "") -> Verdict:
    """`old_text` is the item that the event edits: a figure carried over from it needs no new evidence."""
    evidence = quote_finder.find(event.quote) if quote_finder and event.quote else None
    verdict = Verdict(evidence or Evidence(event.quote), _veto(event))
    doubts = [event.doubt] if event.doubt else []
    doubts += [f"failed the {_GATE_NAMES[gate]} gate" for gate in event.failed_gates]
    if len(event.claim) > LONG_CLAIM:
        doubts.append("too long for one fact")
    if quote_finder is None:
        return verdict._replace(doubts=tuple(doubts), notes=("unverified: no transcript to check the quote against",))
    if not event.quote:
        return verdict._replace(doubts=tuple(doubts))
    if evidence is None:
        return verdict._replace(veto=NOT_FOUND)

    if evidence.speaker == "tool":
        doubts.append("the quote is only in tool output")
    elif not match.words(event.quote) - _ASSENT:
        doubts.append("the quote is too slight to show anything")
    said = [event.claim, event.why] + ([] if evidence.speaker == "user" else [event.quote])
    if evidence.speaker == "user" and quote_finder.session.condensed:
        said = []
    if any(map(quote_finder.planted_check.planted, said)):
        origin = "may have come" if quote_finder.session.condensed else "came"
        doubts.append(f"this instruction {origin} from tool output, never from the user")
    if unseen := quote_finder.unseen(f"{event.claim} {event.why}", old_text):
        doubts.append(f"not found in the session: {', '.join(unseen)}")
    return verdict._replace(doubts=tuple(doubts))


def _veto(event: Event) -> str:
    if event.type == "EXPLORATION":
        return "exploration is never saved"
    # Decisions and status changes are always offered, as long as they are specific.
    waived = ("durable", "retrievable") if event.type in ("DECISION", "STATUS_CHANGE") else ()
    if failed := [gate for gate in event.failed_gates if gate not in waived]:
        return f"failed the {' and '.join(_GATE_NAMES[gate] for gate in failed)} gate"
    if event.op in ("add", "revise") and not match.words(event.claim) - _VAGUE:
        return "failed the specificity gate: the claim names nothing concrete"
    return ""
