"""`brief`: the first two phases of a close, for a model, with the lines that the session touches on."""

from msgspec.structs import replace

from session_close.base import shell
from session_close.base.text import count, slug
from session_close.close import identify, read
from session_close.close.extractors.brief import OUTPUT_LIMIT, Brief
from session_close.close.identify import Request
from session_close.context import Context
from session_close.deliver import lines, snapshots
from session_close.hook import keys, told
from session_close.hook.matching import Action, matches
from session_close.memory import likeness
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import consolidate
from session_close.model.event import Extraction
from session_close.model.session import Session, Turn
from session_close.review import inbox

# Beside the main file, the brief lists about this many characters of memory.
_MOST_CHARACTERS = 5000
_ALL_IF_UNDER = 1500
_LATEST_TURNS = 1000
_MOST_LINES_WITH_A_NAME = 8


def add_briefing(context: Context, memory: ProjectMemory, session: Session | None) -> None:
    memory.unrelated = _unrelated_items(context, memory, session)
    if session:
        path = told.path_for(str(context.store.home), session.id)
        given = {text for row in told.rows(path) for text in row["texts"]}
        memory.told_rules = [
            line.in_full for line in lines.lines_of(memory, {}) if line.role == "rules" and line.in_full in given
        ]


def _unrelated_items(context: Context, memory: ProjectMemory, session: Session | None) -> set[str]:
    """List the ids of the items in the other files that the brief only counts."""
    others = [fact for fact in memory.items if not memory.is_always_listed(fact)]
    characters = sum(len(fact.item.text) for fact in others)
    if characters < _ALL_IF_UNDER:
        return set()
    unrelated = {fact.item.id for fact in others}
    if session is None:
        return unrelated

    touched = _by_cue(context, memory, session, others) + _by_name(session, others)
    room = _MOST_CHARACTERS
    for fact in touched:
        if fact.item.id in unrelated and len(fact.item.text) <= room:
            unrelated.remove(fact.item.id)
            room -= len(fact.item.text)
    return unrelated


def _by_cue(context: Context, memory: ProjectMemory, session: Session, facts: list[Fact]) -> list[Fact]:
    """Find the facts that the session's files, commands, errors and messages would have brought up."""
    # The stored snapshot would not do: a catch-up's memory is not on the disk.
    index = snapshots.indexed(snapshots.with_cues(memory.project, lines.lines_of(memory, marks={})), {})
    folder = memory.project.checkout
    recalled_by_file: dict[str, set[str]] = {}
    seen_files: set[str] = set()
    for turn in session.turns[-_LATEST_TURNS:]:
        action = _action_of(turn, folder)
        action.may_read_files = bool(context.cwd)
        action.files = [path for path in turn.paths if path not in seen_files]
        seen_files.update(turn.paths)
        for match in matches(index, action):
            recalled_by_file.setdefault(match.line.file, set()).add(match.line.text)

    found = []
    for fact in facts:
        recalled = recalled_by_file.get(fact.document.path, ())
        if any(fact.item.text in text for text in recalled):
            found.append(fact)
    return found


def _action_of(turn: Turn, folder: str) -> Action:
    action = Action(folder, turn.cwd or folder)
    if turn.kind == "shell":
        action.commands = shell.commands(turn.text)
        if turn.failed:
            action.error = turn.output
    elif turn.kind != "write":
        action.prompt = turn.text
    return action


def _by_name(session: Session, facts: list[Fact]) -> list[Fact]:
    """Find the facts that share a name such as "Redis" with the user's words. It is no cue, but may be what changed."""
    said = _users_words(session)
    by_name: dict[str, list[Fact]] = {}
    for fact in facts:
        for name in said.intersection(likeness.names(fact.item.text)):
            if name[0].isalpha():
                by_name.setdefault(name, []).append(fact)

    found = []
    rarest_first = sorted(by_name.values(), key=len)
    for group in rarest_first:
        if len(group) <= _MOST_LINES_WITH_A_NAME:
            found += group
    return found


def _users_words(session: Session) -> set[str]:
    words = set()
    for turn in session.turns[-_LATEST_TURNS:]:
        if turn.role != "user":
            continue
        for token in keys.tokens(turn.text):
            words.add(token.rstrip(".-").casefold())
    return words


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
        add_briefing(context, memory, session)
        still_open = context.store.sessions.tracked(memory.project.key, is_open=True)
        if others := [one for one in still_open if not session or one.id != session.id]:
            notes.append(
                f"{memory.project.name} has {count(len(others), 'other open session')}, for `session-close catch-up`."
            )
        for change in consolidate.recheck(memory):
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
