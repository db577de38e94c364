"""The outline of a proposal: projects, files, sections, changes, and what was not saved."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from session_close.flows.numbered_diff import audience, destination, names_session
from session_close.model.proposal import Change, Dropped, Proposal
from session_close.text import count, iso_date
from session_close.tui.state import ReviewState

ReviewKind = Literal["warnings", "project", "file", "section", "change", "moves", "not-saved", "dropped", "destination"]
Kind = ReviewKind | Literal["document", "line"]  # the browser's
NOT_SAVED = "not-saved"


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
        return self.kind not in ("project", "file", "document", "section") or self.folded


def closed_at_first(proposal: Proposal) -> set[str]:
    """Name the folds that hide detail which a usual review does not need."""
    if not proposal.changes:
        return set()
    moves = {_moves_fold(change) for change in proposal.changes if change.op == "move"}
    return {NOT_SAVED, *moves}


def outline(state: ReviewState, folded: Collection[str]) -> list[Row]:
    """List the rows that are in view while the folds named in `folded` are closed."""
    proposal = state.proposal
    rows = []
    if state.warnings:
        first, *others = state.warnings
        note = f"{len(others)} more" if others else ""
        rows.append(Row("warnings", first, note))

    def file_of(change: Change) -> str:
        # Whole files that would go share one heading, rather than each having its own.
        return "" if change.op == "delete" else proposal.path_of(change)

    names = {project.key: project.name for project in proposal.projects}
    for key, in_project in _grouped(proposal.changes, lambda change: change.project):
        if len(names) > 1:
            rows.append(Row("project", names[key], changes=in_project))
        for file, in_file in _grouped(in_project, file_of):
            fold = f"{key}:{file}"
            rows += _file_rows(state, file, in_file, fold, folded)
    if proposal.dropped:
        rows += _not_saved_rows(proposal.dropped, is_folded=NOT_SAVED in folded)
    return rows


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
        note: str = "" if group[0].is_verbatim else group[0].strategy
        kept = state.proposal.kept_beside(group[0])
        if kept:
            note += f" · {len(kept)} kept"
        yield Row("section", section or "Top of the file", note, changes=group, fold=fold)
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
        claim = change.after or change.before
        if change.op in ("move", "complete"):
            claim = change.before
        day = iso_date(change.source.at) if names_session(state.proposal, change) else ""
        yield Row(
            kind="change",
            title=claim or "",
            note=_new_audience(state.proposal, change) or day,
            number=change.n,
            changes=(change,),
            group=group,
            fold=fold,
            conflict=state.conflicts.get(change.n, ""),
        )


def _new_audience(proposal: Proposal, change: Change) -> str:
    """Say where a reworded line goes, if it leaves the shared or private file that it is listed under."""
    if change.op == "move" or not change.to_file:
        return ""
    old = audience(proposal, change)
    new = "shared" if proposal.is_shared(change) else "private"
    if not old or old == new:
        return ""
    return f"→ {new}"


def _not_saved_rows(claims: Sequence[Dropped], *, is_folded: bool) -> Iterator[Row]:
    yield Row("not-saved", f"Not saved ({len(claims)})", fold=NOT_SAVED, folded=is_folded)
    if is_folded:
        return
    for position, dropped in enumerate(claims):
        yield Row("dropped", dropped.claim, dropped.reason, position, fold=NOT_SAVED)
