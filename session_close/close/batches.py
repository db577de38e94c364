"""A catch-up's events: short sessions go to the model together, and no session is paid for twice."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.base.text import digest, iso_date
from session_close.close import extract
from session_close.close.extract import Extracted
from session_close.close.extractors import table
from session_close.close.extractors.brief import Brief
from session_close.close.extractors.chunks import Answer, KeptAnswers
from session_close.close.extractors.table import Extractor
from session_close.close.identify import Request, Subject
from session_close.close.read import unclosed_turns
from session_close.close.reconcile import with_target_ids
from session_close.context import Context
from session_close.git.repository import Repository
from session_close.memory.project_memory import ProjectMemory
from session_close.merging.evidence import QuoteFinder, figures_of
from session_close.model.event import Event, Extraction, Handoff
from session_close.model.note import without_notes
from session_close.model.session import Session, Turn
from session_close.sessions import errors

# In characters of conversation, as the model reads it.
SHORT = 60_000
_MOST_IN_A_CALL = 120_000
_MOST_SESSIONS_IN_A_CALL = 20
_TELLING = 4  # characters of a figure; some session or other has a shorter one by chance
_ABOUT = (
    "The conversation is {} separate sessions, oldest first. Judge by how the last word on each matter went, and quote "
    'from the session that settled it. Begin by comparing what the user asked in them and under "Asked lately": a step '
    "that they had to ask for twice is a rule, even if an instruction file has it. Most such sessions add no other "
    "line, since what was built or fixed is in the repository, with its reason in a comment, a doc or the commit. "
    "The handoff is for the last session."
)


def packed(sizes: Sequence[int]) -> list[list[int]]:
    """Share out short sessions among calls, by position and in order."""
    calls: list[list[int]] = [[]]
    for position, size in enumerate(sizes):
        so_far = sum(sizes[one] for one in calls[-1])
        if so_far + size > _MOST_IN_A_CALL or len(calls[-1]) == _MOST_SESSIONS_IN_A_CALL:
            calls.append([])
        calls[-1].append(position)
    return calls


def joined(sessions: Sequence[Session], memories: Sequence[ProjectMemory]) -> Session:
    """Make one conversation of the open turns of several."""
    if len(sessions) == 1:
        return sessions[0]
    turns: list[Turn] = []
    for number, session in enumerate(sessions, 1):
        branch = f", branch {session.branch}" if session.branch else ""
        heading = f"Session {number} begins: {session.agent}, {iso_date(session.ended)}{branch}"
        turns += [Turn("program", heading, f"session {number}"), *unclosed_turns(session, memories)]
    about = (_ABOUT.format(len(sessions)),)
    return replace(sessions[-1], turns=tuple(turns), started=min(one.started for one in sessions), warnings=about)


def _for_all_of(context: Context, whole: Session, memory: ProjectMemory) -> ProjectMemory:
    """Give a memory the commits and errors of all the sessions in a call, in the place of the first one's."""
    git = Repository(memory.project).facts(whole.started, whole.ended, whole.branch)
    git = replace(git, open_branches=memory.git.open_branches).with_other_commits(memory.git.since_last_close)
    shown = memory.but(git=git)
    shown.earlier = errors.look_back(context, memory.project, whole)
    return shown


def _following_its_line(event: Event, memories: Sequence[ProjectMemory]) -> Event:
    """An earlier session of the catch-up may have moved or reworded a line since the model saw it."""
    if event.op not in ("revise", "complete", "retire") or not event.quote:
        return event
    target = with_target_ids(event, memories).target
    for memory in memories:
        text = memory.history.changed_ids.get(target)
        if text is None or target in memory.by_id:
            continue
        for _, change in memory.history.applied:
            if change.after and text in change.old_texts:
                text = change.after
        if fact := memory.holding(text):
            return replace(event, target=fact.item.id)
    return event


