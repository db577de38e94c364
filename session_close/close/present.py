"""PRESENT: the changes as a numbered proposal. The review shows one, as text or in the terminal."""

from session_close.close.extract import Extracted
from session_close.close.identify import Subject
from session_close.close.reconcile import Reconciled
from session_close.context import Context
from session_close.merging import additions, known_errors
from session_close.model.proposal import Proposal
from session_close.review.proposals import numbered
from session_close.store.proposals import new_id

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
        warnings += (*additions.warnings(memory, reconciled.changes), *known_errors.warnings(memory))
    return Proposal(
        id=new_id() if reconciled.changes else "",
        created=context.now(),
        origin=extracted.origin,
        extractor=extracted.extractor,
        projects=tuple(memory.project for memory in extracted.memories),
        sessions=(reconciled.session,),
        changes=numbered(reconciled.changes),
        dropped=tuple(reconciled.dropped),
        notes=tuple(note.id for memory in extracted.memories for note in memory.notes),
        warnings=warnings,
        input_tokens=extracted.extraction.input_tokens,
        output_tokens=extracted.extraction.output_tokens,
    )
