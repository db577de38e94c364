"""Why a line may no longer be true: it is disputed, or it names something that is gone."""

from session_close.context import Context
from session_close.flows.check import fixes
from session_close.model.project import Project
from session_close.reconcile import disputes
from session_close.reconcile.project_memory import ProjectMemory
from session_close.reconcile.write_history import WriteHistory

# A hook has no time to read the whole journal. `check` and a close do, and so also date lines that are older.
_RECENT_WRITES = 200
_SECONDS_IN_A_HOOK = 0.25
_SECONDS = 5


def caveats(context: Context, memory: ProjectMemory) -> dict[str, str]:
    """Map item ids to what a reader should know of them."""
    key = memory.project.key
    history = WriteHistory(key, context.store.journal.latest(key, _RECENT_WRITES), (), context.now())
    seconds = _SECONDS_IN_A_HOOK if context.is_hook else _SECONDS
    found = fixes.marks(memory, history, seconds)
    for _, item in memory.items:
        dispute = memory.dispute_of(item)
        if dispute is None:
            continue
        mark = disputes.mark(dispute)
        if item.id in found:
            mark += f"; {found[item.id]}"
        found[item.id] = mark
    return found


def watched_paths(context: Context, project: Project) -> list[str]:
    """List the files and folders on which the caveats depend, besides memory and the journal."""
    store = context.store
    return [str(store.disputes.folder), str(store.proposals.rejected), *fixes.head_files(project)]
