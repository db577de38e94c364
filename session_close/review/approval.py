"""What a review does with saved proposals: list them, show what one would change, keep choices, and write."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import ConflictError, SessionCloseError
from session_close.base.text import digest, shorten
from session_close.context import Context
from session_close.git import ask, branches, checkout
from session_close.markdown import sections
from session_close.markdown.document import SIZE_LIMIT
from session_close.memory import reading
from session_close.memory.topics import ProjectFile
from session_close.model import places
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.proposal import Change, Preview, Proposal, Receipt, SeenFile, Strategy, Write, WrittenFile
from session_close.projects.finder import remember_named_file
from session_close.review import inbox, log, preview, proposals
from session_close.review.preview import needed_files
from session_close.store.root import Store
from session_close.store.sessions import TrackedSession

_SETTLED = "this note was settled in another review"


class Review:
    """The backend of the review screen, which the commands that show or apply a proposal use too."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store

    def proposal(self, proposal_id: str) -> Proposal:
        return self._as_now(self._store.proposals.get(proposal_id))

    def waiting(self) -> list[Proposal]:
        """List the proposals that wait, oldest first. Of several for the same close, only the latest waits."""
        writes = [write for write in self._store.journal.writes() if not write.undone]
        written_ids = {write.id for write in writes}
        last_written = {_close_key(write): write.position for write in writes}
        latest = {_close_key(proposal): proposal for proposal in self._store.proposals.all()}
        caught_up = _positions_of_catch_ups([*writes, *latest.values()])

        waiting = []
        for key, proposal in latest.items():
            if proposal.id in written_ids or _is_caught_up(proposal, caught_up):
                continue
            is_settled = proposal.origin == "notes" and self._settled_notes(proposal)
            if proposal.position > last_written.get(key, 0) and not is_settled:
                waiting.append(self._as_now(proposal))
        return sorted(waiting, key=lambda proposal: proposal.latest_source.at or proposal.created)

    def waiting_in(self, project: Project) -> list[Proposal]:
        """List a project's waiting proposals, but not those of notes alone, which count as notes."""
        waiting = [one for one in self.waiting() if one.origin != "notes"]
        return [one for one in waiting if any(own.key == project.key for own in one.projects)]

    def preview(self, proposal: Proposal) -> Preview:
        """Merge the selected changes into the files as they are now."""
        files = {}
        first_paths: dict[object, str] = {}  # by the file's identity, since links give one file several paths
        aliases = {}
        unusable = {}
        for path, file in preview.needed_files(proposal).items():
            reason = self._why_unusable(file)
            files[path] = fs.read_bytes(Path(path), SIZE_LIMIT)
            unusable[file.project.key, file.place] = reason or _why_not_on_this_branch(proposal, file, files[path])
            identity = fs.identity(path)
            if identity not in first_paths:
                first_paths[identity] = path
            aliases[path] = first_paths[identity]

        settled = self._settled_notes(proposal)
        refused = _refusals(proposal, unusable) | {one.n: _SETTLED for one in proposal.selected if one.note in settled}
        allowed = tuple(change for change in proposal.changes if change.n not in refused)
        without_refused = replace(proposal, changes=allowed)
        made = preview.preview(files, without_refused, self._context.config, aliases)
        return replace(made, conflicts=made.conflicts | refused)

    def sections(self, proposal: Proposal, n: int) -> list[tuple[str, Strategy]]:
        """List where change `n` can be moved: the usual sections, whether or not the file has them, then its own."""
        change = proposal.changes[n - 1]
        project = proposal.project_of(change)
        document = reading.document(self._context, project, proposal.path_of(change))
        roles = {}
        for role in sections.NAMES:
            existing = document.section(role)
            name = existing.name if existing else document.new_title(role)
            roles[name] = role
        top_level = [section for section in document.sections if section.level == 1]
        for section in document.sections:
            is_title = top_level == [section]  # a lone "# shop"
            if section.heading and not (is_title or section.closed):
                roles[section.name] = section.role
        return [(name, sections.strategy(role)) for name, role in roles.items()]

    def save(self, proposal: Proposal) -> None:
        """Store a proposal, or a reviewer's choices, with the branch that its files were made for."""
        seen = {}
        for path in preview.needed_files(proposal):
            repository = checkout.find(Path(path))
            if repository and (branch := repository.branch()):
                with contextlib.suppress(SessionCloseError):  # the preview says why a file cannot be read
                    seen[path] = SeenFile(branch, digest(fs.read_bytes(Path(path), SIZE_LIMIT) or b""))
        self._store.proposals.save(replace(proposal, seen=seen | proposal.seen))

    def write(self, proposal: Proposal, shown: Preview) -> Receipt:
        """Write exactly `shown`, or raise ConflictError."""
        return write(self._context, proposal, shown)

    def _why_unusable(self, file: ProjectFile) -> str:
        """Say why a file must not be written, or nothing if it may be."""
        project = file.project
        if places.anchor_of(file.place) == places.REPOSITORY and not self._context.projects.is_in_place(project):
            return f"{project.name} is no longer in {project.checkout}; run this in its new folder"
        try:
            checkout.check_links(project, file.path)
        except SessionCloseError as error:
            return error.message
        return ""

    def _settled_notes(self, proposal: Proposal) -> set[str]:
        """A note is in every proposal until one of them is written, or it is forgotten."""
        notes = {note_id: self._store.notes.find(note_id) for note_id in proposal.notes}
        return {key for key, note in notes.items() if note is None or note.settled_by not in ("", proposal.id)}

    def _as_now(self, proposal: Proposal) -> Proposal:
        """While a proposal waited, one of its projects may have moved, or one of its notes been settled."""
        settled = self._settled_notes(proposal)
        changes = [
            replace(one, selected=False, warnings=(_SETTLED,)) if one.note in settled else one
            for one in proposal.changes
        ]
        projects = tuple(self._relocated_project(project) for project in proposal.projects)
        return replace(proposal, projects=projects, changes=tuple(changes))

    def _relocated_project(self, project: Project) -> Project:
        finder = self._context.projects
        if not project.root:
            return project
        if finder.is_in_place(project):
            return finder.with_present_settings(project)
        current = finder.current(project, self._context.cwd)
        if not finder.is_in_place(current):
            return project
        memory_file = project.memory_file
        place = places.place_of(project, memory_file)
        if places.anchor_of(place) != places.NAMED:
            memory_file = places.path_of(current, place)
        return replace(current, memory_file=memory_file, chosen=project.chosen, reasons=project.reasons)


