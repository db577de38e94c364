"""A whole session's events, kept once they are paid for, so that a second catch-up calls no model for them again."""

from session_close.context import Context
from session_close.extract import extractors
from session_close.extract.brief import Brief
from session_close.extract.extractors import Extractor
from session_close.extract.kept_answers import Answer, KeptAnswers
from session_close.flows.close import Request, extract
from session_close.flows.close.extract import Extracted
from session_close.flows.close.identify import Subject
from session_close.flows.close.read import unclosed_turns
from session_close.model.event import Extraction
from session_close.model.session import Session
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import digest


class Extractions:
    """Gives each session's events, from the cache or else from the extractor."""

    def __init__(self, context: Context, extractor_name: str) -> None:
        self._context = context
        self.request = Request(extractor=extractor_name or context.config.extractor)
        self._kept = KeptAnswers(context.store.cache)

    def extractor(self, session: Session) -> Extractor:
        return extractors.choose(self.request.extractor, session.agent)

    def is_kept(self, session: Session, memories: list[ProjectMemory]) -> bool:
        return self._kept.get(self._key(session, memories)) is not None

    def count_calls(self, session: Session, memories: list[ProjectMemory]) -> int:
        context = self._context
        turns = unclosed_turns(session, memories)
        if not turns or self.is_kept(session, memories):
            return 0
        brief = Brief(session, memories, turns, session.warnings, context.config, context.now())
        return extractors.count_calls(self.extractor(session), brief, context.store.cache)

    def extract(self, session: Session, subject: Subject, memories: list[ProjectMemory]) -> Extracted:
        key = self._key(session, memories)
        answer = self._kept.get(key)
        if answer:
            extractor = self.extractor(session)
            extraction = Extraction(answer.events, answer.handoff)
            return Extracted(extraction, extractor.origin, extractor.name, memories)

        extracted = extract.extract(self._context, self.request, subject, memories)
        if extracted.origin == "model" and unclosed_turns(session, memories):
            extraction = extracted.extraction
            self._kept.keep(key, Answer(extraction.events, extraction.handoff, withdrawn=()))
        return extracted

    def _key(self, session: Session, memories: list[ProjectMemory]) -> str:
        """Make a session's key in the cache.

        The memory's content is left out: an event about a line that has changed since is dropped, and says so.
        """
        extractor = self.extractor(session)
        model = self._context.config.model
        last_turn = session.turns[-1]
        projects = [memory.project.key for memory in memories]
        return digest("session", session.key, last_turn.id, extractor.name, model, *projects, size=32)
