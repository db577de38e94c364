"""Reading notes from an agent's replies, and deciding what may be told before a review."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from msgspec.structs import replace

from session_close.base import words
from session_close.base.text import digest, one_line, sentences, shorten
from session_close.memory import likeness
from session_close.merging import gates, planted
from session_close.merging.evidence import QuoteFinder
from session_close.model.event import LONGEST_TEXT, Event, EventType
from session_close.model.note import MARKER, Note, has_notes, may_have_note, without_notes
from session_close.model.project import Project
from session_close.model.proposal import Source, Verdict
from session_close.model.session import Session, Turn
from session_close.projects import touched as touching
from session_close.projects.touched import Touched
from session_close.store.root import Store

_KINDS: dict[str, tuple[EventType, str]] = {  # the type of each kind's event, and its section
    "rule": ("DECISION", "rules"),
    "decision": ("DECISION", "decisions"),
    "gotcha": ("TROUBLESHOOTING", "gotchas"),
    "todo": ("STATUS_CHANGE", "backlog"),
}
_START = rf"(?im)(?:^[^\w\n`\"'“‘]*+|(?<=[.!] )[*_]*+)(?={MARKER}[*_ ]*[(:])"
_FORM = rf"(?is){MARKER}[*_ ]*\(([^()]*)\)(?:[*_]*:)?[*_]*(.*)"
_OPENING, _CLOSING = "\"“”„«»'‘‚「", "\"”“»«'’‘」"
_REPLACES = rf"(?i)[*_]*\(replaces:? *(?:[{_OPENING}](.+?)[{_CLOSING}][^(){_CLOSING}]*|([^()]+))\)[*_]*"
_BEFORE_QUOTE = (
    rf"(?:\s*[—–―]|\s[‒−-]{{1,3}})\s*[*_]*(?:[\w ]{{1,20}}: *)?[{_OPENING}`]|[:(\s]\s*[\"“„«](?=[^\"“„«]*\W*$)"
)
_MOST_IN_A_SESSION = 50
_LONGEST_TYPED = 2000  # characters; a longer message was probably pasted
_MOST_SENTENCES = 6
_FEW_WORDS = 3
_MOST_TOLD = 300
_LEAST_BACKED = 0.5  # the share of a claim's words that the user's must have


def take_in(store: Store, session: Session, touched: list[Touched]) -> None:
    """Judge and store a session's new notes. It needs the tools' output, which a stored conversation lacks."""
    if store.config.notes is False or session.condensed or not touched or not has_notes(session):
        return
    session = session.unclaimed()
    clean = without_notes(session)
    owners = touching.owners(session, touched)
    found = [(at, line) for at, turn in enumerate(session.turns) if may_have_note(turn) for line in _lines(turn.text)]
    keys = [*store.projects.times(), *(one.project.key for one in touched)]
    taken = set(store.notes.times())
    for position, line in found[-_MOST_IN_A_SESSION:]:
        so_far = replace(clean, turns=clean.turns[: position + 1])
        said = next((turn.id for turn in reversed(so_far.turns) if turn.role == "user"), "")
        project: Project = owners[position][0]
        # The reply may have come by the hook before it was in the transcript, so its own id will not do.
        ids = {key: f"n{digest(key, said, line, size=7)}" for key in keys}
        note_id = ids[project.key]
        # Later work elsewhere can make a turn seem to be about another project.
        if taken.isdisjoint(ids.values()):
            taken.add(note_id)
            source = Source(session.id, session.agent, session.turns[position].at or session.ended, session.branch)
            note = _judged(Note(note_id, source, shorten(line, LONGEST_TEXT)), so_far)
            store.notes.put(note_id, note, owner=project.key, at=source.at)
            store.changed.add(project.key)


def _lines(reply: str) -> Iterator[str]:
    """Yield the notes in a reply's own prose. One in a code block or a block quote is only shown."""
    quoted = 0
    for token in MarkdownIt().parse(reply):
        if token.tag == "blockquote":
            quoted += token.nesting
        elif token.type == "inline" and not quoted:
            yield from map(one_line, re.split(_START, token.content)[1:])