def _why_not_on_this_branch(proposal: Proposal, file: ProjectFile, data: bytes | None) -> str:
    """Say why a write would strand its lines, now that another branch is checked out; nothing if it would not."""
    project = file.project
    seen = proposal.seen.get(file.path)
    if project.is_shared(file.path) and not project.settings.shared_file and proposal.origin != "share":
        branch = seen.branch if seen else "a branch that has it"
        return f"nothing reads the shared file in this checkout; check out {branch}, or close the session again"
    if seen and seen.digest != digest(data or b""):
        real_path = Path(os.path.realpath(file.path))
        if branches.has_its_own_copy(real_path, seen.branch):
            return f"it was made for this file as the branch {seen.branch} has it; check out that branch first"
    return ""


def _refusals(proposal: Proposal, unusable: dict[tuple[str, str], str]) -> dict[int, str]:
    """Say, by number, why ticked changes must not be made. `unusable` has the reasons by project key and place."""
    refused = {}
    for change in proposal.selected:
        for place in (change.file, change.to_file):
            reason = unusable.get((change.project, place))
            if reason:
                refused[change.n] = reason
        # Deleting through a link would remove a file that lives elsewhere.
        if any(os.path.islink(path) for path in proposal.deleted_paths(change)):
            refused[change.n] = "it is a symbolic link; remove it by hand"
    return refused


def _is_caught_up(proposal: Proposal, caught_up: dict[tuple[str, str], float]) -> bool:
    """Whether later catch-ups hold all that a proposal would close."""
    closes = _sessions_in_projects(proposal)
    if not closes:
        return False
    return all(caught_up.get(close, 0) > proposal.position for close in closes)


