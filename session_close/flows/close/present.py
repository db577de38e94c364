"""PRESENT: the changes as a numbered proposal. The review in `tui` and `flows.numbered_diff` both show one."""

from session_close.context import Context
from session_close.flows.close.extract import Extracted
from session_close.flows.close.identify import Subject
from session_close.flows.close.reconcile import Reconciled
from session_close.model.project import Project
from session_close.model.proposal import Change, Dropped, Proposal, ProposalOrigin
from session_close.reconcile import own_headings
from session_close.reconcile.offers import numbered
from session_close.store.proposals import new_id

__all__ = ["RULES_FOUND_NOTHING", "new_id", "present"]

RULES_FOUND_NOTHING = (
    "The offline rules could prove nothing new, so the session stays open. "
    "To have a model read it, run /session-close in your agent or choose another --extractor."
)


def present(context: Context, subject: Subject, extracted: Extracted, reconciled: Reconciled) -> Proposal:
    warnings = subject.warnings
    if extracted.origin == "rules" and reconciled.session.turns and not reconciled.changes:
        warnings += (RULES_FOUND_NOTHING,)
    for memory in extracted.memories:
        for document in memory.documents:
            warnings += tuple(document.conflict_warnings())
        warnings += tuple(own_headings.warnings(memory, reconciled.changes))
    return Proposal(
        id=new_id() if reconciled.changes else "",
        created=context.now(),
        origin=extracted.origin,
        extractor=extracted.extractor,
        projects=tuple(memory.project for memory in extracted.memories),
        sessions=(reconciled.session,),
        changes=numbered(reconciled.changes),
        dropped=tuple(reconciled.dropped),
        warnings=warnings,
        input_tokens=extracted.extraction.input_tokens,
        output_tokens=extracted.extraction.output_tokens,
    )


def of_command(
    command: ProposalOrigin,
    project: Project,
    changes: list[Change],
    *,
    created: float,
    dropped: tuple[Dropped, ...] = (),
    warnings: tuple[str, ...] = (),
) -> Proposal:
    """Make the proposal of a command that closes no session, such as `tidy`. One without changes has no id."""
    return Proposal(
        id=new_id() if changes else "",
        created=created,
        origin=command,
        extractor=command,
        projects=(project,),
        changes=numbered(changes),
        dropped=dropped,
        warnings=warnings,
    )
