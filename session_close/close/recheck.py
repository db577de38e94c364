"""The few lines that each close looks at again: those whose code has changed, and the oldest to-dos."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from session_close.base import words
from session_close.base.text import short_id, shorten
from session_close.context import Context
from session_close.git.repository import Hunk, Repository
from session_close.memory import gone
from session_close.memory.likeness import QUOTED_CODE
from session_close.memory.project_memory import Fact, ProjectMemory

_MOST_LINES = 5
_MOST_TO_DOS = 3
_MOST_VERDICTS_KEPT = 2000
_VERDICTS = "verdicts"
_WEIGHT_BY_SIGN = {"-": 3, "+": 2}  # a line that was taken out is the likelier to be what memory says
_ADDED_LINES = 2
_LINE_CHARACTERS = 110


class Recheck(Struct, frozen=True):
    item_id: str
    reason: str = "Is it still to do?"


def note_verdicts(context: Context, line_keys: Iterable[str]) -> None:
    """Remember that a close has kept these lines. If that is lost, they are only looked at once more."""
    if new := dict.fromkeys(line_keys, context.now()):
        verdicts = (context.store.cached(_VERDICTS, dict[str, float]) or {}) | new
        latest = sorted(verdicts.items(), key=lambda verdict: verdict[1])[-_MOST_VERDICTS_KEPT:]
        context.store.keep_cached(_VERDICTS, dict(latest))


def due(context: Context, memory: ProjectMemory) -> list[Recheck]:
    verdicts = context.store.cached(_VERDICTS, dict[str, float]) or {}
    # Every Status line gets a verdict anyway, and only the user changes a rule.
    facts = [
        fact
        for fact in memory.editable_items
        if fact.item.section.role not in ("status", "rules")
        and not (memory.is_personal(fact.document) or memory.is_users_note(fact) or fact.document.is_over(fact.item))
    ]
    confirmed_at = {
        item.id: max(memory.time_of(item), verdicts.get(memory.line_key(document.place, item.text), 0))
        for document, item in facts
    }
    # A caller on another machine may not learn what our files hold.
    changed = _changed(memory, facts, confirmed_at)[:_MOST_LINES] if context.cwd and memory.git.head else []
    to_dos = [item.id for _, item in facts if item.section.role == "backlog" and not item.line.depth]
    waiting = [item_id for item_id in to_dos if all(item_id != one.item_id for one in changed)]
    return changed + [Recheck(item_id) for item_id in sorted(waiting, key=confirmed_at.__getitem__)[:_MOST_TO_DOS]]


def _changed(memory: ProjectMemory, facts: Sequence[Fact], confirmed_at: dict[str, float]) -> list[Recheck]:
    """Pair each line with the later hunk that has most of its words, the closest pair first."""
    # Several words in backticks may be a command, which a script or a manifest has too.
    named = {(item.id, span) for _, item in facts for span in QUOTED_CODE.findall(item.text) if " " in span}
    for document in dict.fromkeys(fact.document for fact in facts):
        mentions = gone.item_mentions(document, memory.project.checkout)
        named.update((one.item.id, one.name) for one in mentions if one.item and one.item.id in confirmed_at)
    if not named:
        return []
    hunks = Repository(memory.project).hunks_since(min(confirmed_at.values()), {name for _, name in named})
    best: dict[str, tuple[int, Hunk, int]] = {}
    for item_id, name in sorted(named):
        terms = words.terms(memory.by_id[item_id].item.text)
        for hunk in (hunk for hunk in hunks.get(name, ()) if hunk.at > confirmed_at[item_id]):
            for number, line in enumerate(hunk.lines):
                closeness = _WEIGHT_BY_SIGN.get(line[:1], 0) * (1 + len(terms & words.terms(line)))
                if closeness > best.get(item_id, (0,))[0]:
                    best[item_id] = (closeness, hunk, number)
    closest_first = sorted(best, key=lambda item_id: -best[item_id][0])
    return [Recheck(item_id, _shown(*best[item_id][1:])) for item_id in closest_first]


def _shown(hunk: Hunk, number: int) -> str:
    """Show a changed line with its neighbours and, if it was taken out, the first that came in its place."""
    added = [later for later in range(number, len(hunk.lines)) if hunk.lines[later].startswith("+")]
    numbers = sorted({max(number - 1, 0), number, number + 1, *added[:_ADDED_LINES]})
    lines = [hunk.lines[one] for one in numbers if one < len(hunk.lines)]
    shown = [f"  {line[0]} {shorten(line[1:], _LINE_CHARACTERS)}" for line in lines if line[1:].strip()]
    return "\n".join([f"{short_id(hunk.commit)} changed {hunk.file}:", *shown])
