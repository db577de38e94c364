"""`sync`: keeping one person's machines alike through a git remote.

A sync fetches, plans, asks, writes what comes in, and pushes. Every file is merged from its base, which is what this
machine and the remote last agreed on, so a sync that stops anywhere leaves its work to the next one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.sync import address, questions
from session_close.flows.sync.plan import Doubt, Plan
from session_close.flows.sync.planning import AfterUndo, advance, make_plan
from session_close.flows.sync.remote import Remote
from session_close.flows.sync.take_in import take_in
from session_close.git.sync_clone import RemoteError, SyncClone
from session_close.projects.register import register
from session_close.store.sync_state import Step, SyncFolder, SyncState

Approve = Callable[[str, Plan], bool]  # it gets the remote's address too
Ask = Callable[[Doubt], bool]
_ATTEMPTS = 4


@dataclass
class Synced:
    """What a sync did. There is one plan for each attempt, and a new attempt whenever another machine pushes first."""

    remote: str
    plans: list[Plan] = field(default_factory=list)
    is_approved: bool = True  # False if the last plan was only shown
    writes: list[str] = field(default_factory=list)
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
    folder = SyncFolder(store.home)
    remote = address.checked(context, given) if given else folder.load().remote
    if not remote:
        raise SessionCloseError("No remote is set yet.", "Name a private git repository: session-close sync REMOTE")

    with folder.locked(), SyncClone(folder.clone, may_prompt=may_prompt) as clone:
        fs.remove_drafts(folder.state_file)
        clone.prepare()
        here = context.project_if_any()
        if here and not here.why_off:
            register(context.projects, here)
        return _Sync(context, folder, clone, Synced(remote)).run(approve, ask, after_undo)


class _Sync:
    def __init__(self, context: Context, folder: SyncFolder, clone: SyncClone, result: Synced) -> None:
        self._context = context
        self._folder = folder
        self._clone = clone
        self._result = result

    def run(self, approve: Approve, ask: Ask | None, after_undo: AfterUndo | None) -> Synced:
        result = self._result
        commit = self._fetch()
        for _ in range(_ATTEMPTS):
            remote = Remote(self._clone, commit, set(self._folder.load().bases.values()))
            self._remember_remote()
            state, plan = self._plan(remote, ask, after_undo)
            result.plans.append(plan)
            if plan.needs_approval and not approve(result.remote, plan):
                result.is_approved = False
                return result

            write_id = take_in(self._context, self._folder, state, plan)
            if write_id:
                result.writes.append(write_id)
            result.proposal = questions.save(self._context, self._folder, state, plan)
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
                "Check the address and the network. Without a terminal, git cannot ask for a password or a passphrase.",
            ) from None

    def _remember_remote(self) -> None:
        state = self._folder.load()
        if state.remote != self._result.remote:
            state.remote = self._result.remote
            self._context.store.create()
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