def _positions_of_catch_ups(attempts: list[Proposal | Write]) -> dict[tuple[str, str], float]:
    """Say when each session was last one of many in a proposal, which takes the place of the earlier ones for it."""
    positions: dict[tuple[str, str], float] = {}
    for attempt in attempts:
        if len(attempt.sessions) > 1:
            for close in _sessions_in_projects(attempt):
                positions[close] = max(attempt.position, positions.get(close, 0))
    return positions


def _sessions_in_projects(attempt: Proposal | Write) -> list[tuple[str, str]]:
    """List what approving closes, as pairs of a session's id and a project's key."""
    pairs = []
    for closed in attempt.sessions:
        for key in closed.projects:
            pairs.append((closed.source.id, key))
    return pairs


def _close_key(attempt: Proposal | Write) -> tuple[str, ...]:
    """Make a key that is equal for two attempts at one close. A close without a session has no second attempt."""
    if isinstance(attempt, Proposal):
        project_keys = [project.key for project in attempt.projects]
    else:
        project_keys = list(attempt.projects)
    session_ids = [closed.source.id for closed in attempt.sessions if closed.source.id]
    if session_ids:
        return (*session_ids, *project_keys)
    if attempt.origin in ("tidy", "share", "resolve", "notes"):
        return (attempt.origin, *project_keys)
    return (attempt.id,)


def apply(
    context: Context,
    proposal_id: str,
    *,
    only: Collection[int] | None = None,
    skip: Collection[int] = (),
    everything: bool = False,
) -> Receipt:
    """Write a saved proposal's ticked changes, or the named ones."""
    proposal = Review(context).proposal(proposal_id)
    has_chosen = only is not None or bool(skip) or everything
    if proposal.changes and not proposal.selected and not has_chosen:
        # Approving "the ticked ones" declines nothing when there are none, so the proposal and its session stay open.
        return Receipt(proposal.id, (), 0, (_nothing_ticked(proposal),), is_waiting=True)
    return write(context, proposals.choose(proposal, only=only, skip=skip, everything=everything))


def write(context: Context, proposal: Proposal, shown: Preview | None = None) -> Receipt:
    """Merge again under the lock, and write only if every approved change still fits and the result is as `shown`."""
    store = context.store
    store.check_format()
    with store.journal.locked():
        earlier = store.journal.get(proposal.id)
        if earlier and earlier.applied and not earlier.undone:
            raise ConflictError(
                f"Proposal {proposal.id} was already applied.", f"`session-close undo {proposal.id}` takes it back."
            )
        fresh = Review(context).preview(proposal)
        if fresh.conflicts:
            raise _conflict_error(proposal, fresh)
        if shown is not None and shown.edits != fresh.edits:
            raise ConflictError(
                "Nothing was written: a file changed after the diff was shown.", "Look at the new diff."
            )
        entry = _journal_entry(context, proposal, fresh)
        store.journal.commit(entry, fresh.edits, store_more=lambda: _settle(context, proposal, entry))
        warnings = _after_writing(context, proposal)
    paths = tuple(edit.path for edit in fresh.edits)
    return Receipt(proposal.id, paths, len(entry.applied), (*fresh.warnings, *warnings))


def settle_notes(store: Store, proposal: Proposal, *, is_undone: bool) -> None:
    """Mark the notes that a written proposal held as settled or, after an undo, as waiting again."""
    for project in proposal.projects:
        for note in store.notes.all(project.key):
            if note.id in proposal.notes and note.settled_by in ("", proposal.id):
                verdict = replace(note.verdict, evidence=replace(note.verdict.evidence, context=()))
                settled = replace(note, verdict=verdict, settled_by="" if is_undone else proposal.id)
                store.notes.put(note.id, settled, owner=project.key, at=note.source.at)


def track_sessions(store: Store, entry: Write, *, is_open: bool) -> None:
    """Mark a write's sessions as closed or, after an undo, as open again."""
    for closed in entry.sessions:
        source = closed.source
        if not source.id:
            continue
        for key in closed.projects:
            tracked = (
                store.sessions.find_tracked(key, source.agent, source.id, is_open=True)
                or store.sessions.find_tracked(key, source.agent, source.id, is_open=False)
                or TrackedSession(source.id, source.agent, source.at)
            )
            has_gone_on = tracked.at > source.at
            store.sessions.track(key, tracked, is_open=is_open or has_gone_on)


