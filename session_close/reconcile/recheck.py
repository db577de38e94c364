"""Old backlog items and "unmerged" notes, checked against what git has merged since."""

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
_SINCE = "has since merged"


def waiting(item: Item) -> bool:
    """Whether a merge could make the item out of date."""
    says_so = _UNMERGED.search(item.text) or _AWAITED.search(item.text)
    return not item.done and _SINCE not in item.text and (item.section.role == "backlog" or bool(says_so))


def recheck(memory: ProjectMemory) -> list[Change]:
    merges = memory.merges
    branches = [name for name in merges if not name.startswith("#")]
    offers = []
    for document, item in memory.editable_items:
        if not waiting(item):
            continue
        numbers = [f"#{number}" for number in _PULL_REQUEST.findall(item.text)]
        named = numbers + [branch for branch in branches if branch in item.text and status.mentions(item.text, branch)]
        merged = next((name for name in named if name in merges), None)
        if merged is None:
            continue
        text, sure = _brought_up_to_date(item, merged, all(number in merges for number in numbers))
        # Rewording would write the redaction mark over a secret that the user keeps in that line.
        if MARK not in (text or ""):
            offer = memory.change("revise" if text else "complete", document, item, text, origin="git", selected=sure)
            offers.append(
                replace(offer, evidence=Evidence(merges[merged], "git"), warnings=(f"git shows {merged} merged",))
            )
    return offers


def _brought_up_to_date(item: Item, merged: str, all_merged: bool) -> tuple[str | None, bool]:
    """The item's new text, or None to tick it off, and whether the merge alone proves that."""
    to_merge, note = _TO_MERGE.match(item.text), _UNMERGED.search(item.text)
    if item.section.role == "backlog" and (to_merge or not (note or _AWAITED.search(item.text))):
        # A follow-up to a pull request, or a second step after its merge, may still be open.
        return None, bool(all_merged and to_merge and not re.search(r" and | then |;", item.text[to_merge.end() :]))
    if not (note and all_merged):
        return f"{item.text} ({merged} {_SINCE})", False
    rest = re.sub(rf"(?i),? (?:and )?{_UNMERGED.pattern}", "", item.text[note.end() :])
    return f"{item.text[: note.start()]}merged{rest}", not _AWAITED.search(rest)
