"""The outline of a proposal: projects, files, sections, changes, and what was not saved."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePath
from typing import Literal, NamedTuple

from session_close.model.proposal import Change
from session_close.tui.desk import Draft

Kind = Literal["warnings", "project", "file", "section", "change", "not-saved", "dropped", "destination"]
NOT_SAVED = "not-saved"


class Row(NamedTuple):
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
        """The same after the outline is made again."""
        return self.kind, self.fold if self.is_fold else self.number

    @property
    def change(self) -> Change | None:
        return self.changes[0] if self.kind == "change" else None

    @property
    def is_fold(self) -> bool:
        return self.kind in ("file", "not-saved")

    @property
    def is_stop(self) -> bool:
        """Whether the cursor rests here. It passes over headings, unless they hide something."""
        return self.kind not in ("project", "file", "section") or self.folded


def outline(draft: Draft, folded: Collection[str]) -> list[Row]:
    proposal, rows = draft.proposal, []
    if warnings := draft.warnings:
        rows.append(Row("warnings", warnings[0], f"{len(warnings) - 1} more" if warnings[1:] else ""))
    names = {project.key: project.name for project in proposal.projects}
    for key, changes in _grouped(proposal.changes, lambda change: change.project):
        if len(names) > 1:
            rows.append(Row("project", names[key], changes=changes))
        # Whole files that would go share one heading, rather than each having its own.
        for file, within in _grouped(changes, lambda change: "" if change.op == "delete" else proposal.path_of(change)):
            rows += _file(draft, file, within, f"{key}:{file}", folded)
    if proposal.dropped:
        closed = NOT_SAVED in folded
        rows.append(Row("not-saved", f"Not saved ({len(proposal.dropped)})", fold=NOT_SAVED, folded=closed))
        for position, dropped in enumerate(() if closed else proposal.dropped):
            rows.append(Row("dropped", dropped.claim, dropped.reason, position, fold=NOT_SAVED))
    return rows


def _grouped(changes: Iterable[Change], by: Callable[[Change], str]) -> list[tuple[str, tuple[Change, ...]]]:
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(by(change), []).append(change)
    return [(name, tuple(group)) for name, group in groups.items()]


def _file(draft: Draft, file: str, changes: tuple[Change, ...], fold: str, folded: Collection[str]) -> Iterator[Row]:
    title, note = PurePath(file).name or "Files to delete", draft.sizes.get(file, "")
    yield Row("file", title, note, changes=changes, group=changes, fold=fold, folded=fold in folded)
    if fold in folded:
        return
    for section, group in _grouped(changes, lambda change: change.section if file else ""):
        if file:
            strategy = group[0].strategy
            kept = len(draft.proposal.kept_beside(group[0]))
            note = f"{strategy} · {kept} kept" if kept else strategy
            yield Row("section", section or "Top of the file", note, changes=group, fold=fold)
        for change in group:
            conflict = draft.conflicts.get(change.n, "")
            claim = change.after if change.op in ("add", "revise") else change.before
            yield Row("change", claim or "", "", change.n, (change,), group, fold, conflict=conflict)
