"""Merging a file that both sides changed or began. Each keeps its version of a conflict until the review answers."""

import contextlib
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.base.text import digest, one_line, slug
from session_close.context import Context
from session_close.markdown import catalog, sections, threeway
from session_close.markdown.document import Document, Item
from session_close.markdown.threeway import Conflict, Merged
from session_close.model.project import Project
from session_close.model.proposal import Change, Proposal
from session_close.review.proposals import numbered
from session_close.sharing.sync.plan import Plan
from session_close.store.proposals import new_id
from session_close.store.root import Store
from session_close.store.sync_state import SyncState

Parse = Callable[[bytes], Document]


_HOW_TO_ANSWER = (
    "Tick a change to take the other machine's version. One that you leave out when you write keeps this machine's. "
    "The next sync sends your answer."
)


class FileMerge(Struct, frozen=True):
    """The three are equal unless a conflict is open. None stands for no file."""

    ours: bytes | None
    theirs: bytes | None
    base: bytes | None
    open: Sequence[Conflict] = ()
    answered: Sequence[Conflict] = ()
    keeps_both: bool = False  # of some text that the review cannot ask about


def agreed(data: bytes | None) -> FileMerge:
    return FileMerge(data, data, data)


def conflict_id(name: str, conflict: Conflict) -> str:
    """Identify a conflict without our side, which the answer may change."""
    return digest(name, conflict.base, conflict.theirs, size=16)


def merge_file(
    base: bytes, ours: bytes, theirs: bytes, parse: Parse, is_answered: Callable[[Conflict], bool]
) -> FileMerge:
    merged = threeway.merge(base, ours, theirs)
    if not merged.conflicts:
        return agreed(merged.data())

    our_document = parse(ours)
    their_document = parse(theirs)
    pieces: list[str | Conflict] = []
    answered = []
    keeps_both = False
    for piece in merged.pieces:
        if isinstance(piece, str):
            pieces.append(piece)
        elif _is_only_moved(piece, merged):
            pieces.append(piece.theirs)
        elif not _is_one_item(piece, our_document, their_document, merged):
            pieces.append(_both(piece, our_document, merged.form.line_end))
            keeps_both = True
        elif is_answered(piece):
            pieces.append(piece.theirs if _is_reopened(piece, parse) else piece.ours)
            answered.append(piece)
        else:
            pieces.append(piece)

    rest = replace(merged, pieces=tuple(pieces))
    return FileMerge(
        ours=_settled(rest, lambda conflict: conflict.ours),
        theirs=_settled(rest, lambda conflict: conflict.theirs),
        base=_settled(rest, lambda conflict: conflict.base),
        open=rest.conflicts,
        answered=answered,
        keeps_both=keeps_both,
    )


def as_change(conflict: Conflict, project: Project, ours: Document, theirs: Document) -> Change | None:
    """Make the unticked change that takes the other machine's version of an item."""
    our_item = _item_with(conflict.ours, ours)
    their_item = _item_with(conflict.theirs, theirs)
    item = our_item or their_item
    if item is None:
        return None

    change = Change(
        project=project.key,
        file=ours.place,
        section=item.section.name,
        strategy=sections.strategy(item.section.role),
        op="revise",
        before=our_item.text if our_item else None,
        after=their_item.text if their_item else None,
        target=our_item.id if our_item else "",
        done=bool(their_item and their_item.done),
        origin="sync",
        selected=False,
    )
    if our_item is None:
        return replace(change, op="add", warnings=("you removed this line here, and changed it on another machine",))
    if their_item is None:
        nested = tuple(child.text for child in ours.nested(our_item))
        why = "you changed this line here, and removed it on another machine"
        return replace(change, op="retire", nested=nested, warnings=(why,))
    if their_item.done and not our_item.done and their_item.text in conflict.base:
        why = "you changed this line here, and ticked it off on another machine"
        return replace(change, op="complete", after=None, done=False, warnings=(why,))
    return replace(change, warnings=("you changed this line both here and on another machine",))


def _settled(merged: Merged, side: Callable[[Conflict], str]) -> bytes:
    pieces = [piece if isinstance(piece, str) else side(piece) for piece in merged.pieces]
    return replace(merged, pieces=tuple(pieces)).data()


