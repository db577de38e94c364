"""What the resume needs to know, cached, because a hook cannot afford to parse markdown or walk a repository."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.model.known_line import KnownLine
from session_close.model.project import Project
from session_close.stamps import stamp, stamps
from session_close.store import files
from session_close.store.root import Store
from session_close.text import DAY

SUMMARY_DAYS = 7
# The resume asks the history only about the last few closes, and a hook has no time to read more.
_RECENT_WRITES = 30
_RECENT_DECISIONS = 100


class Summary(NamedTuple):
    pitch: str
    stack: dict[str, int]  # files by language
    areas: list[str]
    made: float


class CachedMemory(NamedTuple):
    lines: Sequence[KnownLine]
    status_at: float = 0.0
    closed_head: str = ""  # the commit and branch of the last close
    closed_branch: str = ""
    decided: Sequence[str] = ()  # the latest decisions that closes wrote, whether or not they still stand
    closed_at: float = 0.0  # when the last closed session ended
    host_files: Sequence[tuple[str, str]] = ()  # each of Claude Code's own memory files, and what it says it holds
    warnings: Sequence[str] = ()
    unreadable: Sequence[str] = ()

    @property
    def has_project_lines(self) -> bool:
        return any(line.kind != "personal" for line in self.lines)


def summary(store: Store, project: Project, now: float, *, force: bool = False) -> Summary:
    """Return a project's summary. It is made again after `SUMMARY_DAYS`, or with `force`."""

    def make() -> dict[str, Any]:
        from session_close.sources import summary as source

        root = Path(project.checkout or project.root)
        pitch = source.pitch(root)
        stack = dict(source.stack(root))
        areas = source.areas(root)
        return Summary(pitch, stack, areas, made=now)._asdict()

    def fresh(stored: dict[str, Any]) -> bool:
        if force:
            return False
        age: float = now - stored["made"]
        return 0 <= age < SUMMARY_DAYS * DAY

    if not project.root:
        return Summary("", {}, [], now)
    path = store.cache / f"{project.key}.summary.json"
    stored = _cached(path, Summary._fields, fresh, make)
    return Summary(**stored)


def memory(context: Context, project: Project) -> CachedMemory:
    """Return what a project's memory holds. It is read again when one of its files has changed."""

    def make() -> dict[str, Any]:
        from session_close.flows import known_lines

        # Taken first, so that a change during the reading makes the cache stale.
        read_stamps = stamps(known_lines.watched_paths(context, project))
        fields = _read_memory(context, project)._asdict()
        return fields | {"stamps": read_stamps, "checkout": project.checkout}

    def fresh(stored: dict[str, Any]) -> bool:
        old_stamps: dict[str, str] = stored["stamps"]
        if stored["checkout"] != project.checkout:
            return False
        if any(file not in old_stamps for file in project.main_files):
            return False
        return old_stamps == stamps(list(old_stamps))

    memory_paths = [*project.main_files, project.memory_dir, project.personal_file]
    has_files = any(stamp(path) for path in memory_paths)
    if not has_files and not project.git_config and not context.projects.known_as(project.key):
        return CachedMemory([])
    path = context.store.cache / f"{project.key}.memory.json"
    stored_fields = (*CachedMemory._fields, "stamps", "checkout")
    stored = _cached(path, stored_fields, fresh, make)
    cached = CachedMemory(**files.known_fields(stored, CachedMemory._fields))
    # JSON has no tuples, so each line was stored as a list.
    lines = [KnownLine(*line) for line in cached.lines]
    return cached._replace(lines=lines)


def _read_memory(context: Context, project: Project) -> CachedMemory:
    from session_close.flows import known_lines, memory_files

    recent_writes = context.store.journal.latest(project.key, _RECENT_WRITES)
    memory = memory_files.read_memory(context, project, recent_writes, for_telling=True)
    status_times = []
    for document in memory.own_documents:
        status_times += [memory.time_of(item) for item in document.items_in("status")]
    decided = []
    for _, change in memory.history.applied:
        if change.after and change.type == "DECISION":
            decided.append(change.after)
    host_files = []
    warnings: list[str] = []
    for document in memory.documents:
        warnings += document.conflict_warnings()
        if known_lines.file_kind(memory, document) == "host" and document.field("description"):
            host_files.append((document.path, document.field("description")))
    cached = CachedMemory(
        lines=known_lines.known_lines(context, memory),
        status_at=max(status_times, default=0.0),
        decided=decided[-_RECENT_DECISIONS:],
        host_files=host_files,
        warnings=warnings,
        unreadable=memory.unreadable,
    )

    closes = [closed for closed in memory.history.sessions if project.key in closed.heads]
    if not closes:
        return cached
    last = closes[-1]
    branch = last.source.branch if last.checked_out else ""
    return cached._replace(closed_head=last.heads[project.key], closed_branch=branch, closed_at=last.source.at)


def _cached(
    path: Path, fields: tuple[str, ...], fresh: Callable[[dict[str, Any]], bool], make: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Return what `path` holds if it is fresh, or else make and store it. A cache that fails is only slower."""
    with contextlib.suppress(SessionCloseError, TypeError):
        stored = files.load(path)
        if stored and tuple(stored) == fields and fresh(stored):
            return stored
    made = make()
    with contextlib.suppress(SessionCloseError):
        files.save(path, made, durable=False)
    return made
