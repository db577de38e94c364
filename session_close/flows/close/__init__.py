"""A close, phase by phase. Nothing here saves anything: `flows.saving` stores the proposal and `flows.apply` writes."""

from typing import NamedTuple

from session_close.context import Context
from session_close.flows.close import cleanup, extract, identify, index, present, read, reconcile
from session_close.flows.close.identify import Request
from session_close.model.proposal import Proposal
from session_close.model.session import Session

__all__ = ["Close", "Request", "propose"]


class Close(NamedTuple):
    proposal: Proposal
    session: Session | None  # None if the caller brought events and no transcript was found


def propose(context: Context, request: Request) -> Close:
    """Turn one session into a proposal."""
    subject = identify.identify(context, request)
    memories = read.read(context, request, subject)
    extracted = extract.extract(context, request, subject, memories)
    reconciled = reconcile.reconcile(context, subject, extracted)
    proposal = present.present(context, subject, extracted, reconciled)
    proposal = index.index(proposal, extracted.memories)
    proposal = cleanup.cleanup(context, proposal, extracted.memories, subject.session)
    return Close(proposal, subject.session)
