"""The outline of a proposal: projects, files, sections, changes, and what was not saved."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePath
from typing import Literal, NamedTuple

from rich.text import Text

from session_close.model.proposal import Change
from session_close.text import count, shorten
from session_close.tui.desk import Draft
from session_close.tui.lines import ACCENT, ADDED, CAUTION, QUIET, REMOVED, label, spread

Kind = Literal["warnings", "project", "file", "section", "change", "not-saved", "dropped", "destination"]
NOT_SAVED = "not-saved"
BOX = range(2, 5)  # the columns of a row's tick box
_SIGNS = {
    "add": ("+", ADDED),
    "revise": ("~", ACCENT),
    "complete": ("✓", ADDED),
    "retire": ("-", REMOVED),
    "delete": ("-", REMOVED),
}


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
        for file, within in _grouped(changes, lambda change: "" if change.op == "delete" else change.file):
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
    kept = sum(path == file for path, _ in draft.proposal.kept)
    for section, group in _grouped(changes, lambda change: change.section if file else ""):
        if file:
            strategy = group[0].strategy
            note = f"{strategy} · {kept} kept" if kept and strategy == "REPLACE" else strategy
            yield Row("section", section or "Top of the file", note, changes=group, fold=fold)
        for change in group:
            conflict = draft.conflicts.get(change.n, "")
            yield Row("change", claim(change), "", change.n, (change,), group, fold, conflict=conflict)


def claim(change: Change) -> str:
    return (change.after if change.op in ("add", "revise") else change.before) or ""


def render(row: Row, width: int) -> Text:
    """A row from its third column on; the first two are the cursor's."""
    if row.change:
        return _change(row, row.change, width)
    if row.kind == "warnings":
        return spread(Text.assemble(("! ", f"bold {CAUTION}"), label(row.title)), label(row.note, QUIET), width)
    if row.kind == "dropped":
        return spread(Text.assemble("  ", label(row.title)), _gist(row.note, width // 3, QUIET), width)
    if row.kind in ("section", "destination"):
        return spread(Text.assemble(label(row.title, ACCENT), (f" · {row.note}", QUIET)), Text(), width)
    if row.kind == "project":
        return spread(label(row.title, "bold underline"), Text(), width)
    note = row.note
    if row.folded and row.changes:
        ticked = sum(change.selected for change in row.changes)
        note = " · ".join(filter(None, [f"{ticked} of {count(len(row.changes), 'change')}", note]))
    return spread(label(row.title, "bold" if row.changes else ""), label(note, QUIET), width)


def _change(row: Row, change: Change, width: int) -> Text:
    box = ("[x]", "") if change.selected else ("[-]" if change.rejected else "[ ]", QUIET)
    style = f"{QUIET} strike" if change.rejected else ""
    left = Text.assemble(box, " ", _SIGNS[change.op], " ", label(row.title, style))
    kind = label(change.type or change.origin.replace("-", " "), QUIET)
    flag = Text()
    if change.rejected:
        flag = label("rejected", QUIET)
    elif row.conflict:
        flag = label("! conflict", f"bold {REMOVED}")
    elif change.warnings:
        flag = Text.assemble(("! ", f"bold {CAUTION}"), _gist(change.warnings[0], width // 3 - 2, ""))
    # The claim matters most, then its warning.
    if flag and left.cell_len + flag.cell_len + kind.cell_len + 4 > width:
        return spread(left, flag, width)
    return spread(left, Text("  ").join(part for part in (flag, kind) if part), width)


def _gist(reason: str, width: int, style: str) -> Text:
    """The first clause of a reason."""
    text = label(shorten(re.split(r"[:;,(] | \(", reason, maxsplit=1)[0], max(width, 2)), style)
    text.truncate(width, overflow="ellipsis")
    return text
