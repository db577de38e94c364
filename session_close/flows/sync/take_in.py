"""Writing what a sync brings: projects and history first, which only add, and then memory in one journaled write."""

import contextlib
from pathlib import Path

from session_close import fs
from session_close.context import Context
from session_close.errors import ConflictError
from session_close.flows.sync.plan import Plan
from session_close.flows.sync.planning import advance
from session_close.model.write import Write, WrittenFile
from session_close.store.proposals import new_id
from session_close.store.sync_state import Step, SyncFolder, SyncState


def take_in(context: Context, folder: SyncFolder, state: SyncState, plan: Plan) -> str:
    """Carry out the incoming half of a plan, and return the id of the write, if memory changed."""
    store = context.store
    write_id = new_id() if plan.incoming else ""
    with store.journal.locked():
        for edit in (*plan.edits, *plan.incoming_history):
            if fs.read_bytes(Path(edit.path)) != edit.before:
                raise ConflictError(f"Nothing was synced: {edit.path} changed after the preview.", "Sync again.")
        state.keys = plan.keys
        if write_id:
            state.step = Step(plan.bases_after_write, write=write_id)
            state.earlier_bases[write_id] = plan.bases_after_undo
        if write_id or plan.new_projects or plan.incoming_history:
            store.create()
            store.journal.begin()
            folder.save(state)

        _write_history(context, plan)
        if write_id:
            store.journal.commit(_entry(context, write_id, plan), plan.edits)
        _remove_copies(context, plan)
    state.step = None
    advance(state, plan.bases_after_write)
    return write_id


def _write_history(context: Context, plan: Plan) -> None:
    for known in plan.new_projects:
        context.store.projects.save(known)
        context.projects.learn(known)
    # New files first, so that a record which changes its name is never missing.
    for edit in sorted(plan.incoming_history, key=lambda edit: edit.after is None):
        if edit.after is None:
            fs.remove(Path(edit.path))
        else:
            fs.write(Path(edit.path), edit.after)


def _entry(context: Context, write_id: str, plan: Plan) -> Write:
    """Make the entry. It lists no changes: each line's history is in the write that made it, which came along."""
    return Write(
        id=write_id,
        at=context.now(),
        origin="sync",
        extractor="sync",
        projects={one.project.key: one.project.name for one in plan.incoming},
        files=tuple(WrittenFile(one.project.key, one.place) for one in plan.incoming),
        applied=(),
    )


def _remove_copies(context: Context, plan: Plan) -> None:
    for key in plan.replaced_copies:
        fs.remove(context.store.projects.folder / key / "project.json")
    for folder in plan.emptied_folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
