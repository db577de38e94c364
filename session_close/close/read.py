"""READ: each touched project's memory, with what the later phases need to know of git and of earlier sessions."""

from collections.abc import Sequence

from session_close.close.identify import Request, Subject
from session_close.context import Context
from session_close.git.repository import Repository
from session_close.memory import fixes, moved_lines, reading
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import consolidate
from session_close.model.note import has_notes
from session_close.model.session import FULL_OUTPUT, Session, Turn
from session_close.projects import touched
from session_close.sessions import errors, notes, open_sessions


def read(context: Context, request: Request, subject: Subject) -> list[ProjectMemory]:
    session = subject.session
    if session and has_notes(session):
        # A brief is made without the tools' output, and a note cannot be judged without it.
        is_whole = request.output_limit == FULL_OUTPUT
        whole = session if is_whole else open_sessions.load(context, session.id, session.path, FULL_OUTPUT)
        if whole and not request.live:
            notes.take_in(context.store, whole, touched.identify(whole, context.projects).touched or subject.touched)
    writes = context.store.journal.writes()
    memories = []
    for one in subject.touched:
        memory = reading.read_memory(context, one.project, writes, one.git)
        add_surroundings(context, request, subject.session, memory)
        memory.fixes = fixes.offers(memory) + moved_lines.offers(memory)
        memories.append(memory)
    return memories


def add_surroundings(context: Context, request: Request, session: Session | None, memory: ProjectMemory) -> None:
    """Give a memory what is known apart from its own files."""
    memory.instructions = reading.read_instructions(context, memory.project)
    # Listing the merges takes git a while, so it is asked only if some line waits for one.
    if memory.git.head and any(consolidate.waiting(fact.item) for fact in memory.items):
        memory.merges = Repository(memory.project).merges()
    if session and _may_be_about_errors(request):
        memory.repeated_errors = errors.repeated(context, memory.project, session)


def unclosed_turns(session: Session | None, memories: Sequence[ProjectMemory]) -> list[Turn]:
    """List the turns that are still open for some project. A fork's copies have their originals' ids."""
    if session is None:
        return []
    closed = set.intersection(*(memory.history.closed_turns for memory in memories))
    return [turn for turn in session.turns if turn.id not in closed]


def _may_be_about_errors(request: Request) -> bool:
    """Finding repeated errors reads other sessions, which is needless if no event can be about one."""
    if request.events is None or not request.events.events:
        return request.extractor != "rules"
    return any(event.type == "TROUBLESHOOTING" for event in request.events.events)
