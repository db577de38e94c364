"""A merge conflict in the review: one unticked change for each side. Ticking both keeps both."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.markdown import markers
from session_close.markdown.document import Document
from session_close.markdown.markers import Hunk
from session_close.model.project import Project
from session_close.model.proposal import Change
from session_close.redact import redact

_SIDES = ("ours", "theirs")


def offers(project: Project, document: Document) -> list[Change]:
    """Offer each side of each conflict in a file."""
    changes: dict[str, Change] = {}
    for number, hunk in enumerate(markers.hunks(document), 1):
        for side in _SIDES:
            change = _offer(project, document, hunk, side, f"{side} in conflict {number}")
            changes.setdefault(change.target, change)
    return list(changes.values())


def settle(document: Document, changes: Sequence[Change]) -> tuple[bytes, dict[int, str]]:
    """Put the chosen sides in the place of their conflicts. Also returns why a change was left out."""
    chosen = {change.target for change in changes}
    found: set[str] = set()
    texts = {}
    for hunk in markers.hunks(document):
        sides = [side for side in _SIDES if _target(hunk, side) in chosen]
        found.update(_target(hunk, side) for side in sides)
        if sides:
            texts[hunk] = "".join(_text(hunk, side) for side in sides)
    gone = "the conflict was changed or resolved after the proposal was made"
    left_out = {change.n: gone for change in changes if change.target not in found}
    return markers.with_texts(document, texts), left_out


def _offer(project: Project, document: Document, hunk: Hunk, side: str, label: str) -> Change:
    above = [section for section in document.sections if section.start <= hunk.lines.start]
    offer = Change(
        project=project.key,
        file=document.place,
        section=above[-1].name if above else "",
        op="add",
        target=_target(hunk, side),
        origin="conflict",
        selected=False,
        warnings=(f"{label}: tick the side to keep, or both",),
    )
    text = _text(hunk, side)
    if text.strip():
        return replace(offer, after=_shown(text))
    # An empty side is shown as the removal of the other side's lines.
    return replace(offer, op="retire", before=_shown(hunk.ours + hunk.theirs))


def _target(hunk: Hunk, side: str) -> str:
    return f"{hunk.id} {side}"


def _text(hunk: Hunk, side: str) -> str:
    return hunk.ours if side == "ours" else hunk.theirs


def _shown(text: str) -> str:
    lines = [line.strip().removeprefix("- ") for line in redact(text).splitlines()]
    return "\n".join(line for line in lines if line)
