"""CLEANUP inside memory files. Everything here is an unticked offer, and age alone never retires a decision."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from session_close import words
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
_COVERED_SHARE = 0.8  # of a dump's line that the memory file must have
_COMMON_WORD_LINES = 60


def deletion(memory: ProjectMemory, path: str, label: str, contents: dict[str, bytes], reason: str) -> Change:
    """Offer to delete a file, or the files of a folder."""
    project = memory.project
    return Change(
        project=project.key,
        file=places.place_of(project, path),
        section="Cleanup",
        op="delete",
        before=label,
        deletes=tuple((places.place_of(project, file), digest(data)) for file, data in contents.items()),
        origin="cleanup",
        selected=False,
        warnings=(reason,),
    )


def finished(memory: ProjectMemory, config: Config, now: float, *, undated: bool) -> Iterator[Change]:
    """Offer the backlog items that were done long ago and, if `undated`, those that were ticked by hand."""
    for document in memory.main_documents:
        for item in document.items_in("backlog"):
            if item.line.holds_verbatim or not _wholly_done(document, item):
                continue
            done_at = memory.time_of(item)
            if not done_at:
                if undated:
                    yield _removal(memory, document, item, "finished")
            elif now - done_at >= config.prune_done_days * DAY:
                yield _removal(memory, document, item, f"finished, {age(done_at, now)}")


def stale_status(memory: ProjectMemory, config: Config, now: float) -> Iterator[Change]:
    for item in memory.main.items_in("status"):
        stated_at = memory.time_of(item)
        is_stale = stated_at and now - stated_at > config.stale_status_days * DAY
        if is_stale and _can_go_alone(item):
            yield _removal(memory, memory.main, item, f"stale Status, {age(stated_at, now)}")


def merged_dumps(memory: ProjectMemory) -> Iterator[Change]:
    """Offer the session dumps in the memory folder whose every statement the memory file now makes."""
    for document in memory.others:
        if memory.is_shared(document):
            continue
        if _is_plain_dump(document) and all(_is_covered(item.text, memory.main) for item in document.items):
            reason = f"a session dump whose content is in {memory.main.name}"
            yield deletion(memory, document.path, document.name, {document.path: document.data or b""}, reason)


def dead_links(memory: ProjectMemory, exists: Callable[[str], bool]) -> Iterator[Change]:
    for index in filter(memory.is_index, memory.others):
        for link in catalog.links(index):
            if not exists(link.target) and not link.item.line.holds_verbatim:
                yield _removal(memory, index, link.item, f"dead link: {link.target} does not exist")


def overlaps(memory: ProjectMemory, config: Config, paraphrases: Paraphrases | None) -> Iterator[Change]:
    """Offer the older of two lines that conflict, and the shorter of two that say the same."""
    facts = [fact for fact in memory.editable_items if not fact.item.done and not fact.item.line.holds_verbatim]
    claims = [bullet.without_reason(fact.item.text) for fact in facts]
    reworded = set(paraphrases(claims)) if paraphrases else set()
    offered: set[str] = set()
    for first, second in sorted(pairs_sharing_words(claims) | reworded):
        pair = [facts[first], facts[second]]
        if any(fact.item.id in offered for fact in pair):
            continue
        if contradictions.conflict(claims[first], claims[second]):
            loser, winner = sorted(pair, key=lambda fact: memory.time_of(fact.item))
            reason = "may contradict"
        elif (first, second) in reworded or match.likeness(claims[first], claims[second]) >= config.merge_similarity:
            winner, loser = sorted(pair, key=lambda fact: -len(fact.item.text))
            reason = "near-duplicate of"
        else:
            continue
        offered.add(loser.item.id)
        yield _removal(memory, loser.document, loser.item, f"{reason}: {shorten(winner.item.text, 120)}")


def _removal(memory: ProjectMemory, document: Document, item: Item, reason: str) -> Change:
    return memory.change("retire", document, item, origin="cleanup", selected=False, warnings=(reason,))


def _wholly_done(document: Document, item: Item) -> bool:
    return item.done and all(child.done for child in document.nested(item))


def _can_go_alone(item: Item) -> bool:
    return not item.line.depth and not item.line.holds_verbatim


def _is_plain_dump(document: Document) -> bool:
    """Whether a file is named like a session dump, and has nothing in it that its items do not show."""
    if not any(word in document.name.lower() for word in _DUMP_NAMES):
        return False
    if document.field("type").lower() not in ("", "project") or not document.items:
        return False
    kinds = {block.kind for section in document.sections for block in section.blocks}
    return kinds.isdisjoint(("verbatim", "quote"))


def _is_covered(text: str, document: Document) -> bool:
    for item in document.items:
        if match.coverage(text, item.text) >= _COVERED_SHARE and not contradictions.conflict(text, item.text):
            return True
    return False


def pairs_sharing_words(claims: list[str]) -> set[tuple[int, int]]:
    """List the pairs worth comparing. Words that most lines have are left out, which keeps large files quick."""
    positions_by_word: dict[str, list[int]] = defaultdict(list)
    for position, claim in enumerate(claims):
        for word in words.terms(claim):
            positions_by_word[word].append(position)
    pairs: set[tuple[int, int]] = set()
    for positions in positions_by_word.values():
        if len(positions) <= _COMMON_WORD_LINES:
            pairs.update(combinations(positions, 2))
    return pairs