def as_comment(heading: str) -> str:
    """Keep the words of a heading that another replaces. A second heading would change what stands below which."""
    return f"<!-- {one_line(heading).replace('-->', '->')} -->"


def _both(conflict: Conflict, ours: Document, line_end: str) -> str:
    """Write both versions of a passage. A heading or a frontmatter field can stand only once, so ours is a comment."""
    our_lines = conflict.ours.splitlines()
    if not our_lines or not conflict.theirs:
        return conflict.ours + conflict.theirs
    frontmatter = {ours.text_at(number) for number in range(ours.body)}
    if not conflict.section and frontmatter.issuperset(our_lines):
        known = (conflict.base + conflict.theirs).splitlines()
        return conflict.theirs + "".join(f"# {line}{line_end}" for line in our_lines if line not in known)
    if any("".join(ours.lines[title.start : title.end]).splitlines() == our_lines for title in ours.titles):
        return conflict.theirs + as_comment(our_lines[0]) + line_end
    return conflict.ours + conflict.theirs


def _is_reopened(conflict: Conflict, parse: Parse) -> bool:
    """Whether the answer took the words of an item whose tick they removed. A change cannot remove a tick."""
    versions = [parse(text.encode()).items for text in (conflict.base, conflict.ours, conflict.theirs)]
    if not all(versions):
        return False
    base, ours, theirs = (items[0] for items in versions)
    return base.done and not theirs.done and ours.text == theirs.text


def _is_only_moved(conflict: Conflict, merged: Merged) -> bool:
    """Whether no word is at stake, but only where one line was moved to."""
    halves = _halves(conflict, merged)
    return len(halves) > 1 and "".join(half.ours for half in halves) == "".join(half.theirs for half in halves)


def _is_one_item(conflict: Conflict, ours: Document, theirs: Document, merged: Merged) -> bool:
    if len(_halves(conflict, merged)) > 1:
        return False
    for text, document in ((conflict.ours, ours), (conflict.theirs, theirs)):
        if text and _item_with(text, document) is None:
            return False
    return True


def _halves(conflict: Conflict, merged: Merged) -> list[Conflict]:
    """An item that the sides moved to two places has a conflict in each."""
    return [other for other in merged.conflicts if conflict.base and other.base == conflict.base]


def _item_with(text: str, document: Document) -> Item | None:
    """Find the item that is written exactly so."""
    wanted = text.strip().splitlines()
    for item in document.items:
        written = "".join(document.lines[item.line.start : item.line.end])
        if wanted and written.strip().splitlines() == wanted:
            return item
    return None


