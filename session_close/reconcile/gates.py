"""The extractor judges the three gates; code can only veto, or leave a change unticked."""

from collections.abc import Sequence

from msgspec import Struct

from session_close import words
from session_close.model.event import Event
from session_close.model.proposal import Evidence
from session_close.reconcile.errors import RepeatedError
from session_close.reconcile.evidence import QuoteFinder

LONG_CLAIM = 600
NOT_FOUND = "the quote was not found in the session"
_UNVERIFIED = "unverified: no transcript to check the quote against"
_GATE_NAMES = {"durable": "durability", "specific": "specificity", "retrievable": "retrieval"}
# These are offered as long as they are specific, whichever other gate they failed.
_ALWAYS_OFFERED = ("DECISION", "STATUS_CHANGE")
_VAGUE = words.terms(
    "made make some various several few many lot lots things stuff progress work worked improvements improved changes "
    "updates updated fixes fixed bugs issues code minor misc general cleanup better good more done redacted project "
    "refactored refactoring discussed decided something"
)
_ASSENT = words.terms("ok okay yes yeah yep no sure done thanks good great fine go ahead please")


class Verdict(Struct, frozen=True):
    """What code makes of one event."""

    evidence: Evidence
    veto: str = ""  # why the event is dropped
    doubts: tuple[str, ...] = ()  # why it starts unticked
    notes: tuple[str, ...] = ()  # warnings that leave it ticked


def judge(
    event: Event, quote_finder: QuoteFinder | None, old_text: str = "", repeated_errors: Sequence[RepeatedError] = ()
) -> Verdict:
    """Check an event against the session.

    `old_text` is the item that the event edits: a figure carried over from it needs no new evidence. An error that
    has come back is worth a line even if only a tool printed it.
    """
    veto = _veto(event)
    doubts = _doubts_about_event(event)
    bare_quote = Evidence(event.quote)
    if not event.quote:
        return Verdict(bare_quote, veto, doubts)
    if quote_finder is None:
        return Verdict(bare_quote, veto, doubts, notes=(_UNVERIFIED,))

    evidence = quote_finder.find(event.quote)
    if evidence is None:
        return Verdict(bare_quote, NOT_FOUND)
    repeated = [error for error in repeated_errors if error.is_quoted_by(event.quote)]
    if evidence.speaker == "tool" and not (repeated and event.type == "TROUBLESHOOTING"):
        doubts += ("the quote is only in tool output",)
    # The way out of a repeated error may be known only from an earlier session.
    known = " ".join([old_text, *(error.failure.worked for error in repeated_errors)])
    doubts += _doubts_about_evidence(event, evidence, quote_finder, known)
    return Verdict(evidence, veto, doubts)


def _veto(event: Event) -> str:
    if event.type == "EXPLORATION":
        return "exploration is never saved"
    failed = list(event.failed_gates)
    if event.type in _ALWAYS_OFFERED:
        failed = [gate for gate in failed if gate == "specific"]
    if failed:
        names = " and ".join(_GATE_NAMES[gate] for gate in failed)
        return f"failed the {names} gate"
    if event.op in ("add", "revise") and words.terms(event.claim) <= _VAGUE:
        return "failed the specificity gate: the claim names nothing concrete"
    return ""


def _doubts_about_event(event: Event) -> tuple[str, ...]:
    doubts = []
    if event.doubt:
        doubts.append(event.doubt)
    for gate in event.failed_gates:
        doubts.append(f"failed the {_GATE_NAMES[gate]} gate")
    if len(event.claim) > LONG_CLAIM:
        doubts.append("too long for one fact")
    return tuple(doubts)


def _doubts_about_evidence(
    event: Event,
    evidence: Evidence,
    quote_finder: QuoteFinder,
    known_text: str,
) -> tuple[str, ...]:
    doubts = []
    if evidence.speaker != "tool" and words.terms(event.quote) <= _ASSENT:
        doubts.append("the quote is too slight to show anything")

    if _is_planted(event, evidence, quote_finder):
        came = "may have come" if quote_finder.session.condensed else "came"
        doubts.append(f"this instruction {came} from tool output, never from the user")

    unseen = quote_finder.unseen(f"{event.claim} {event.why}", known_text)
    if unseen:
        doubts.append(f"not found in the session: {', '.join(unseen)}")
    return tuple(doubts)


def _is_planted(event: Event, evidence: Evidence, quote_finder: QuoteFinder) -> bool:
    texts = [event.claim, event.why]
    if evidence.speaker != "user":
        # A claim can reword an instruction beyond recognition, but its quote is verbatim.
        texts.append(event.quote)
    elif quote_finder.session.condensed:
        # With no tool output to compare, the user's quote is the best that can be had.
        return False
    return any(quote_finder.planted_check.planted(text) for text in texts)
