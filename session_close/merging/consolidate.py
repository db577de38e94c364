"""What can go from memory files: what is finished, repeated or at odds, and what git shows to be merged."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from msgspec.structs import replace

from session_close.base import words
from session_close.base.config import Config
from session_close.base.text import DAY, age, clauses, digest, shorten
from session_close.git import ask, checkout
from session_close.markdown import bullet, catalog
from session_close.markdown.document import Document, Item
from session_close.memory import likeness, status
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.model import places
from session_close.model.proposal import Change, Evidence
from session_close.redact.scan import MARK

# Given texts, the pairs of positions that say the same in other words.
Paraphrases = Callable[[Sequence[str]], list[tuple[int, int]]]
_DUMP_NAMES = ("session", "handoff", "dump")
_COVERED_SHARE = 0.8  # of a dump's line that the memory file must have
_COMMON_WORD_LINES = 60
_RIVAL_CHARACTERS = 120


_PULL_REQUEST = r"(?i)(?:(?<![\w/])#|\b(?:PR|MR) ?[#!]?|/pull/)(\d+)\b"
# A bare "#3" may number something else.
_SURELY_PULL_REQUEST = r"(?i)(?:\(#|\b(?:PR|MR|pull request) ?[#!]?|/pull/)\d"
_TO_MERGE = r"(?i)\W*(?:\w+ and )?(?:merge|land|review|ship|finish|get .* merged)\b"
_UNMERGED = re.compile(
    r"\b(?:(?:open(?:,| and) )?(?:still )?(?:unmerged|not (?:yet )?merged(?: yet)?)"
    r"|(?:awaiting|pending) (?:merge|review)"
    r"|(?:(?<=\d is )|(?<=\) is )|(?<=\d )|(?<=\d, )|(?<=\d \())(?:still )?open(?! [a-z]+s\b))\b",
    re.IGNORECASE,
)
_AWAITED = r"(?i)\b(?:waiting (?:for|on)|waits for|(?:in|under) review|blocked (?:on|by))\b"
# Other work than the merged one is meant.
_BLOCKED = r"(?i)\b(?:waiting (?:for|on)|waits for|blocked (?:on|by)) (?!\S* ?(?:review|merge))"
_LANDED = r"(?i)\b(?:merged|landed|released|deployed|shipped)\b"
# The number is another repository's.
_ELSEWHERE = r"(?i)\bupstream(?:'s)? (?:PR|MR|pull request)? ?[#!]?\d+|(?<![\w.-])([\w.-]++)/pull/\d+"
_BEYOND_MERGING = r" and | then |;|(?i:\bship .* to )| (?:into |to (?=\S*/))(?!`?(?:the default|{}))"
_CONDITION = r" (?:once|after|when|that) "
# Nearly every branch or merge has one of these in its name.
_OF_ANY_MERGE = words.terms("fix feat feature chore add update merge merged pull request branch from into main master")
_SINCE = "has since merged"


def deletion(memory: ProjectMemory, path: str, label: str, contents: dict[str, bytes], reason: str) -> Change:
    """Offer to delete a file, or the files of a folder."""
    project = memory.project
    digests = []
    for file, data in contents.items():
        place = places.place_of(project, file)
        digests.append((place, digest(data)))
    return Change(
        project=project.key,
        file=places.place_of(project, path),
        section="Cleanup",
        op="delete",
        before=label,
        deletes=tuple(digests),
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
    """Offer the Status lines that nobody has restated for a long time."""
    for item in memory.main.items_in("status"):
        stated_at = memory.time_of(item)
        is_stale = stated_at and now - stated_at > config.stale_status_days * DAY
        if is_stale and _can_go_alone(item):
            yield _removal(memory, memory.main, item, f"stale Status, {age(stated_at, now)}")


def merged_dumps(memory: ProjectMemory) -> Iterator[Change]:
    """Offer the session dumps in the memory folder whose every statement the memory file now makes."""
    for document in memory.others:
        if memory.is_shared(document) or not _is_plain_dump(document):
            continue
        if all(_is_covered(item.text, memory.main) for item in document.items):
            reason = f"a session dump whose content is in {memory.main.name}"
            contents = {document.path: document.data or b""}
            yield deletion(memory, document.path, document.name, contents, reason)


def dead_links(memory: ProjectMemory) -> Iterator[Change]:
    """Offer the lines of an index that link to a missing file."""
    for document in filter(memory.is_index, memory.others):
        for link in catalog.links(document):
            exists = os.path.exists(os.path.join(os.path.dirname(document.path), link.target))
            if not exists and not link.item.line.holds_verbatim:
                yield _removal(memory, document, link.item, f"dead link: {link.target} does not exist")


def overlaps(memory: ProjectMemory, config: Config, paraphrases: Paraphrases | None) -> Iterator[Change]:
    """Offer the older of two lines that conflict, and the shorter of two that say the same."""
    facts = [fact for fact in memory.editable_items if _is_open_prose(fact.item)]
    claims = [bullet.without_reason(fact.item.text) for fact in facts]
    reworded = set(paraphrases(claims)) if paraphrases else set()
    pairs = pairs_sharing_words(claims) | reworded

    offered: set[str] = set()
    for first, second in sorted(pairs):
        one = facts[first]
        other = facts[second]
        if one.item.id in offered or other.item.id in offered:
            continue
        is_reworded = (first, second) in reworded
        if likeness.conflict(claims[first], claims[second]):
            winner, loser = _newer_first(memory, one, other)
            reason = "may contradict"
        elif is_reworded or likeness.likeness(claims[first], claims[second]) >= config.merge_similarity:
            winner, loser = _longer_first(one, other)
            reason = "near-duplicate of"
        else:
            continue
        offered.add(loser.item.id)
        rival = shorten(winner.item.text, _RIVAL_CHARACTERS)
        yield _removal(memory, loser.document, loser.item, f"{reason}: {rival}")


def _newer_first(memory: ProjectMemory, upper: Fact, lower: Fact) -> tuple[Fact, Fact]:
    """Return the newer line and then the older. Of two of the same age, the lower one counts as the newer."""
    if memory.time_of(upper.item) > memory.time_of(lower.item):
        return upper, lower
    return lower, upper


def _longer_first(upper: Fact, lower: Fact) -> tuple[Fact, Fact]:
    if len(upper.item.text) >= len(lower.item.text):
        return upper, lower
    return lower, upper


def _removal(memory: ProjectMemory, document: Document, item: Item, reason: str) -> Change:
    return memory.change("retire", document, item, origin="cleanup", selected=False, warnings=(reason,))


def _wholly_done(document: Document, item: Item) -> bool:
    return item.done and all(child.done for child in document.nested(item))


def _is_open_prose(item: Item) -> bool:
    return not item.done and not item.line.holds_verbatim


def _can_go_alone(item: Item) -> bool:
    return not item.line.depth and not item.line.holds_verbatim


def _is_plain_dump(document: Document) -> bool:
    """Whether a file is named like a session dump, and has nothing in it that its items do not show."""
    name = document.name.lower()
    if not any(word in name for word in _DUMP_NAMES):
        return False
    declared_type = document.field("type").lower()
    if declared_type not in ("", "project") or not document.items:
        return False
    for section in document.sections:
        if any(block.kind in ("verbatim", "quote") for block in section.blocks):
            return False
    return True


def _is_covered(text: str, document: Document) -> bool:
    for item in document.items:
        if likeness.coverage(text, item.text) >= _COVERED_SHARE and not likeness.conflict(text, item.text):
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


def waiting(item: Item) -> bool:
    """Whether a merge could make the item out of date."""
    if item.done or _SINCE in item.text:
        return False
    return item.section.role == "backlog" or _says_it_waits(item.text) or _is_work_in_flight(item)


def recheck(memory: ProjectMemory) -> list[Change]:
    """Offer to update each item that waits for a pull request or a branch which git shows merged."""
    merges = memory.merges
    branches = [name for name in merges if not name.startswith("#")]
    offers = []
    for document, item in memory.editable_items:
        if not waiting(item) or memory.is_users_note(Fact(document, item)):
            continue
        pull_requests = _pull_requests(memory, item.text)
        merged = [number for number in pull_requests if number in merges]
        all_merged = len(merged) == len(pull_requests)
        merged += [branch for branch in branches if branch in item.text and status.mentions(item.text, branch)]
        # What was said after a merge tells what came of it, or is about a new branch, unless it waits for that number.
        is_unaware = _says_it_waits(item.text) or re.match(r"(?i)\W*(?:merge|land)\b", item.text)
        if merged and not (is_unaware and pull_requests) and all(_is_after(memory, item, one) for one in merged):
            continue
        is_sure = all_merged and (not merged or _is_about(item.text, merged[0]))
        if offer := _finished_status(memory, Fact(document, item), merged, is_sure):
            offers.append(offer)
        if offer or not merged:
            continue

        if _is_done_by_merging(item):
            offer = memory.change(
                "complete", document, item, selected=all_merged and _asks_only_to_merge(memory, item, merged[0])
            )
        elif not _says_it_waits(item.text):
            # The line may say more than how far the work got, so the merge alone does not prove it needless.
            offer = memory.change("retire", document, item, selected=False)
        else:
            text, is_proven = _reworded(item.text, merged[0], is_sure)
            # Rewording would write the redaction mark over a secret that the user keeps in that line.
            if MARK in text:
                continue
            offer = memory.change("revise", document, item, text, selected=is_proven)
        evidence = Evidence(merges[merged[0]], "git")
        offers.append(replace(offer, origin="git", evidence=evidence, warnings=(f"git shows {merged[0]} merged",)))
    return offers


def _pull_requests(memory: ProjectMemory, text: str) -> list[str]:
    text = re.sub(_ELSEWHERE, lambda found: found[0] if found[1] and _is_own_name(memory, found[1]) else "", text)
    return [f"#{number}" for number in re.findall(_PULL_REQUEST, text)]


def _is_own_name(memory: ProjectMemory, name: str) -> bool:
    repository = checkout.of(memory.project)
    return name.lower() in (memory.project.name.lower(), repository.remote().rpartition("/")[2] if repository else "")


def _is_after(memory: ProjectMemory, item: Item, merged: str) -> bool:
    """Whether a line was stated after a merge, in a checkout that had its commit. A fast-forward has none."""
    line = memory.history.of(item.text)
    commit = memory.merges[merged].partition(" ")[0]
    if line.latest is None or commit == merged:
        return False
    project, write = memory.project, line.latest.write
    head = next((one.heads[project.key] for one in write.sessions if project.key in one.heads), write.head)
    is_later = ask.committed_at(project.checkout, commit) < (line.latest.change.evidence.at or line.stated_at)
    return is_later and bool(ask.is_ancestor(project.checkout, commit, head))


def _is_about(text: str, merged: str) -> bool:
    """Whether a line is about merged work. A pull request in a later clause is an aside, unless that clause waits."""
    return not merged.startswith("#") or any(
        _says_it_waits(clause) or (position == 0 and re.search(_SURELY_PULL_REQUEST, clause))
        for position, clause in enumerate(clauses(text))
        if merged[1:] in re.findall(_PULL_REQUEST, clause)
    )


def _finished_status(memory: ProjectMemory, fact: Fact, merged: list[str], is_sure: bool) -> Change | None:
    """Offer, ticked, to remove a Status line whose work has been merged or given up."""
    document, item = fact
    if item.section.role != "status" or not _can_go_alone(item) or re.search(_BLOCKED, item.text):
        return None
    own_branch = status.written_on(item, memory)
    # A session also notes things that have nothing to do with its branch.
    subject = re.sub(r"from [^/\s]+/", "", f"{own_branch} {memory.merges.get(own_branch, '')}")
    is_on_its_work = words.terms(item.text) & words.terms(subject) - _OF_ANY_MERGE
    if not merged and own_branch in memory.merges and is_on_its_work and not _is_after(memory, item, own_branch):
        merged = [own_branch]
    gone = [branch for branch in memory.abandoned if branch == own_branch or status.mentions(item.text, branch)]
    if not is_sure or any(status.mentions(item.text, branch) for branch in memory.git.open_branches):
        return None
    if merged:
        evidence, reason = memory.merges[merged[0]], f"git shows {merged[0]} merged"
    elif gone:
        evidence, reason = f"no branch {gone[0]}", f"{gone[0]} is gone, and ten closes have not named it"
    else:
        return None
    removal = memory.change("retire", document, item, origin="git", evidence=Evidence(evidence, "git"))
    return replace(removal, warnings=(reason,), selected=not removal.nested)  # git says nothing of the lines below it


def _says_it_waits(text: str) -> bool:
    return bool(_UNMERGED.search(text) or re.search(_AWAITED, text))


def _is_work_in_flight(item: Item) -> bool:
    """Whether an item is a Status line that does not know of any merge yet."""
    return item.section.role == "status" and not status.from_git(item) and not re.search(_LANDED, item.text)


def _is_done_by_merging(item: Item) -> bool:
    """Whether a backlog item is the merged work itself, and not other work that waits for it."""
    if item.section.role != "backlog":
        return False
    return bool(re.match(_TO_MERGE, item.text)) or not _says_it_waits(item.text)


def _asks_only_to_merge(memory: ProjectMemory, item: Item, merged: str) -> bool:
    """A follow-up to a pull request, a second step after its merge or another branch may still be open."""
    asked = re.split(_CONDITION, item.text)[0]
    verb = re.match(_TO_MERGE, asked)
    if verb is None or merged.lstrip("#") not in asked:
        return False
    beyond = _BEYOND_MERGING.format(re.escape(memory.git.default_branch))
    names_an_open_one = any(status.mentions(asked, branch) for branch in memory.git.open_branches)
    return not names_an_open_one and not re.search(beyond, f"{verb[0].split()[-1]}{item.text[verb.end() :]}")


def _reworded(text: str, merged: str, is_sure: bool) -> tuple[str, bool]:
    """Bring a text up to date. Also returns whether the merge alone proves the new text."""
    note = _UNMERGED.search(text)
    if not note or not is_sure:
        return f"{text} ({merged} {_SINCE})", False
    before_note = text[: note.start()]
    after_note = re.sub(rf"(?i),? (?:and )?{_UNMERGED.pattern}", "", text[note.end() :])
    return f"{before_note}merged{after_note}", not re.search(_AWAITED, after_note)
