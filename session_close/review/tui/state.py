"""What the review knows, the rows that it lists, and the one way by which it reaches files."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Literal, Protocol, get_args

from msgspec import Struct

from session_close.base.text import count
from session_close.model.places import path_of
from session_close.model.proposal import Change, Dropped, FileEdit, Preview, Proposal, Receipt, Strategy
from session_close.review import proposals
from session_close.review.text import audience, destination
from session_close.review.tui import widgets

Heading = Literal["part", "project", "file", "document", "section"]
Kind = Heading | Literal["warnings", "change", "moves", "not-saved", "dropped", "destination", "line"]
NOT_SAVED = "not-saved"


class ReviewBackend(Protocol):
    """The review's only way to files. Each method may raise SessionCloseError."""

    def preview(self, proposal: Proposal, /) -> Preview:
        """Merge the selected changes into the files as they are now."""

    def sections(self, proposal: Proposal, n: int, /) -> list[tuple[str, Strategy]]:
        """List the sections that change `n` can be moved to."""

    def save(self, proposal: Proposal, /) -> None:
        """Keep the choices for a later review."""

    def write(self, proposal: Proposal, shown: Preview, /) -> Receipt:
        """Write exactly `shown`. Raises ConflictError if the files are no longer as it has them."""


class ReviewState:
    """A proposal under review, with its latest preview."""

    def __init__(self, proposal: Proposal, backend: ReviewBackend) -> None:
        self.backend = backend
        self.proposal = proposal
        self.preview: Preview | None = None
        self.sizes: dict[str, str] = {}  # by file: its lines before and after
        self.conflicts: dict[int, str] = {}
        # What is listed first. Nothing leaves it, so that a row stays where it is when it is ticked.
        self.to_decide = {_row_of(change) for change in proposal.changes if _needs_decision(change)}

    def choose(self, proposal: Proposal) -> None:
        """Take new choices. A conflicting change that is ticked again gets another try."""
        self.proposal = proposal
        ticked = {change.n for change in proposal.selected}
        self.conflicts = {n: reason for n, reason in self.conflicts.items() if n not in ticked}

    def refresh(self) -> tuple[Preview, list[int]]:
        """Read the files again and untick what no longer fits. Returns the preview, and the numbers unticked."""
        self.preview = None
        self.sizes = {}
        known = set(self.conflicts)
        preview = self.backend.preview(self.proposal)
        # Unticking one change can make another conflict.
        while any(n not in self.conflicts for n in preview.conflicts):
            self.conflicts |= preview.conflicts
            self.proposal = proposals.select(self.proposal, preview.conflicts, False)
            preview = self.backend.preview(self.proposal)
        self.preview = preview
        self.to_decide |= {_row_of(change) for change in self.proposal.changes if change.n in self.conflicts}
        self.sizes = {edit.path: widgets.size(edit) for edit in preview.edits}
        unticked = sorted(n for n in self.conflicts if n not in known)
        return preview, unticked

    def edits(self, changes: Sequence[Change], *, ticked: bool = False) -> list[FileEdit]:
        """Preview the files of these changes, as they are selected or with all of them ticked."""
        proposal = self.proposal
        if ticked:
            numbers = {change.n for change in changes}
            proposal = proposals.select(proposal, numbers, True)
        paths = set()
        for change in changes:
            paths.add(proposal.path_of(change))
            paths.add(proposal.destination_of(change))
            for line in change.merged:
                paths.add(path_of(proposal.project_of(change), line.file))
            paths.update(proposal.deleted_paths(change))
        preview = self.backend.preview(proposal)
        return [edit for edit in preview.edits if edit.path in paths]

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings of the proposal and of its preview, each once."""
        warnings = self.proposal.warnings
        if self.preview:
            warnings += self.preview.warnings
        return tuple(dict.fromkeys(warnings))


def _needs_decision(change: Change) -> bool:
    return not change.rejected and (not change.selected or bool(change.warnings))


def _row_of(change: Change) -> int | str:
    """Identify the row that a change is ticked by. The moves to one destination share one."""
    return _moves_fold(change) if change.op == "move" else change.n


class Row(Struct, frozen=True):
    """One entry of the list: a heading, a change, a claim that was not saved, or a line of memory."""

    kind: Kind
    title: str
    note: str = ""
    number: int = 0  # a change's own, or else a position in a list
    changes: tuple[Change, ...] = ()  # the change itself, or those under a heading
    group: tuple[Change, ...] = ()  # what is toggled together with it
    fold: str = ""  # the fold that it opens or lies in
    folded: bool = False
    conflict: str = ""

    @property
    def key(self) -> tuple[str, object]:
        """What identifies the row, also after the outline is made again."""
        if self.is_fold:
            return "fold", self.fold
        return self.kind, self.number

    @property
    def change(self) -> Change | None:
        return self.changes[0] if self.kind == "change" else None

    @property
    def is_fold(self) -> bool:
        return self.kind in ("file", "moves", "not-saved")

    @property
    def has_box(self) -> bool:
        """Whether the row can be ticked."""
        return self.kind in ("change", "moves")

    @property
    def takes_cursor(self) -> bool:
        """Whether the cursor rests here. It passes over headings, unless they hide something."""
        return self.kind not in get_args(Heading) or self.folded


def closed_at_first(proposal: Proposal) -> set[str]:
    """Name the folds that hide detail which a usual review does not need."""
    if not proposal.changes:
        return set()
    moves = {_moves_fold(change) for change in proposal.changes if change.op == "move"}
    return {NOT_SAVED, *moves}


def matches(wanted: str, *texts: str) -> bool:
    """Whether the texts hold every word of a filter."""
    text = " ".join(texts).casefold()
    return all(word in text for word in wanted.casefold().split())


def matching(proposal: Proposal, wanted: str) -> list[Change]:
    return [
        change
        for change in proposal.changes
        if matches(wanted, change.text, *change.old_texts, change.section, PurePath(proposal.path_of(change)).name)
    ]


def outline(state: ReviewState, folded: Collection[str], wanted: str) -> list[Row]:
    """List the rows that are in view with this filter, while the folds named in `folded` are closed."""
    proposal = state.proposal
    rows = []
    if state.warnings:
        first, *others = state.warnings
        note = f"{len(others)} more" if others else ""
        rows.append(Row("warnings", first, note))
    shown = matching(proposal, wanted)
    to_decide = [change for change in shown if _row_of(change) in state.to_decide]
    rest = [change for change in shown if _row_of(change) not in state.to_decide]
    if to_decide and rest:
        rows.append(Row("part", f"Needs a decision ({len(to_decide)})"))
    rows += _project_rows(state, "to-decide", to_decide, folded)
    if to_decide and rest:
        rows += [Row("part", ""), Row("part", f"The rest ({len(rest)})")]
    rows += _project_rows(state, "rest", rest, folded)
    return rows + _not_saved_rows(proposal.dropped, wanted, is_folded=NOT_SAVED in folded)


def _project_rows(state: ReviewState, part: str, changes: list[Change], folded: Collection[str]) -> Iterator[Row]:
    proposal = state.proposal

    def file_of(change: Change) -> str:
        # Whole files that would go share one heading, rather than each having its own.
        return "" if change.op == "delete" else proposal.path_of(change)

    names = {project.key: project.name for project in proposal.projects}
    for key, in_project in _grouped(changes, lambda change: change.project):
        if len(names) > 1:
            yield Row("project", names[key], changes=in_project)
        for file, in_file in _grouped(in_project, file_of):
            yield from _file_rows(state, file, in_file, f"{part}:{key}:{file}", folded)


def _grouped(changes: Iterable[Change], by: Callable[[Change], str]) -> list[tuple[str, tuple[Change, ...]]]:
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(by(change), []).append(change)
    return [(name, tuple(group)) for name, group in groups.items()]


def _file_rows(
    state: ReviewState, file: str, changes: tuple[Change, ...], fold: str, folded: Collection[str]
) -> Iterator[Row]:
    is_folded = fold in folded
    title = PurePath(file).name or "Files to delete"
    size = state.sizes.get(file, "")
    readers = audience(state.proposal, changes[0]) if file else ""
    if readers:
        title += f" ({readers})"
    yield Row("file", title, size, changes=changes, group=changes, fold=fold, folded=is_folded)
    if is_folded:
        return
    if not file:
        yield from _change_rows(state, changes, fold)
        return
    edits = [change for change in changes if change.op != "move"]
    for section, group in _grouped(edits, lambda change: change.section):
        yield Row("section", section or "Top of the file", changes=group, fold=fold)
        yield from _change_rows(state, group, fold)
    moves = [change for change in changes if change.op == "move"]
    for moves_fold, group in _grouped(moves, _moves_fold):
        yield from _move_rows(state, group, moves_fold, is_folded=moves_fold in folded)


def _moves_fold(change: Change) -> str:
    return f"{change.project}:{change.file}:{change.to_file}:{destination(change)}"


def _move_rows(state: ReviewState, moves: tuple[Change, ...], fold: str, *, is_folded: bool) -> Iterator[Row]:
    """Make one row of the moves to one destination, and a row for each of them if it is unfolded."""
    conflicts = [state.conflicts[change.n] for change in moves if change.n in state.conflicts]
    yield Row(
        kind="moves",
        title=f"{count(len(moves), 'line')} to {destination(moves[0])}",
        changes=moves,
        group=moves,
        fold=fold,
        folded=is_folded,
        conflict=conflicts[0] if conflicts else "",
    )
    if not is_folded:
        yield from _change_rows(state, moves, fold)


def _change_rows(state: ReviewState, group: tuple[Change, ...], fold: str) -> Iterator[Row]:
    for change in group:
        claim = change.before if change.op in ("move", "complete") else change.text
        yield Row(
            kind="change",
            title=claim or "",
            note=_where_it_goes(state.proposal, change),
            number=change.n,
            changes=(change,),
            group=group,
            fold=fold,
            conflict=state.conflicts.get(change.n, ""),
        )


def _where_it_goes(proposal: Proposal, change: Change) -> str:
    """Say where a reworded line goes, if it leaves the place that it is listed under. A new audience matters most."""
    if change.op == "move" or not change.to_file:
        return ""
    old = audience(proposal, change)
    new = "shared" if proposal.is_shared(change) else "private"
    return f"→ {new if old and old != new else destination(change)}"


def _not_saved_rows(claims: Sequence[Dropped], wanted: str, *, is_folded: bool) -> list[Row]:
    rows = [
        Row("dropped", dropped.claim, dropped.reason, position, fold=NOT_SAVED)
        for position, dropped in enumerate(claims)
        if matches(wanted, dropped.claim)
    ]
    if not rows:
        return []
    heading = Row("not-saved", f"Not saved ({len(rows)})", fold=NOT_SAVED, folded=is_folded)
    return [heading] if is_folded else [heading, *rows]
