"""EXTRACT: the session's events, from the caller or from an extractor."""

from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.close.briefing import briefing
from session_close.close.extractors import table
from session_close.close.extractors.brief import Brief
from session_close.close.identify import Request, Subject
from session_close.close.read import unclosed_turns
from session_close.context import Context
from session_close.memory.project_memory import ProjectMemory
from session_close.model.event import Extraction
from session_close.model.proposal import ProposalOrigin


class Extracted(Struct, frozen=True):
    extraction: Extraction
    origin: ProposalOrigin
    extractor: str
    memories: list[ProjectMemory]  # those that the events are about


def extract(context: Context, request: Request, subject: Subject, memories: list[ProjectMemory]) -> Extracted:
    if request.events is not None:
        return Extracted(request.events, "caller", "events", memories)

    session = subject.shown(subject.session)
    extractor = table.choose(request.extractor or context.config.extractor, session.agent if session else "")
    # A project that this session is already closed for is left out, so that no call is spent on it.
    memories = [memory for memory in memories if unclosed_turns(session, [memory])] or memories
    about = {one.project.key: briefing(context, one, session) for one in memories if extractor.origin == "model"}
    turns = unclosed_turns(session, memories)
    if not turns and unclosed_turns(subject.session, memories):
        hint = "Close it from within, with /session-close, or switch that project on."
        raise SessionCloseError("All that is open of this session took place in a project that is switched off.", hint)
    brief = Brief(session, memories, turns, subject.warnings, context.config, context.now(), briefings=about)
    extraction = table.run(extractor, brief, context.store.cache, context.report)
    return Extracted(extraction, extractor.origin, extractor.name, memories)
