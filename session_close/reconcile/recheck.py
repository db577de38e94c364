"""Old backlog items, Status lines and "unmerged" notes, checked against what git has merged since."""

import re

from msgspec.structs import replace

from session_close.memory.document import Item
from session_close.model.proposal import Change, Evidence
from session_close.reconcile import status
from session_close.reconcile.project_memory import ProjectMemory
from session_close.redact import MARK

_PULL_REQUEST = re.compile(r"(?:(?<![\w/])#|\b(?:PR|MR) ?[#!]?|/pull/)(\d+)\b", re.IGNORECASE)
_TO_MERGE = re.compile(r"\W*(?:\w+ and )?(?:merge|land|review|ship|finish|get .* merged)\b", re.IGNORECASE)
_UNMERGED = re.compile(
    r"\b(?:(?:open(?:,| and) )?(?:still )?(?:unmerged|not (?:yet )?merged(?: yet)?)"
    r"|(?:awaiting|pending) (?:merge|review)"
    r"|(?:(?<=\d is )|(?<=\) is )|(?<=\d )|(?<=\d, )|(?<=\d \())(?:still )?open(?! [a-z]+s\b))\b",
    re.IGNORECASE,
)
_AWAITED = re.compile(r"\b(?:waiting (?:for|on)|waits for|(?:in|under) review|blocked (?:on|by))\b", re.IGNORECASE)
_LANDED = re.compile(r"\b(?:merged|landed|released|deployed|shipped)\b", re.IGNORECASE)
_SINCE = "has since merged"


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
        if not waiting(item):
            continue
        pull_requests = [f"#{number}" for number in _PULL_REQUEST.findall(item.text)]
        merged = [number for number in pull_requests if number in merges]
        all_merged = len(merged) == len(pull_requests)
        merged += [branch for branch in branches if branch in item.text and status.mentions(item.text, branch)]
        if not merged:
            continue

        if _is_done_by_merging(item):
            offer = memory.change("complete", document, item, selected=all_merged and _asks_only_to_merge(item.text))
        elif not _says_it_waits(item.text):
            # The line may say more than how far the work got, so the merge alone does not prove it needless.
            offer = memory.change("retire", document, item, selected=False)
        else:
            text, is_proven = _reworded(item.text, merged[0], all_merged)
            # Rewording would write the redaction mark over a secret that the user keeps in that line.
            if MARK in text:
                continue
            offer = memory.change("revise", document, item, text, selected=is_proven)
        evidence = Evidence(merges[merged[0]], "git")
        offers.append(replace(offer, origin="git", evidence=evidence, warnings=(f"git shows {merged[0]} merged",)))
    return offers


def _says_it_waits(text: str) -> bool:
    return bool(_UNMERGED.search(text) or _AWAITED.search(text))


def _is_work_in_flight(item: Item) -> bool:
    """Whether an item is a Status line that does not know of any merge yet."""
    return item.section.role == "status" and not status.from_git(item) and not _LANDED.search(item.text)


def _is_done_by_merging(item: Item) -> bool:
    """Whether a backlog item is the merged work itself, and not other work that waits for it."""
    if item.section.role != "backlog":
        return False
    return bool(_TO_MERGE.match(item.text)) or not _says_it_waits(item.text)


def _asks_only_to_merge(text: str) -> bool:
    """A follow-up to a pull request, or a second step after its merge, may still be open."""
    verb = _TO_MERGE.match(text)
    return verb is not None and not re.search(r" and | then |;", text[verb.end() :])


def _reworded(text: str, merged: str, all_merged: bool) -> tuple[str, bool]:
    """Bring a text up to date. Also returns whether the merge alone proves the new text."""
    note = _UNMERGED.search(text)
    if not note or not all_merged:
        return f"{text} ({merged} {_SINCE})", False
    before_note = text[: note.start()]
    after_note = re.sub(rf"(?i),? (?:and )?{_UNMERGED.pattern}", "", text[note.end() :])
    return f"{before_note}merged{after_note}", not _AWAITED.search(after_note)
