"""Why a line may no longer be true: it is disputed, or it names something that is gone."""

import contextlib
from pathlib import Path

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.check import fixes
from session_close.model.project import Project
from session_close.reconcile import disputes
from session_close.reconcile.project_memory import ProjectMemory
from session_close.reconcile.write_history import WriteHistory
from session_close.stamps import stamp
from session_close.text import digest

# A hook has no time to read the whole journal. `check` and a close do, and so also date lines that are older.
_RECENT_WRITES = 200
_SECONDS_IN_A_HOOK = 0.25
_SECONDS = 5
_MOST_RETRIES = 2  # at one HEAD, so that a repository which is always too slow holds up few hooks
_MOST_ITEMS_FOR_A_RETRY = 500  # a retry builds the whole cache again, which takes seconds for thousands of lines


def caveats(context: Context, memory: ProjectMemory) -> dict[str, str]:
    """Map item ids to what a reader should know of them."""
    key = memory.project.key
    history = WriteHistory(key, context.store.journal.latest(key, _RECENT_WRITES), (), context.now())
    seconds = _SECONDS_IN_A_HOOK if context.is_hook else _SECONDS
    result = fixes.search(memory, history, seconds)
    if result.problem and context.is_hook and len(memory.items) <= _MOST_ITEMS_FOR_A_RETRY:
        _try_again_later(context, memory.project)
    found = fixes.marks(result)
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
    own = [store.disputes.folder, store.proposals.rejected, _retries_file(context, project)]
    return [*map(str, own), *fixes.head_files(project)]


def _try_again_later(context: Context, project: Project) -> None:
    """Make the cache that is being built stale, by changing a watched file. It has one line for each retry."""
    path = _retries_file(context, project)
    head_stamps = [stamp(file) for file in fixes.head_files(project)]
    line = f"{digest(*head_stamps)}\n".encode()
    with contextlib.suppress(SessionCloseError):
        retries = (fs.read_bytes(path) or b"").count(line)
        if retries < _MOST_RETRIES:
            fs.write(path, line * (retries + 1), durable=False)


def _retries_file(context: Context, project: Project) -> Path:
    return context.store.cache / f"{project.key}.retries"