class Extractions:
    """Gives each session's events, from the cache or else from the extractor."""

    def __init__(self, context: Context, extractor_name: str) -> None:
        self._context = context
        self.request = Request(extractor=extractor_name or context.config.extractor)
        self._kept = KeptAnswers(context.store.cache)
        self._answers: dict[str, Answer] = {}  # those of this run, in case the cache cannot be written
        self._shown: dict[str, set[str]] = {}  # by session, if it shared a call: the items that it has the verdict on

    def extractor(self, session: Session) -> Extractor:
        return table.choose(self.request.extractor, session.agent)

    def kept(self, session: Session, memories: list[ProjectMemory]) -> Answer | None:
        key = self._key(session, memories)
        return self._answers.get(key) or self._kept.get(key)

    def brief(self, session: Session, memories: list[ProjectMemory]) -> Brief:
        context = self._context
        turns = unclosed_turns(session, memories)
        return Brief(session, memories, turns, session.warnings, context.config, context.now())

    def extract(self, subject: Subject, together: Sequence[Session], memories: list[ProjectMemory]) -> Extracted:
        """Get the events of the first session. If that takes a call, the others' come with it."""
        session = together[0]
        extractor = self.extractor(session)
        made = Extracted(Extraction(()), extractor.origin, extractor.name, memories)
        answer = self.kept(session, memories)
        if answer is None:
            whole = joined(together, memories)
            shown = [_for_all_of(self._context, whole, memory) for memory in memories] if together[1:] else memories
            about = replace(subject, session=whole, warnings=whole.warnings)
            made = extract.extract(self._context, self.request, about, shown)
            if made.origin != "model" or not unclosed_turns(session, memories):
                return made
            self._share_out(made, together, memories)
            answer = self._answers[self._key(session, memories)]
            if together[1:]:
                made = replace(made, memories=memories)
        own = [_following_its_line(event, memories) for event in answer.events]
        events = (*own, *self._standing_status(session, own, memories))
        extraction = replace(made.extraction, events=events, handoff=answer.handoff, also_shown=answer.also_shown)
        return replace(made, extraction=extraction)

    def _share_out(self, made: Extracted, sessions: Sequence[Session], memories: list[ProjectMemory]) -> None:
        """Give each event to the latest session that has its quote, best as the user's. The last gets the rest."""
        finders = [QuoteFinder(without_notes(session), ()) for session in sessions]
        events: list[list[Event]] = [[] for _ in sessions]
        also_shown = [line for memory in made.memories for line in memory.git.lines()]
        for event in made.extraction.events:
            found = [finder.find(event.quote) for finder in finders]
            ranks = [(bool(one and one.speaker == "user"), bool(one), position) for position, one in enumerate(found)]
            events[max(ranks)[2]].append(event)
            # A line can join what several sessions showed.
            figures = [one for one in figures_of(f"{event.claim} {event.why}") if len(one) >= _TELLING]
            also_shown += [figure for figure in figures if not all(finder.unseen(figure) for finder in finders)]
        for session, own in zip(sessions, events, strict=True):
            is_last = session is sessions[-1]
            answer = Answer(tuple(own), made.extraction.handoff if is_last else Handoff(), (), tuple(also_shown))
            key = self._key(session, memories)
            self._answers[key] = answer
            self._kept.keep(key, answer)
            if len(sessions) > 1:
                self._shown[session.key] = set(memories[0].by_id) if is_last else set()

    def _standing_status(self, session: Session, events: Sequence[Event], memories: list[ProjectMemory]) -> list[Event]:
        """One call gives one verdict on a Status line, and only on those that it was shown. Until then a line stays."""
        if session.key not in self._shown:
            return []
        judged = self._shown[session.key].union(*(event.all_targets for event in events))
        lines = memories[0].main.items_in("status")
        return [Event("STATUS_CHANGE", "", "", op="keep", target=item.id) for item in lines if item.id not in judged]

    def _key(self, session: Session, memories: list[ProjectMemory]) -> str:
        """Make a session's key in the cache.

        The memory's content is left out: an event about a line that has changed since is dropped, and says so.
        """
        projects = [memory.project.key for memory in memories]
        names = (session.key, session.turns[-1].id, self.extractor(session).name, self._context.config.model)
        return digest("session", *names, *projects, size=32)