def _nothing_ticked(proposal: Proposal) -> str:
    command = f"session-close apply {proposal.id}"
    return (
        "Nothing was saved, because no change is ticked. The proposal is still waiting.\n"
        f"To save changes by number: {command} --only {proposal.changes[0].n}\n"
        f"To save all of them: {command} --all"
    )


def _journal_entry(context: Context, proposal: Proposal, preview: Preview) -> Write:
    files = needed_files(proposal)
    written = [files[edit.path] for edit in preview.edits]
    return replace(
        proposal.as_write(context.now(), tuple(WrittenFile(file.project.key, file.place) for file in written)),
        head=_head_without_session(proposal),
        sessions=tuple(replace(closed, handoff=Handoff(), disputes=(), confirmed=()) for closed in proposal.sessions),
        applied=tuple(_without_context(change) for change in proposal.selected),
        declined=tuple(_without_context(change) for change in _declined(context, proposal)),
    )


def _head_without_session(proposal: Proposal) -> str:
    """Find the commit by which `check` dates the lines of a write that closes no session."""
    if len(proposal.projects) != 1 or any(closed.heads for closed in proposal.sessions):
        return ""
    folder = proposal.projects[0].checkout
    return ask.commit(folder) if folder else ""


def _declined(context: Context, proposal: Proposal) -> list[Change]:
    """List what the user left out. A change that no longer fits was not theirs to take, and may come again."""
    left_out = [change for change in proposal.changes if not change.selected and _SETTLED not in change.warnings]
    edits = [replace(change, selected=True) for change in left_out if change.target and change.origin == "event"]
    if not edits:
        return left_out
    conflicts = Review(context).preview(replace(proposal, changes=tuple(edits))).conflicts
    return [change for change in left_out if change.n not in conflicts]


def _settle(context: Context, proposal: Proposal, entry: Write) -> None:
    """Store what a write means for its projects, notes and sessions."""
    for project in proposal.projects:
        if any(file.project == project.key for file in entry.files):
            remember_named_file(context.projects, project)
    settle_notes(context.store, proposal, is_undone=False)
    context.store.proposals.save(_without_turns(proposal))
    track_sessions(context.store, entry, is_open=False)


def _after_writing(context: Context, proposal: Proposal) -> list[str]:
    """Write the sessions' records. Memory is written by now, so a failure is only a warning."""
    for change in proposal.selected:
        if change.op == "delete":
            with contextlib.suppress(OSError):
                os.rmdir(proposal.path_of(change))  # a task list is a folder
    try:
        log.record_close(context.store, proposal)
        for closed in proposal.sessions:
            inbox.leave(str(context.cwd or ""), closed.source.id)
    except (SessionCloseError, OSError) as error:
        return [f"Memory was written, but the session record was not. {error}"]
    return []


def _without_turns(proposal: Proposal) -> Proposal:
    """Drop the turns around each quote. They served the review, and keeping conversations is the user's setting."""
    dropped = []
    for one in proposal.dropped:
        rescue = _without_context(one.rescue) if one.rescue else None
        dropped.append(replace(one, rescue=rescue))
    changes = tuple(_without_context(change) for change in proposal.changes)
    return replace(proposal, changes=changes, dropped=tuple(dropped))


def _without_context(change: Change) -> Change:
    guard = change.guard and replace(change.guard, examples=())
    return replace(change, evidence=replace(change.evidence, context=()), guard=guard)


def _conflict_error(proposal: Proposal, preview: Preview) -> ConflictError:
    clashing = [change for change in proposal.changes if change.n in preview.conflicts]
    lines = [f"Nothing was written, because of a conflict in {proposal.path_of(clashing[0])}:"]
    for change in clashing:
        text = shorten(change.before or change.after or "", 60)
        lines.append(f"  {change.n}. {text}: {preview.conflicts[change.n]}")
    numbers = ",".join(str(change.n) for change in clashing)
    hint = f"Write the rest with `session-close apply {proposal.id} --skip {numbers}`, or close the session again."
    return ConflictError("\n".join(lines), hint)
