"""`brief`: the first two phases of a close, for a model, with what a maintainer would look at besides the session."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from session_close.base import words
from session_close.base.text import count, slug
from session_close.close import guard_history, identify, read, recheck
from session_close.close.extractors.brief import OUTPUT_LIMIT, Brief
from session_close.close.extractors.memory_brief import Briefing
from session_close.close.identify import Request
from session_close.context import Context
from session_close.deliver import lines
from session_close.hook import told
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import consolidate
from session_close.model.event import Extraction
from session_close.model.session import Session, Turn
from session_close.review import inbox
from session_close.store.records import Record

# In characters of memory. A page has room for the first beside the rubric.
_ALL_IF_UNDER = 15_000
_MOST_BESIDE_MAIN_FILE = 7000
_LATEST_TURNS = 1000
_START_OF_A_TURN = 4000
_WEIGHT_OF_USERS_WORDS = 3
_COMMON_SHARE = 1 / 5  # a word that more lines have tells none of them apart
_RECORDS_SEARCHED = 50
_RECENT_SESSIONS = 10
_REQUEST_CHARACTERS = 900
_SAME_REQUEST = 0.5


def briefing(context: Context, memory: ProjectMemory, session: Session | None) -> Briefing:
    made = Briefing(rechecks=recheck.due(context, memory))
    for offer in consolidate.recheck(memory):
        made.remarks[offer.target] = offer.warnings[0]
    outgrown = guard_history.outgrown(context, memory.project)
    for _, item in memory.items:
        if item.section.role == "rules" and any(item.text in rule for rule in outgrown):
            made.remarks[item.id] = "the user overrode this guard three times in a row"
    if session:
        made.handoff = _last_handoff(context, memory, session)
        made.requests = _requests(memory.earlier.requests(), session)
        path = told.path_for(str(context.store.home), session.id)
        given = {text for row in told.rows(path) for text in row["texts"]}
        rules = [line.in_full for line in lines.lines_of(memory, {}) if line.role == "rules"]
        made.told_rules = [rule for rule in rules if rule in given]
    made.unlisted = _unrelated_items(memory, session) - {*made.remarks, *(one.item_id for one in made.rechecks)}
    return made


def _unrelated_items(memory: ProjectMemory, session: Session | None) -> set[str]:
    """Choose the items that a large memory's brief only counts: those with the fewest rare words of the session."""
    facts = memory.by_id.values()
    if sum(len(item.text) for _, item in facts) < _ALL_IF_UNDER:
        return set()
    others = {fact.item: words.terms(fact.item.text) for fact in facts if not memory.is_always_listed(fact)}
    lines_with = Counter(term for terms in others.values() for term in terms)
    said: dict[str, int] = {}
    for turn in session.turns[-_LATEST_TURNS:] if session else ():
        weight = _WEIGHT_OF_USERS_WORDS if turn.role == "user" else 1
        for term in words.terms(f"{turn.text[:_START_OF_A_TURN]} {turn.output if turn.failed else ''}"):
            if 0 < lines_with[term] <= _COMMON_SHARE * len(others):
                said[term] = max(weight, said.get(term, 0))

    closeness = {
        item: sum(said[term] * math.log(len(others) / lines_with[term]) for term in terms if term in said)
        / math.sqrt(len(terms) + 1)
        for item, terms in others.items()
    }
    unrelated = set()
    room = _MOST_BESIDE_MAIN_FILE
    for item in sorted(others, key=lambda item: -closeness[item]):
        if closeness[item] and len(item.text) <= room:
            room -= len(item.text)
        else:
            unrelated.add(item.id)
    return unrelated


def _last_handoff(context: Context, memory: ProjectMemory, session: Session) -> Record | None:
    branch = session.named_branch or memory.git.branch
    for record in islice(context.store.records.latest(memory.project), _RECORDS_SEARCHED):
        is_earlier = record.session != session.id and record.at <= session.ended
        # What the offline rules note is no handoff, unless they found a next action.
        if is_earlier and record.branch in (branch, "") and (record.via != "rules" or record.handoff.next_action):
            return record
    return None


def _requests(by_session: Sequence[Sequence[str]], session: Session) -> list[tuple[str, int]]:
    """List what the user asked, each with its number of sessions: first what they ask again now, then the latest."""
    asked_now = {words.terms(turn.text) for turn in session.turns[-_LATEST_TURNS:] if turn.role == "user"}
    again = []
    recent = []
    for position, texts in enumerate(by_session):
        # A single word is a go-ahead.
        for text in (text for text in texts if len(words.terms(text)) > 1):
            shared = max((len(words.terms(text) & now) for now in asked_now), default=0)
            if shared >= max(_SAME_REQUEST * len(words.terms(text)), 2):
                again.append(text)
            elif position < _RECENT_SESSIONS:
                recent.append(text)
    found = []
    room = _REQUEST_CHARACTERS
    for text, sessions in (*Counter(again).most_common(), *Counter(recent).most_common()):
        if len(text) <= room:
            found.append((text, sessions))
            room -= len(text)
    return found


def brief(context: Context, request: Request, *, with_turns: bool = True) -> Brief:
    """Build the extractor's brief. A host that has the conversation can leave the turns out."""
    # The reader of a brief brings its own events, and so can do without a transcript.
    request = replace(request, events=Extraction(()), output_limit=OUTPUT_LIMIT)
    subject = identify.identify(context, request)
    memories = read.read(context, request, subject)
    session = subject.shown(subject.session)
    turns = read.unclosed_turns(session, memories)

    notes = [*subject.warnings, *_notes_on_session(session, turns)]
    for memory in memories:
        still_open = context.store.sessions.tracked(memory.project.key, is_open=True)
        if others := [one for one in still_open if not session or one.id != session.id]:
            notes.append(
                f"{memory.project.name} has {count(len(others), 'other open session')}, for `session-close catch-up`."
            )
    if not with_turns:
        if session and session.compacted:
            notes.append("The session was compacted, so its turns follow. Quote from them, not from the summary.")
        else:
            turns = []

    events_file = inbox.folder() / f"{slug(session.id) if session else 'events'}.json"
    about = {memory.project.key: briefing(context, memory, session) for memory in memories}
    return Brief(session, memories, turns, notes, context.config, context.now(), str(events_file), about)


def _notes_on_session(session: Session | None, unclosed: list[Turn]) -> list[str]:
    if session is None:
        return ["No transcript was found, so quotes cannot be checked and changes will be marked unverified."]
    if len(unclosed) == len(session.turns):
        return []
    if not unclosed:
        return ["This session is already closed and nothing has happened since. Hand over no events."]
    rest = f"{count(len(unclosed), 'turn')}, starting with {unclosed[0].text[:120]!r}"
    return [f"Part of this session is already closed. Record only what happened from here on: {rest}"]
