"""Old backlog items and "unmerged" notes, checked against what git has merged since."""

import re
from collections.abc import Mapping

from session_close.memory.document import Item
from session_close.model.proposal import Change, Evidence
from session_close.reconcile import status
from session_close.reconcile.shelf import Shelf

_PULL_REQUEST = re.compile(r"(?:(?<![\w/])#|\b(?:PR|MR) ?[#!]?|/pull/)(\d+)\b", re.IGNORECASE)
_TO_MERGE = re.compile(r"\W*(?:\w+ and )?(?:merge|land|review|ship|finish|get .* merged)\b", re.IGNORECASE)
_UNMERGED = re.compile(
    r"\b(?:(?:open(?:,| and) )?(?:still )?(?:unmerged|not (?:yet )?merged(?: yet)?)"
    r"|(?:awaiting|pending) (?:merge|review)"
    r"|(?:(?<=\d is )|(?<=\) is )|(?<=\d )|(?<=\d, )|(?<=\d \())(?:still )?open(?! [a-z]+s\b))\b",
    re.IGNORECASE,
)


def waiting(item: Item) -> bool:
    """Whether a merge could make the item out of date."""
    return not item.done and (item.section.role == "backlog" or bool(_UNMERGED.search(item.text)))


def recheck(shelf: Shelf, merges: Mapping[str, str]) -> list[Change]:
    """`merges` maps "#54" or a branch's name to the line of git history that shows it merged."""
    branches = [name for name in merges if not name.startswith("#")]
    offers = []
    for document, item in shelf.editable_items:
        if not waiting(item):
            continue
        numbers = [f"#{number}" for number in _PULL_REQUEST.findall(item.text)]
        named = numbers + [branch for branch in branches if branch in item.text and status.mentions(item.text, branch)]
        merged = [name for name in named if name in merges]
        if not merged:
            continue
        # A line about several pull requests, or a follow-up to one, may still hold.
        whole = all(number in merges for number in numbers)
        evidence, note = Evidence(merges[merged[0]], "git"), f"git shows {merged[0]} merged"
        if item.section.role == "backlog" and (_TO_MERGE.match(item.text) or not _UNMERGED.search(item.text)):
            sure = whole and bool(_TO_MERGE.match(item.text))
            offers.append(
                shelf.change(
                    "complete", document, item, origin="git", evidence=evidence, selected=sure, warnings=(note,)
                )
            )
        elif "[REDACTED]" not in item.text:  # rewording it would write that mark over the user's secret
            text = _UNMERGED.sub("merged", item.text)
            offers.append(
                shelf.change(
                    "revise", document, item, text, origin="git", evidence=evidence, selected=whole, warnings=(note,)
                )
            )
    return offers