def aligned(name: str, project_name: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Change our version so that a merge with theirs gives one title, and in the index one line for each file."""
    with contextlib.suppress(SessionCloseError):
        their_document = Document(name, theirs, {})
        if not base:
            ours = _with_their_head(Document(name, ours, {}), their_document, project_name)
        if name == catalog.INDEX:
            base_index = Document(name, base, {})
            # Both sides may have summed up a topic anew, which is nothing to ask about.
            their_subjects = catalog.changed_subjects(base_index, their_document)
            ours = catalog.with_summaries(Document(name, ours, {}), their_subjects)
            our_index = Document(name, ours, {})
            ours = _without_rival_entries(base_index, our_index, their_document)
    return ours


def joined(name: str, project_name: str, own: bytes | None, synced: bytes | None) -> bytes | None:
    """Join a file that this machine began by itself with a synced one."""
    if synced is None:
        return own
    if own is None:
        return synced

    def parse(data: bytes) -> Document:
        return Document(name, data, {})

    own = aligned(name, project_name, b"", own, synced)
    merge = merge_file(b"", own, synced, parse, is_answered=lambda _: True)
    return merge.ours


def _with_their_head(ours: Document, theirs: Document, project_name: str) -> bytes:
    """Take their title, and their form of the frontmatter's fields that we made from the project's name."""

    def is_made_by_us(line: str) -> bool:
        return bool(project_name) and (project_name in line or slug(project_name).replace("_", "-") in line)

    lines = list(ours.lines)
    their_fields = {line.partition(":")[0]: line.rstrip("\r\n") for line in theirs.lines[: theirs.body]}
    for number in range(ours.body):
        label, _, value = ours.text_at(number).partition(":")
        if label in their_fields and is_made_by_us(value):
            lines[number] = lines[number].replace(ours.text_at(number), their_fields[label])

    our_title = _title_line(ours)
    their_title = _title_line(theirs)
    if our_title is not None and their_title is not None:
        line = lines[our_title]
        our_text = ours.text_at(our_title)
        their_text = theirs.text_at(their_title)
        lines[our_title] = line.replace(our_text, their_text)
        if our_text != their_text and not is_made_by_us(our_text) and line != our_text:
            lines[our_title] += line.replace(our_text, as_comment(our_text))
    return ours.encode("".join(lines))


def _title_line(document: Document) -> int | None:
    """Find a lone "# shop" that is no section of its own."""
    titles = [section for section in document.sections if section.level == 1]
    if len(titles) != 1:
        return None
    title = titles[0]
    if title.role or not document.text_at(title.start).startswith("# "):
        return None
    return title.start


def _without_rival_entries(base: Document, ours: Document, theirs: Document) -> bytes:
    """Remove our index lines for the files that they have listed too, in other words."""
    newly_listed = {link.target for link in catalog.links(theirs)}
    newly_listed -= {link.target for link in catalog.links(base)}
    links = catalog.links(ours)
    linking_items = {link.item for link in links}
    leading_elsewhere = {link.item for link in links if link.target not in newly_listed}
    their_texts = {item.text for item in theirs.items}

    lines = list(ours.lines)
    for item in linking_items - leading_elsewhere:
        is_one_line = item.line.stop == item.line.start + 1
        if item.line.marker and is_one_line and item.text not in their_texts:
            lines[item.line.start] = ""
    return ours.encode("".join(lines))


def answered(store: Store, state: SyncState) -> set[str]:
    """List the conflicts whose proposal was written. Whatever the file says of them now is the answer."""
    return {conflict for conflict, proposal_id in state.conflicts.items() if _is_written(store, proposal_id)}


def save(context: Context, state: SyncState, plan: Plan) -> str:
    """Keep the open conflicts in one waiting proposal, and return its id. It is empty if there are none."""
    store = context.store
    proposal = _proposal(context, plan)
    is_new = bool(proposal.changes)
    for old_id in set(state.conflicts.values()):
        if _is_written(store, old_id):
            continue
        if is_new and _asks_the_same(store, old_id, proposal):
            proposal = replace(proposal, id=old_id)
            is_new = False
        else:
            store.proposals.stored.remove(old_id)

    state.conflicts = {conflict: state.conflicts[conflict] for conflict in plan.answered}
    state.conflicts |= {question.id: proposal.id for question in plan.questions}
    if is_new:
        store.sync.save(state)  # first, so that a kill leaves no proposal that sync does not know of
        store.proposals.save(proposal)
    return proposal.id


def _proposal(context: Context, plan: Plan) -> Proposal:
    changes = [question.change for question in plan.questions]
    projects = {question.project.key: question.project for question in plan.questions}
    return Proposal(
        id=new_id() if changes else "",
        created=context.now(),
        origin="sync",
        extractor="sync",
        projects=tuple(projects.values()),
        changes=numbered(_with_evidence(context.store, changes)),
        warnings=(_HOW_TO_ANSWER,),
    )


def _with_evidence(store: Store, changes: list[Change]) -> list[Change]:
    """Give the other machine's version the quote and the session that it came from, for the review and for `why`."""
    if not changes:
        return []
    origins = {}
    for write in store.journal.writes():
        for change in write.applied:
            if write.elsewhere and change.after:
                origins[change.after] = change

    completed = []
    for change in changes:
        origin = origins.get(change.after or "", change)
        completed.append(replace(change, source=origin.source, evidence=origin.evidence))
    return completed


def _is_written(store: Store, proposal_id: str) -> bool:
    write = store.journal.get(proposal_id)
    return write is not None and not write.undone


def _asks_the_same(store: Store, old_id: str, new: Proposal) -> bool:
    old = store.proposals.stored.find(old_id)
    return old is not None and _subjects(old) == _subjects(new)


def _subjects(proposal: Proposal) -> list[tuple[str | None, ...]]:
    """List what a proposal asks, whatever the reviewer has made of it since."""
    subjects: list[tuple[str | None, ...]] = []
    for change in proposal.changes:
        offered = change.proposed or change.after
        subjects.append((proposal.path_of(change), change.target, change.before, offered))
    return subjects
