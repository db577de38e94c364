"""One sync: fetch, plan, ask, write what came in, and push. It is safe to be killed anywhere."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import ConflictError, SessionCloseError
from session_close.context import Context
from session_close.model.proposal import Write, WrittenFile
from session_close.projects.finder import register
from session_close.sharing.sync import conflicts
from session_close.sharing.sync.clone import RemoteError, SyncClone
from session_close.sharing.sync.plan import Doubt, Plan
from session_close.sharing.sync.planning import AfterUndo, advance, make_plan
from session_close.sharing.sync.remote import Remote, checked
from session_close.store.proposals import new_id
from session_close.store.sync_state import Step, SyncState

Approve = Callable[[str, Plan], bool]  # it gets the remote's address too
Ask = Callable[[Doubt], bool]
_ATTEMPTS = 4


def take_in(context: Context, state: SyncState, plan: Plan) -> str:
    """Carry out the incoming half of a plan, and return the id of the write, if memory changed."""
    store = context.store
    write_id = new_id() if plan.incoming else ""
    with store.journal.locked():
        for edit in (*plan.edits, *plan.incoming_records):
            if fs.read_bytes(Path(edit.path)) != edit.before:
                raise ConflictError(f"Nothing was synced: {edit.path} changed after the preview.", "Sync again.")
        if any(store.database.row(new.kind, new.key) != old for old, new in plan.incoming_entries):
            raise ConflictError("Nothing was synced: the history changed after the preview.", "Sync again.")
        state.keys = plan.keys
        if write_id:
            state.step = Step(plan.bases_after_write, write=write_id)
            state.earlier_bases[write_id] = plan.bases_after_undo
        if write_id or plan.new_projects or plan.incoming_history:
            store.sync.save(state)

        _write_history(context, plan)
        if write_id:
            store.journal.commit(_entry(context, write_id, plan), plan.edits)
        _remove_copies(context, plan)
    state.step = None
    advance(state, plan.bases_after_write)
    return write_id


def _write_history(context: Context, plan: Plan) -> None:
    if plan.new_projects or plan.incoming_entries:
        with context.store.database.transaction():
            for known in plan.new_projects:
                context.store.projects.put(known.key, known)
                context.projects.learn(known)
            for _, row in plan.incoming_entries:
                context.store.database.put(row)
    if plan.incoming_records:
        fs.remove_drafts(context.store.records.folder)
    # New files first, so that a record which changes its name is never missing.
    for edit in sorted(plan.incoming_records, key=lambda edit: edit.after is None):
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
    context.store.projects.remove(*plan.replaced_copies)
    for folder in plan.emptied_folders:
        with contextlib.suppress(OSError):
            folder.rmdir()


class Synced(Struct):
    """What a sync did. There is one plan for each attempt, and a new attempt whenever another machine pushes first."""

    remote: str
    plans: list[Plan] = []
    is_approved: bool = True  # False if the last plan was only shown
    writes: list[str] = []
    proposal: str = ""  # in which conflicts wait


def sync(
    context: Context,
    given: str,
    approve: Approve,
    *,
    ask: Ask | None = None,
    may_prompt: bool = False,
    after_undo: AfterUndo | None = None,
) -> Synced:
    """Sync with the given remote, or with the last one. Nothing is written or sent unless `approve` says so."""
    store = context.store
    if store.is_tenant:
        raise SessionCloseError("A tenant's store is not synced.", "Back up its folder instead.")
    folder = store.sync
    remote = checked(context, given) if given else folder.load().remote
    if not remote:
        raise SessionCloseError("No remote is set yet.", "Name a private git repository: session-close sync REMOTE")

    with folder.locked(), SyncClone(folder.clone, may_prompt=may_prompt) as clone:
        clone.prepare()
        here = context.project_if_any()
        if here and not here.why_off:
            register(context.projects, here)
        return _Sync(context, clone, Synced(remote)).run(approve, ask, after_undo)


class _Sync:
    def __init__(self, context: Context, clone: SyncClone, result: Synced) -> None:
        self._context = context
        self._folder = context.store.sync
        self._clone = clone
        self._result = result

    def run(self, approve: Approve, ask: Ask | None, after_undo: AfterUndo | None) -> Synced:
        result = self._result
        commit = self._fetch()
        for _ in range(_ATTEMPTS):
            remote = Remote(self._clone, commit)
            self._remember_first_remote()
            state, plan = self._plan(remote, ask, after_undo)
            result.plans.append(plan)
            if plan.needs_approval and not approve(result.remote, plan):
                result.is_approved = False
                return result

            state.remote = result.remote
            for data in plan.local_bases:
                self._clone.keep(data)
            write_id = take_in(self._context, state, plan)
            if write_id:
                result.writes.append(write_id)
            result.proposal = conflicts.save(self._context, state, plan)
            try:
                self._send(state, plan)
            except RemoteError as refusal:
                commit = self._commit_that_won(commit, refusal)
            else:
                return result
        raise self._failure(f"Other machines pushed first, {_ATTEMPTS} times in a row.", "Sync again.")

    def _plan(self, remote: Remote, ask: Ask | None, after_undo: AfterUndo | None) -> tuple[SyncState, Plan]:
        """Make the plan, and make it again after each of its doubts that the user settles."""
        while True:
            state = self._folder.load()
            with self._context.store.journal.locked():
                plan = make_plan(self._context, self._clone, remote, state, after_undo)
            if not ask or not plan.doubts:
                return state, plan
            self._remember_answer(plan.doubts[0], is_yes=ask(plan.doubts[0]))

    def _remember_answer(self, doubt: Doubt, *, is_yes: bool) -> None:
        state = self._folder.load()
        if is_yes and doubt.join:
            key, old, new = doubt.join
            state.keys[key] = new
            if old:
                state.joined[old] = new
        else:
            state.answers[doubt.id] = is_yes
        self._folder.save(state)

    def _fetch(self) -> str:
        try:
            return self._clone.fetch(self._result.remote)
        except RemoteError as error:
            raise SessionCloseError(
                f"Cannot reach {self._result.remote}, so nothing was changed. Git says: {error.message}",
                "Check the address and the network. Without a terminal, git cannot ask for a password or a passphrase. "
                f"If git names a damaged object, delete {self._clone.folder}, which is only a copy.",
            ) from None

    def _remember_first_remote(self) -> None:
        """Another takes its place only once a sync with that is approved."""
        state = self._folder.load()
        if not state.remote:
            state.remote = self._result.remote
            self._folder.save(state)

    def _send(self, state: SyncState, plan: Plan) -> None:
        if plan.outgoing:
            commit = state.commit
            if plan.conflict_bases:
                commit = self._clone.commit(commit, plan.conflict_bases, self._context.now())
            commit = self._clone.commit(commit, plan.outgoing, self._context.now())
            state.step = Step(plan.bases_after_push, commit=commit)
            self._folder.save(state)
            self._clone.push(self._result.remote, commit)
            state.step = None
            state.commit = commit
        advance(state, plan.bases_after_push)
        if state != self._folder.load():
            self._folder.save(state)

    def _commit_that_won(self, planned_from: str, refusal: RemoteError) -> str:
        """Fetch again after a push failed. Unless another machine has pushed meanwhile, the remote refused it."""
        try:
            commit = self._clone.fetch(self._result.remote)
        except RemoteError:
            commit = planned_from
        if commit == planned_from:
            raise self._failure(
                f"The push to {self._result.remote} failed. Git says: {refusal.message}",
                "Check that you may push there, then sync again.",
            )
        return commit

    def _failure(self, message: str, hint: str) -> SessionCloseError:
        kept = "Nothing is lost: this machine's changes go with the next sync."
        for write_id in self._result.writes:
            kept += f" What came in is saved as write {write_id}."
        return SessionCloseError(f"{message}\n{kept}", hint)
