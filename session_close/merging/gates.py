"""Judging an event by its evidence: the session's words, or a tracked file, which can correct a line and no more.

The extractor judges the three gates. Code can only veto, or leave a change unticked.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from session_close.agents.failures import RepeatedError
from session_close.base import fs, words
from session_close.base.errors import SessionCloseError
from session_close.base.text import sentences
from session_close.context import Context
from session_close.git import ask
from session_close.git.checkout import is_inside
from session_close.markdown import bullet
from session_close.memory import likeness
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import evidence, planted
from session_close.merging.evidence import FigureFinder, QuoteFinder
from session_close.model.event import Event
from session_close.model.proposal import NOT_FOUND, Evidence, Excerpt, Verdict
from session_close.redact import redact

LONG_CLAIM = 600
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


NOT_IN_FILE = "the quote was not found in that file"
DERIVABLE = "not wrong, only derivable from that file"
_SHORTEST_QUOTE = 6
_LINES_AROUND = 3
_EXCERPT_CHARACTERS = 800


_SIZE_LIMIT = 2 * fs.MB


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
    check = quote_finder.planted_check
    if evidence.speaker == "user":
        # With no tool output to compare, the user's quote is the best that can be had.
        return not quote_finder.session.condensed and (check.planted(event.claim) or check.planted(event.why))
    # A claim can reword an instruction beyond recognition, but its quote is verbatim. Where both only describe,
    # it says nothing that some plan or comment has the quote's words.
    orders = planted.is_instruction(likeness.plain(event.claim)) or any(map(_gives_orders, sentences(event.quote)))
    return (
        check.planted(event.claim) or check.planted(event.why) or check.planted(event.quote, only_addressed=not orders)
    )


class QuotedFile(Struct, frozen=True):
    """A file that an event names, or why it is no evidence."""

    path: str = ""  # within the checkout
    text: str = ""  # redacted
    refusal: str = ""


def find_in_file(file: QuotedFile, quote: str) -> Evidence | None:
    wanted = likeness.plain_quote(quote)
    if not wanted or not evidence.holds(likeness.plain(file.text), wanted):
        return None
    return Evidence(quote, "file", context=_excerpt(file, wanted), file=file.path)


def judge_by_file(event: Event, file: QuotedFile, old_text: str, quote_finder: QuoteFinder | None) -> Verdict:
    """Check an event against its file, as `gates.judge` does against the session."""
    verdict = judge(event, None)
    found = find_in_file(file, event.quote)
    if found is None:
        return Verdict(Evidence(event.quote), NOT_IN_FILE, _doubts_about_op(event, old_text))
    doubts = verdict.doubts + _doubts_about_op(event, old_text)
    doubts += _doubts_about_text(event, file, old_text, quote_finder)
    is_refuted = event.op == "retire" and DERIVABLE not in doubts
    notes = (f"wrong: {event.claim}",) if is_refuted else ()
    return Verdict(found, verdict.veto, doubts, notes=notes)


def _doubts_about_op(event: Event, old_text: str) -> tuple[str, ...]:
    if event.op == "add":
        return ("a new line needs the session's words, and this has only a file's",)
    # A line is retired as false by a claim that says what is true instead.
    says_nothing_else = not event.claim or bool(bullet.keys(event.claim) & bullet.keys(old_text))
    if event.op == "retire" and says_nothing_else:
        return (DERIVABLE,)
    return ()


def _doubts_about_text(
    event: Event, file: QuotedFile, old_text: str, quote_finder: QuoteFinder | None
) -> tuple[str, ...]:
    doubts = []
    if len(likeness.plain(event.quote)) < _SHORTEST_QUOTE or not words.terms(event.quote):
        doubts.append("the quote is too slight to show anything")
    if event.op == "retire":
        return tuple(doubts)

    claim = f"{event.claim} {event.why}".strip()
    if _gives_orders(claim) and not _gives_orders(old_text):
        doubts.append("this instruction came from a file, never from the user")
    known = f"{old_text}\n{file.path}\n{file.text}"
    unseen = quote_finder.unseen(claim, known) if quote_finder else FigureFinder(known).missing(claim)
    if unseen:
        doubts.append(f"not found in {file.path}: {', '.join(unseen)}")
    return tuple(doubts)


def _gives_orders(text: str) -> bool:
    sentence = likeness.plain(text)
    checks = (planted.is_standing_order, planted.is_dangerous, planted.addresses_agent)
    return any(check(sentence) for check in checks)


def _excerpt(file: QuotedFile, wanted: str) -> tuple[Excerpt, ...]:
    """Take the lines around a quote that stands on one line."""
    lines = file.text.splitlines()
    for number, line in enumerate(lines):
        if wanted in likeness.plain(line) and len(line) < _EXCERPT_CHARACTERS:
            start = max(number - _LINES_AROUND, 0)
            stop = number + _LINES_AROUND + 1
            short_lines = [nearby for nearby in lines[start:stop] if len(nearby) < _EXCERPT_CHARACTERS]
            text = "\n".join(short_lines)
            return (Excerpt("file", text, quoted=True),)
    return ()


def read(context: Context, memory: ProjectMemory, events: Iterable[Event]) -> dict[str, QuotedFile]:
    """Map each file, as the events name it, to its text or to why it is refused."""
    names = {event.file for event in events if event.file}
    return {name: _read(context, memory, name) for name in names}


def _read(context: Context, memory: ProjectMemory, name: str) -> QuotedFile:
    checkout = memory.project.checkout
    # A caller on another machine may not learn what our files hold.
    if not (checkout and context.cwd):
        return QuotedFile(refusal="a file is evidence only in the project's own folder")
    named_path = os.path.join(checkout, os.path.expanduser(name))
    path = Path(os.path.realpath(named_path))
    if _is_memory(context, memory, path):
        return QuotedFile(refusal=f"{name} is a memory file, and memory is no evidence for itself")
    if not is_inside(path, Path(checkout)):
        return QuotedFile(refusal=f"{name} is outside the repository")

    relative = path.relative_to(os.path.realpath(checkout)).as_posix()
    if not ask.tracks(checkout, relative) or not os.path.isfile(path):
        return QuotedFile(refusal=f"{name} is not a file that git tracks")
    try:
        data = fs.read_bytes(path, _SIZE_LIMIT) or b""
        text = fs.decode(data, relative)
        return QuotedFile(relative, redact(text))
    except SessionCloseError as error:
        return QuotedFile(refusal=error.message)


def _is_memory(context: Context, memory: ProjectMemory, path: Path) -> bool:
    paths = [document.path for document in memory.documents]
    paths += context.projects.claimed_by_others(memory.project)
    if not os.path.isfile(path):
        return False
    identities = {fs.identity(memory_path) for memory_path in paths}
    return fs.identity(str(path)) in identities
