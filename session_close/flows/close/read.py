"""READ: each touched project's memory, with all that the later phases need to know from git."""

from collections.abc import Sequence

from session_close.context import Context
from session_close.flows import memory_files, moved_lines, repeats
from session_close.flows.check import fixes
from session_close.flows.close.identify import Request, Subject
from session_close.git.repository import Repository
from session_close.model.session import Session, Turn
from session_close.reconcile import recheck
from session_close.reconcile.project_memory import ProjectMemory


def read(context: Context, request: Request, subject: Subject) -> list[ProjectMemory]:
    writes = context.store.journal.writes()
    memories = []
    for touched in subject.touched:
        memory = memory_files.read_memory(context, touched.project, writes, touched.git)
        add_surroundings(context, request, subject.session, memory)
        memory.fixes = fixes.offers(memory) + moved_lines.offers(memory)
        memories.append(memory)
    return memories


def add_surroundings(context: Context, request: Request, session: Session | None, memory: ProjectMemory) -> None:
    """Give a memory what is known apart from its own files."""
    memory.instructions = memory_files.read_instructions(context, memory.project)
    # Listing the merges takes git a while, so it is asked only if some line waits for one.
    if memory.git.head and any(recheck.waiting(fact.item) for fact in memory.items):
        memory.merges = Repository(memory.project).merges()
    if session and _may_be_about_errors(request):
        memory.repeated_errors = repeats.repeated_errors(context, memory.project, session)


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
