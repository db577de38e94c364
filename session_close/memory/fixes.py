"""What becomes of lines that name something gone: a mark in the resume and recall, and an offer in a close."""

import re
from typing import Any

from session_close.git import checkout
from session_close.git.branches import Branches
from session_close.memory import gone
from session_close.memory.history import WriteHistory
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.model.proposal import Change, Evidence
from session_close.redact.scan import MARK

_SECONDS_IN_A_CLOSE = 10


def marks(result: gone.Search) -> dict[str, str]:
    """Map item ids to what became of their names. Only commits count, so the answer holds until HEAD moves."""
    found = {}
    for item_id, removals in _by_item(result).items():
        committed = [removal.what_happened for removal in removals if removal.commit.id]
        if committed:
            found[item_id] = f"may be out of date: {', '.join(committed)}"
    return found


def offers(memory: ProjectMemory) -> list[Change]:
    """Offer to follow each rename, ticked, and to retire each line whose subject was removed, unticked."""
    removals = _by_item(search(memory, memory.history, _SECONDS_IN_A_CLOSE))
    # A file that git does not track is every branch's memory, so it waits for the merge.
    is_on_a_branch = memory.git.branch in memory.git.open_branches and memory.git.default_branch
    branches = Branches(memory.project.checkout) if removals and is_on_a_branch else None
    made = []
    for fact in memory.editable_items:
        if fact.item.id not in removals:
            continue
        own = removals[fact.item.id]
        if branches and not memory.is_tracked(fact.document.place):
            own = [one for one in own if one.commit.id and branches.is_in_a_trunk(one.commit.id)]
        if own and (offer := _offer(memory, fact, own)):
            made.append(offer)
    return made


def search(memory: ProjectMemory, history: WriteHistory, seconds: float) -> gone.Search:
    """Search for what is gone of all that a project's own lines name."""
    project = memory.project
    return gone.search(project.checkout, _mentions(memory), seconds, project.key, history)


def not_in_code(memory: ProjectMemory) -> dict[str, list[str]]:
    """Map item ids to names that the code lacks. That proves nothing, but tells an audit where to look."""
    mentions = _mentions(memory)
    names: dict[str, list[str]] = {}
    for mention in gone.not_in_code(memory.project.checkout, mentions, _SECONDS_IN_A_CLOSE) if mentions else []:
        if mention.item:
            names.setdefault(mention.item.id, []).append(mention.name)
    return names


def _mentions(memory: ProjectMemory) -> list[gone.Mention]:
    """List what a project's own lines name; nothing if it has no repository to hold them against."""
    if checkout.of(memory.project) is None:
        return []
    mentions = []
    for document in memory.documents:
        if not memory.is_personal(document):
            mentions += gone.item_mentions(document, memory.project.checkout)
    return mentions


def _by_item(result: gone.Search) -> dict[str, list[gone.Gone]]:
    by_item: dict[str, list[gone.Gone]] = {}
    for removal in result.found:
        if removal.mention.item:
            by_item.setdefault(removal.mention.item.id, []).append(removal)
    return by_item


def _offer(memory: ProjectMemory, fact: Fact, removals: list[gone.Gone]) -> Change | None:
    document, item = fact
    text = item.text
    for removal in removals:
        if removal.new_name:
            # A longer path or an address that ends in the name is another file.
            start = rf"(?<![\w/.~@$}}-])((?:{re.escape(memory.project.checkout)}/|@|\.{{0,2}}/)*)"
            new_name = removal.new_name.replace("\\", r"\\")
            name = removal.mention.name
            # The `test` of `npm test` is not the folder `test/`.
            end = "(?=/)" if "/" not in name and f"{name}/" in text else ""
            text = re.sub(start + gone.whole(name).pattern + end, rf"\g<1>{new_name}", text)
    warnings = tuple(str(removal) for removal in removals)
    fields: dict[str, Any] = {
        "origin": "git",
        "warnings": warnings,
        "evidence": Evidence(removals[0].what_happened, "git"),
    }

    if not any(removal.new_name for removal in removals):
        if item.line.holds_verbatim:
            return None
        return memory.change("retire", document, item, selected=False, **fields)
    # Rewording would write the redaction mark over a secret that the user keeps in that line.
    if text == item.text or MARK in text:
        return None
    is_proven = all(removal.new_name for removal in removals)
    # Only the user changes a rule, and a disputed line that we reworded would lose its mark.
    needs_the_user = item.section.role == "rules" or memory.is_users_note(fact) or memory.dispute_of(item)
    return memory.change("revise", document, item, text, selected=is_proven and not needs_the_user, **fields)