def _judged(note: Note, session: Session) -> Note:
    form = re.match(_FORM, note.written)
    kind = re.sub(r"[\W_]", "", form[1].lower()) if form else ""
    if form is None or kind not in _KINDS:
        return note
    replaced = re.search(_REPLACES, form[2])
    replaces = (replaced[1] or replaced[2]) if replaced else ""
    body = re.sub(_REPLACES, " ", form[2])
    finder = QuoteFinder(session, ())
    readings = list(_readings(body))
    claim, quote = next((one for one in readings if finder.find(one[1])), readings[0] if readings else ("", ""))
    if not claim or not quote:
        return note

    event_type, section = _KINDS[kind]
    event = Event(event_type, claim, quote, section=section)
    verdict = gates.judge(event, finder, replaces)
    return replace(note, event=event, replaces=replaces, verdict=verdict, told=_told(claim, replaces, verdict, session))


def _readings(body: str) -> Iterator[tuple[str, str]]:
    """Yield each way to part a claim from its quote. Either can hold dashes and quotation marks."""
    for start in list(re.finditer(_BEFORE_QUOTE, body))[::-1][:5]:
        claim = one_line(body[: start.start()]).strip(" :—–")
        rest = body[start.end() :]
        ends = [end.start() for end in re.finditer(rf"[{_CLOSING}`](?!\w)", rest)]
        for end in [*ends[-1:], *ends[:3]]:
            for quote in (rest[:end], max(re.split(r"…|\.\.\.", rest[:end]), key=len)):
                yield claim, quote.replace('\\"', '"').strip()


def _told(claim: str, replaces: str, verdict: Verdict, session: Session) -> str:
    """Word a note for other sessions. It is the one text that reaches an agent unreviewed.

    A true quote does not prove its claim, and whatever the agent has read can have planted one, in any words. So once
    it has read anything, only the user's own words are told.
    """
    turn = next((turn for turn in session.turns if turn.id == verdict.evidence.turn), None)
    if turn is None or verdict.evidence.speaker != "user" or _typed(turn) == "":
        return ""
    own_words = _around(verdict.evidence.quote, claim, sentences(_typed(turn)))
    if not own_words:
        return ""
    has_read = session.compacted or any(_brings_text(one) for one in session.turns)
    is_backed = likeness.coverage(claim, f"{own_words} {replaces}") >= _LEAST_BACKED
    if has_read or not is_backed or planted.is_dangerous(claim.lower()):
        return f'The user said: "{own_words}"'
    return claim


def _typed(turn: Turn) -> str:
    """Return a message without what was pasted into it. The agent wrote a plan itself."""
    if turn.kind == "plan" or len(turn.text) > _LONGEST_TYPED:
        return ""
    return re.sub(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|^ *>[^\n]*", "", turn.text)


def _brings_text(turn: Turn) -> bool:
    if turn.role == "user":
        return _typed(turn) != turn.text
    return turn.role != "assistant" and turn.kind not in ("write", "tasks")


def _around(quote: str, claim: str, said: Sequence[str]) -> str:
    """Take the sentences that hold a quote, and those beside them that bear on it. The rest was that day's task."""
    wanted = likeness.plain_quote(quote)
    runs = [(start, start + length) for length in range(1, _MOST_SENTENCES + 1) for start in range(len(said))]
    start, end = next((run for run in runs if wanted in likeness.plain(" ".join(said[run[0] : run[1]]))), (0, 0))
    own = words.terms(" ".join(said[start:end]))
    only_claimed = words.terms(claim) - own
    if not own or len(" ".join(said[start:end])) > _MOST_TOLD * 2:
        return ""

    def fits(first: int, last: int) -> bool:
        return first >= 0 and last <= len(said) and len(" ".join(said[first:last])) <= _MOST_TOLD

    # What follows can take it back, in a few words or on the same subject.
    while fits(start, end + 1) and (len(terms := words.terms(said[end])) <= _FEW_WORDS or terms & (own | only_claimed)):
        end += 1
    while fits(start - 1, end) and (said[start - 1].endswith(":") or words.terms(said[start - 1]) & only_claimed):
        start -= 1
    return one_line(" ".join(said[start:end]))
