"""Evidence from a tracked file. Anyone may have written it, so it can correct a line and never make a rule."""

from msgspec import Struct

from session_close import words
from session_close.memory import bullet
from session_close.model.event import Event
from session_close.model.proposal import Evidence, Excerpt
from session_close.reconcile import evidence, gates, instructions
from session_close.reconcile.figures import FigureFinder, figures_of
from session_close.reconcile.gates import Verdict

NOT_FOUND = "the quote was not found in that file"
DERIVABLE = "not wrong, only derivable from that file"
_SHORTEST_QUOTE = 6
_LINES_AROUND = 3
_EXCERPT_CHARACTERS = 800


class QuotedFile(Struct, frozen=True):
    """A file that an event names, or why it is no evidence."""

    path: str = ""  # within the checkout
    text: str = ""  # redacted
    refusal: str = ""


def find(file: QuotedFile, quote: str) -> Evidence | None:
    wanted = evidence.plain(quote).strip(" .…\"'")
    if not wanted or not evidence.holds(evidence.plain(file.text), wanted):
        return None
    return Evidence(quote, "file", context=_excerpt(file, wanted), file=file.path)


def judge(event: Event, file: QuotedFile, old_text: str) -> Verdict:
    """Check an event against its file, as `gates.judge` does against the session."""
    verdict = gates.judge(event, None)
    found = find(file, event.quote)
    if found is None:
        return Verdict(Evidence(event.quote), NOT_FOUND, _doubts_about_op(event, old_text))
    doubts = verdict.doubts + _doubts_about_op(event, old_text) + _doubts_about_text(event, file, old_text)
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


def _doubts_about_text(event: Event, file: QuotedFile, old_text: str) -> tuple[str, ...]:
    doubts = []
    if len(evidence.plain(event.quote)) < _SHORTEST_QUOTE or not words.terms(event.quote):
        doubts.append("the quote is too slight to show anything")
    if event.op == "retire":
        return tuple(doubts)

    claim = f"{event.claim} {event.why}".strip()
    if _gives_orders(claim) and not _gives_orders(old_text):
        doubts.append("this instruction came from a file, never from the user")
    known = FigureFinder(f"{old_text}\n{file.path}\n{file.text}")
    unseen = [figure for figure in figures_of(claim) if not known.shows(figure)]
    if unseen:
        doubts.append(f"not found in {file.path}: {', '.join(unseen)}")
    return tuple(doubts)


def _gives_orders(text: str) -> bool:
    sentence = evidence.plain(text)
    checks = (instructions.is_standing_order, instructions.is_dangerous, instructions.addresses_agent)
    return any(check(sentence) for check in checks)


def _excerpt(file: QuotedFile, wanted: str) -> tuple[Excerpt, ...]:
    """Take the lines around a quote that stands on one line."""
    lines = file.text.splitlines()
    for number, line in enumerate(lines):
        if wanted in evidence.plain(line) and len(line) < _EXCERPT_CHARACTERS:
            start = max(number - _LINES_AROUND, 0)
            stop = number + _LINES_AROUND + 1
            short_lines = [nearby for nearby in lines[start:stop] if len(nearby) < _EXCERPT_CHARACTERS]
            text = "\n".join(short_lines)
            return (Excerpt("file", text, quoted=True),)
    return ()
