"""READ: each touched project's memory, with what the later phases need to know of git and of earlier sessions."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.close.identify import Request, Subject
from session_close.context import Context
from session_close.git.repository import Repository
from session_close.memory import fixes, moved_lines, status
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import consolidate
from session_close.model.note import has_notes
from session_close.model.project import TRUNKS
from session_close.model.session import FULL_OUTPUT, Session, Turn
from session_close.projects import touched
from session_close.sessions import errors, notes, open_sessions

_CLOSES_TO_GIVE_UP = 10


def read(context: Context, request: Request, subject: Subject) -> list[ProjectMemory]:
    session = subject.shown(subject.session)
    if session and has_notes(session):
        # A brief is made without the tools' output, and a note cannot be judged without it.
        is_whole = request.output_limit == FULL_OUTPUT
        whole = session if is_whole else open_sessions.load(context, session.id, session.path, FULL_OUTPUT)
        if (whole := subject.shown(whole)) and not request.live:
            notes.take_in(context.store, whole, touched.identify(whole, context.projects).touched or subject.touched)
    writes = context.store.journal.writes()
    memories = []
    for one in subject.touched:
        memory = ProjectMemory(context, one.project, writes, one.git)
        add_surroundings(context, session, memory)
        memory.fixes = fixes.offers(memory) + moved_lines.offers(memory)
        memories.append(memory)
    return memories


def add_surroundings(context: Context, session: Session | None, memory: ProjectMemory) -> None:
    """Give a memory what earlier sessions and git tell."""
    project = memory.project
    if session:
        memory.earlier = errors.look_back(context, project, session)
    if not memory.git.head:
        return
    repository = Repository(project)
    closes = [closed for closed in memory.history.sessions if project.key in closed.heads]
    if closes:
        subjects = repository.subjects_since(closes[-1].heads[project.key], closes[-1].source.at)
        memory.git = memory.git.with_other_commits(subjects)
    # Listing the merges takes git a while, so it is asked only if some line waits for one.
    if any(consolidate.waiting(fact.item) for fact in memory.items):
        add_merges(context, memory, repository)


def add_merges(context: Context, memory: ProjectMemory, repository: Repository) -> None:
    """Find what has been merged, and what became of the branches that Status is about."""
    key = memory.project.key
    closed = context.store.sessions.tracked(key, is_open=False)
    tips = dict.fromkeys([*memory.git.open_branches, *(one.branch for one in closed)], "")
    tips |= {one.source.branch: one.heads.get(key, "") for one in memory.history.sessions if one.checked_out}
    last_named: dict[str, float] = {}
    for item in memory.main.items_in("status"):
        for branch in {status.written_on(item, memory), *(one for one in tips if status.mentions(item.text, one))}:
            if branch not in ("", "HEAD", memory.git.default_branch, *TRUNKS):
                last_named[branch] = max(last_named.get(branch, 0), memory.time_of(item))

    memory.merges = repository.merges({branch: tips.get(branch, "") for branch in last_named})
    still_open = tuple(branch for branch in memory.git.open_branches if branch not in memory.merges)
    memory.git = replace(memory.git, open_branches=still_open)
    latest = closed[:_CLOSES_TO_GIVE_UP]
    memory.abandoned = {
        branch
        for branch, at in last_named.items()
        if sum(one.at > at and one.branch != branch for one in latest) == _CLOSES_TO_GIVE_UP
        and not repository.has_branch(branch)
    }


def unclosed_turns(session: Session | None, memories: Sequence[ProjectMemory]) -> list[Turn]:
    """List the turns that are still open for some project. A fork's copies have their originals' ids."""
    if session is None:
        return []
    closed = set.intersection(*(memory.history.closed_turns for memory in memories))
    return [turn for turn in session.turns if turn.id not in closed]
