"""What only a model extractor needs to know: which lines a session touches on, and which rules it was given."""

from session_close.context import Context
from session_close.flows.recall import current_index
from session_close.model.session import Session
from session_close.recall import delivered, keys
from session_close.recall.matching import Action, matches
from session_close.reconcile import names
from session_close.reconcile.project_memory import Fact, ProjectMemory

# Beside the main file, the brief lists about this many characters of memory.
_MOST_CHARACTERS = 5000
_ALL_IF_UNDER = 1500
_LATEST_TURNS = 1000
_MOST_LINES_WITH_A_NAME = 8


def add_briefing(context: Context, memory: ProjectMemory, session: Session | None) -> None:
    memory.unrelated = _unrelated_items(context, memory, session)
    if session:
        memory.told_rules = delivered.Delivered(delivered.path_for(str(context.store.home), session.id)).rules


def _unrelated_items(context: Context, memory: ProjectMemory, session: Session | None) -> set[str]:
    """List the ids of the items in the other files that the brief only counts."""
    others = [fact for fact in memory.items if not memory.is_always_listed(fact)]
    if sum(len(fact.item.text) for fact in others) < _ALL_IF_UNDER:
        return set()
    touched = _by_cue(context, memory, session, others) + _by_name(session, others) if session else []
    unrelated = {fact.item.id for fact in others}
    room = _MOST_CHARACTERS
    for fact in touched:
        if fact.item.id in unrelated and len(fact.item.text) <= room:
            unrelated.remove(fact.item.id)
            room -= len(fact.item.text)
    return unrelated


def _by_cue(context: Context, memory: ProjectMemory, session: Session, facts: list[Fact]) -> list[Fact]:
    """Find the facts that the session's files, commands, errors and messages would have brought up."""
    index = current_index(context, memory.project)
    folder = memory.project.checkout
    recalled: dict[str, dict[str, None]] = {}
    seen_files: set[str] = set()
    for turn in session.turns[-_LATEST_TURNS:]:
        action = Action(folder, turn.cwd or folder)
        action.may_read_files = bool(context.cwd)
        action.files = [path for path in turn.paths if path not in seen_files]
        seen_files.update(turn.paths)
        if turn.kind == "shell":
            action.command = turn.text
            action.error = turn.output if turn.failed else ""
        elif turn.kind != "write":
            action.prompt = turn.text
        for match in matches(index, action):
            recalled.setdefault(match.line.file, {})[match.line.text] = None
    return [fact for fact in facts if any(fact.item.text in text for text in recalled.get(fact.document.path, ()))]


def _by_name(session: Session, facts: list[Fact]) -> list[Fact]:
    """Find the facts that share a name such as "Redis" with the user's words. It is no cue, but may be what changed."""
    said: set[str] = set()
    for turn in session.turns[-_LATEST_TURNS:]:
        if turn.role == "user":
            said.update(token.rstrip(".-").casefold() for token in keys.TOKEN.findall(turn.text))
    by_name: dict[str, list[Fact]] = {}
    for fact in facts:
        for name in said.intersection(names.names(fact.item.text)):
            if name[0].isalpha():
                by_name.setdefault(name, []).append(fact)
    rare = [group for group in by_name.values() if len(group) <= _MOST_LINES_WITH_A_NAME]
    return [fact for group in sorted(rare, key=len) for fact in group]
