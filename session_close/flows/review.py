"""What a review does with saved proposals: list them, show what one would change, keep choices, and write."""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.git import checkout, cloned, other_branches
from session_close.memory import sections
from session_close.memory.document import SIZE_LIMIT
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Preview, Proposal, SeenFile, Strategy
from session_close.model.write import Receipt, Write
from session_close.reconcile import preview as previewing
from session_close.reconcile.project_file import ProjectFile
from session_close.text import digest


class Review:
    """The backend of the review screen, which the commands that show or apply a proposal use too."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store

    def proposal(self, proposal_id: str) -> Proposal:
        return self._relocated(self._store.proposals.get(proposal_id))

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
            if proposal.position > last_written.get(key, 0):
                waiting.append(self._relocated(proposal))
        return sorted(waiting, key=lambda proposal: proposal.latest_source.at or proposal.created)

    def preview(self, proposal: Proposal) -> Preview:
        """Merge the selected changes into the files as they are now."""
        files = {}
        first_paths: dict[object, str] = {}  # by the file's identity, since links give one file several paths
        aliases = {}
        unusable = {}
        for path, file in previewing.needed_files(proposal).items():
            reason = self._why_unusable(file)
            files[path] = fs.read_bytes(Path(path), SIZE_LIMIT)
            unusable[file.project.key, file.place] = reason or _why_not_on_this_branch(proposal, file, files[path])
            identity = fs.identity(path)
            if identity not in first_paths:
                first_paths[identity] = path
            aliases[path] = first_paths[identity]

        refused = _refusals(proposal, unusable)
        allowed = tuple(change for change in proposal.changes if change.n not in refused)
        without_refused = replace(proposal, changes=allowed)
        made = previewing.preview(files, without_refused, self._context.config, aliases)
        return replace(made, conflicts=made.conflicts | refused)

    def sections(self, proposal: Proposal, n: int) -> list[tuple[str, Strategy]]:
        """List where change `n` can be moved: the usual sections, whether or not the file has them, then its own."""
        from session_close.flows import memory_files  # slow to load, and `apply` does without it

        change = proposal.changes[n - 1]
        project = proposal.project_of(change)
        document = memory_files.document(self._context, project, proposal.path_of(change))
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
        for path in previewing.needed_files(proposal):
            repository = checkout.find(Path(path))
            if repository and (branch := repository.branch()):
                with contextlib.suppress(SessionCloseError):  # the preview says why a file cannot be read
                    seen[path] = SeenFile(branch, digest(fs.read_bytes(Path(path), SIZE_LIMIT) or b""))
        self._store.proposals.save(replace(proposal, seen=seen | proposal.seen))

    def write(self, proposal: Proposal, shown: Preview) -> Receipt:
        """Write exactly `shown`, or raise ConflictError."""
        from session_close.flows import apply

        return apply.write(self._context, proposal, shown)

    def _why_unusable(self, file: ProjectFile) -> str:
        """Say why a file must not be written, or nothing if it may be."""
        project = file.project
        if places.anchor_of(file.place) == places.REPOSITORY and not self._context.projects.is_in_place(project):
            return f"{project.name} is no longer in {project.checkout}; run this in its new folder"
        try:
            cloned.check_links(project, file.path)
        except SessionCloseError as error:
            return error.message
        return ""

    def _relocated(self, proposal: Proposal) -> Proposal:
        """Point a proposal at its projects as they are now, since one may have moved while it waited."""
        projects = tuple(self._relocated_project(project) for project in proposal.projects)
        return replace(proposal, projects=projects)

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
        if other_branches.has_its_own_copy(real_path, seen.branch):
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
    if attempt.origin in ("tidy", "share", "resolve"):
        return (attempt.origin, *project_keys)
    return (attempt.id,)
