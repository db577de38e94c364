"""`brief`: the first two phases of a close, written out for a model that does the third."""

from msgspec.structs import replace

from session_close.context import Context
from session_close.extract.brief import OUTPUT_LIMIT, Brief
from session_close.flows import briefing, inbox
from session_close.flows.close import Request, identify, read
from session_close.model.event import Extraction
from session_close.model.session import Session, Turn
from session_close.reconcile import recheck
from session_close.text import count, slug


def brief(context: Context, request: Request, *, with_turns: bool = True) -> Brief:
    """Build the extractor's brief. A host that has the conversation can leave the turns out."""
    # The reader of a brief brings its own events, and so can do without a transcript.
    request = replace(request, events=Extraction(()), output_limit=OUTPUT_LIMIT)
    subject = identify.identify(context, request)
    memories = read.read(context, request, subject)
    session = subject.session
    turns = read.unclosed_turns(session, memories)

    notes = [*subject.warnings, *_notes_on_session(session, turns)]
    for memory in memories:
        briefing.add_briefing(context, memory, session)
        for change in recheck.recheck(memory):
            notes.append(f"{change.warnings[0]}, which will be offered for: {change.before}")
    if not with_turns:
        if session and session.compacted:
            notes.append("The session was compacted, so its turns follow. Quote from them, not from the summary.")
        else:
            turns = []

    events_file = inbox.folder() / f"{slug(session.id) if session else 'events'}.json"
    return Brief(session, memories, turns, notes, context.config, context.now(), str(events_file))


def _notes_on_session(session: Session | None, unclosed: list[Turn]) -> list[str]:
    if session is None:
        return ["No transcript was found, so quotes cannot be checked and changes will be marked unverified."]
    if len(unclosed) == len(session.turns):
        return []
    if not unclosed:
        return ["This session is already closed and nothing has happened since. Hand over no events."]
    rest = f"{count(len(unclosed), 'turn')}, starting with {unclosed[0].text[:120]!r}"
    return [f"Part of this session is already closed. Record only what happened from here on: {rest}"]
