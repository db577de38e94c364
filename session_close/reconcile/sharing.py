"""Which of a project's private lines `share` moves to the shared file, and where in it they go."""

from msgspec import Struct
from msgspec.structs import replace

from session_close.memory import bullet, sections
from session_close.memory.document import Document, Item
from session_close.model.proposal import Change, Dropped
from session_close.reconcile import privacy, status, topics
from session_close.reconcile.project_memory import Fact, ProjectMemory
from session_close.reconcile.rearranging import why_it_cannot_move


class Moves(Struct, frozen=True):
    changes: list[Change]
    staying: list[Dropped]  # lasting lines that cannot move


def lasting_lines(memory: ProjectMemory) -> Moves:
    """Move each lasting line of the memory file and its topics, but for those that were meant to be private."""
    moves = Moves([], [])
    private_ids = {fact.item.id for fact in privacy.strays(memory)}
    for fact in memory.editable_items:
        document, item = fact
        topic = topics.topic_of(memory.project, document.place)
        is_main_or_topic = document is memory.main or bool(topic)
        if memory.is_shared(document) or not is_main_or_topic:
            continue
        if item.line.depth or item.section.role == "status":
            continue
        if any(member.id in private_ids for member in (item, *document.nested(item))):
            continue
        destination = memory.topic_document(topic, memory.lasting) if topic else memory.lasting
        move = _move(memory, fact, destination)
        reason = _why_it_stays(fact, move, destination)
        if reason:
            moves.staying.append(Dropped(item.text, reason))
        else:
            moves.changes.append(move)
    return moves


def status_lines(memory: ProjectMemory) -> list[Change]:
    """Move Status out of a file that was the user's memory file and becomes the team's."""
    changes = []
    for item in memory.lasting.items_in("status"):
        fact = Fact(memory.lasting, item)
        if not item.line.depth and not why_it_cannot_move(fact):
            changes.append(_move(memory, fact, memory.main))
    return changes


def stray_private_lines(memory: ProjectMemory) -> list[Change]:
    """Move the private lines that lie elsewhere to the private file."""
    facts = [fact for fact in privacy.strays(memory) if not fact.item.line.depth and not why_it_cannot_move(fact)]
    moves = [replace(privacy.move(memory, fact), origin="cleanup") for fact in facts]
    return [move for move in moves if not privacy.refusal(memory, move)]


def _move(memory: ProjectMemory, fact: Fact, destination: Document) -> Change:
    move = memory.change("move", fact.document, fact.item, fact.item.text, origin="user")
    heading = _heading_for(fact.document, fact.item)
    _, section = memory.section_in(destination, heading)
    return replace(move, to_file=destination.place, to_section=section)


def _heading_for(document: Document, item: Item) -> str:
    """Name an item's section in a file that has neither its title nor its subheadings."""
    section = item.section
    if not section.role:
        return section.name if section.level > 1 else "Notes"
    if not (section.inherited or section.closed):
        return section.name
    above = [other for other in document.sections if other.start < section.start and other.level < section.level]
    if not above:
        return section.name
    # Under "Features", the subheading "Planned" changes what a line means, and so must go along.
    with_subheading = f"{above[-1].name} ({section.name})"
    keeps_its_role = sections.role_of(with_subheading, document.headings) == section.role
    return section.role if keeps_its_role else with_subheading


def _why_it_stays(fact: Fact, move: Change, destination: Document) -> str:
    document, item = fact
    if status.is_about_checkout(move):
        return "it is about this checkout"
    if item.section.closed and not item.section.role:
        return f"it is part of a log entry or a nested section, {item.section.name}; move it by hand"
    for member in (item, *document.nested(item)):
        reason = why_it_cannot_move(Fact(document, member))
        if reason:
            return reason
    if not move.nested:
        return ""
    key = bullet.key(item.text)
    if any(bullet.key(other.text) == key for other in destination.items):
        return f"{destination.name} has it already; move the lines below it by hand"
    return ""
