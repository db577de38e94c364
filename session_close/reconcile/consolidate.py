"""CLEANUP inside memory files. Everything here is an unticked offer, and age alone never retires a decision."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from session_close.config import Config
from session_close.memory import bullet, catalog
from session_close.memory.document import Document, Item
from session_close.model import places
from session_close.model.proposal import Change
from session_close.reconcile import contradictions, match
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import DAY, age, digest, shorten

# Given texts, the pairs of positions that say the same in other words.
Paraphrases = Callable[[Sequence[str]], list[tuple[int, int]]]
_DUMP_NAMES = ("session", "handoff", "dump")
_COMMON_WORD = 60
_MOST_FOR_SIZE = 10


def _removal(memory: ProjectMemory, document: Document, item: Item, reason: str) -> Change:
    return memory.change("retire", document, item, origin="cleanup", selected=False, warnings=(reason,))


def deletion(memory: ProjectMemory, path: str, label: str, contents: dict[str, bytes], reason: str) -> Change:
    return Change(
        project=memory.project.key,
        file=places.place_of(memory.project, path),
        section="Cleanup",
        op="delete",
        before=label,
        deletes=tuple((places.place_of(memory.project, file), digest(data)) for file, data in contents.items()),
        origin="cleanup",
        selected=False,
        warnings=(reason,),
    )


def finished(memory: ProjectMemory, config: Config, now: float, *, undated: bool) -> Iterator[Change]:
    """Backlog items that were done long ago and, if `undated`, those that were ticked by hand at some unknown time."""
    for item in memory.main.items_in("backlog"):
        at = memory.time_of(item)
        if item.line.holds_verbatim or not _wholly_done(memory.main, item):
            continue
        if now - at >= config.prune_done_days * DAY and (at or undated):
            yield _removal(memory, memory.main, item, f"finished, {age(at, now)}" if at else "finished")


def _wholly_done(document: Document, item: Item) -> bool:
    return item.done and all(child.done for child in document.nested(item))


def stale_status(memory: ProjectMemory, config: Config, now: float) -> Iterator[Change]:
    for item in memory.main.items_in("status"):
        at = memory.time_of(item)
        if at and now - at > config.stale_status_days * DAY and not item.line.depth and not item.line.holds_verbatim:
            yield _removal(memory, memory.main, item, f"stale Status, {age(at, now)}")


def excess(memory: ProjectMemory, config: Config, offered: Sequence[Change]) -> Iterator[Change]:
    """What else could go if the file is over budget even without the `offered` lines: finished work, then the oldest.

    Decisions, open backlog items and PRESERVE sections are not offered for their size.
    """
    main = memory.main
    targets = {change.target for change in offered if change.op == "retire"}
    gone = {n for item in main.items if item.id in targets for n in range(item.line.start, item.line.stop)}
    done = [item for item in main.items_in("backlog") if _wholly_done(main, item)]
    facts = [item for item in main.items if item.section.role in ("features", "gotchas")]
    busy = {change.target for change in offered}
    ranked = (*sorted(done, key=memory.time_of), *sorted(facts, key=memory.time_of))
    spare = (item for item in ranked if not (item.line.depth or item.line.holds_verbatim or item.id in busy))
    removals = ((item, _removal(memory, main, item, f"{main.name} is over budget")) for item in spare)
    fresh = ((item, removal) for item, removal in removals if not memory.history.settled(removal, tidying=True))
    for item, removal in islice(fresh, _MOST_FOR_SIZE):
        left = [line for n, line in enumerate(main.lines) if n not in gone]
        if config.within_budget(len(left), len(main.encode("".join(left)))):
            return
        gone.update(range(item.line.start, item.line.stop))
        yield removal


def merged_dumps(memory: ProjectMemory) -> Iterator[Change]:
    """Session dumps in the memory folder whose every statement the memory file now makes."""
    for document in memory.others:
        named = any(word in document.name.lower() for word in _DUMP_NAMES)
        if not named or document.field("type").lower() not in ("", "project") or not document.items:
            continue
        if any(block.kind in ("verbatim", "quote") for section in document.sections for block in section.blocks):
            continue
        if all(any(_covers(own.text, item.text) for own in memory.main.items) for item in document.items):
            reason = f"a session dump whose content is in {memory.main.name}"
            yield deletion(memory, document.path, document.name, {document.path: document.data or b""}, reason)


def _covers(text: str, part: str) -> bool:
    return match.coverage(part, text) >= 0.8 and not contradictions.conflict(part, text)


def dead_links(memory: ProjectMemory, exists: Callable[[str], bool]) -> Iterator[Change]:
    for index in filter(memory.is_index, memory.others):
        for link in catalog.links(index):
            if not exists(link.target) and not link.item.line.holds_verbatim:
                yield _removal(memory, index, link.item, f"dead link: {link.target} does not exist")


def overlaps(memory: ProjectMemory, config: Config, paraphrases: Paraphrases | None) -> Iterator[Change]:
    """Of two lines that conflict, the older; of two that say the same, the one that says less."""
    found = [(d, item) for d, item in memory.editable_items if not item.done and not item.line.holds_verbatim]
    claims = [bullet.without_reason(item.text) for _, item in found]
    reworded = set(paraphrases(claims)) if paraphrases else set()
    gone: set[str] = set()
    for a, b in sorted(_sharing_words(claims) | reworded):
        pair = [found[a], found[b]]
        if any(item.id in gone for _, item in pair):
            continue
        if contradictions.conflict(claims[a], claims[b]):
            loser, winner = sorted(pair, key=lambda entry: memory.time_of(entry[1]))
            reason = "may contradict"
        elif (a, b) in reworded or match.likeness(claims[a], claims[b]) >= config.merge_similarity:
            winner, loser = sorted(pair, key=lambda entry: -len(entry[1].text))
            reason = "near-duplicate of"
        else:
            continue
        gone.add(loser[1].id)
        yield _removal(memory, *loser, f"{reason}: {shorten(winner[1].text, 120)}")


def _sharing_words(claims: list[str]) -> set[tuple[int, int]]:
    """The pairs worth comparing. Words that most lines have are left out, which keeps large files quick."""
    having: dict[str, list[int]] = defaultdict(list)
    for position, claim in enumerate(claims):
        for word in match.words(claim):
            having[word].append(position)
    groups = (group for group in having.values() if len(group) <= _COMMON_WORD)
    return {(a, b) for group in groups for a in group for b in group if a < b}
