"""What the resume needs to know, cached, because a hook cannot afford to parse markdown or walk a repository."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.model.project import Project
from session_close.store import files
from session_close.store.root import Store
from session_close.text import DAY

SUMMARY_DAYS = 7
# The resume asks the history only about the last few closes, and a hook has no time to read more.
_RECENT_WRITES = 30


class Summary(NamedTuple):
    pitch: str
    stack: dict[str, int]  # files by language
    areas: list[str]
    made: float


class CachedMemory(NamedTuple):
    facts: dict[str, list[str]]  # by role; what is done is left out
    status_at: float = 0.0
    closed_head: str = ""  # the commit and branch of the last close
    closed_branch: str = ""
    decided: Sequence[str] = ()  # the latest decisions that closes wrote, whether or not they still stand
    closed_at: float = 0.0  # when the last closed session ended


def summary(store: Store, project: Project, now: float, *, force: bool = False) -> Summary:
    def make() -> dict[str, Any]:
        from session_close.sources import summary as source

        root = Path(project.checkout or project.root)
        return Summary(source.pitch(root), dict(source.stack(root)), source.areas(root), now)._asdict()

    def fresh(stored: dict[str, Any]) -> bool:
        return not force and 0 <= now - stored["made"] < SUMMARY_DAYS * DAY

    if not project.root:
        return Summary("", {}, [], now)
    return Summary(**_cached(store.cache / f"{project.key}.summary.json", Summary._fields, fresh, make))


def memory(context: Context, project: Project) -> CachedMemory:
    store = context.store

    def stamps(paths: list[str]) -> dict[str, str]:
        sources = (*paths, str(store.home / "journal"), str(store.home / "config.toml"))
        return {path: fs.stamp(path) for path in sources} | {"headings": repr(project.settings.headings)}

    def make() -> dict[str, Any]:
        from session_close.flows import memory_files

        stamps_before_reading = stamps(list(project.own_files))
        writes = store.journal.latest(project.key, _RECENT_WRITES)
        memory = memory_files.read_memory(context, project, writes)
        facts: dict[str, list[str]] = {}
        status_at = 0.0
        for document in memory.own_documents:
            for item in document.items:
                if not item.done or item.section.role != "backlog":
                    facts.setdefault(item.section.role, []).append(item.text)
                if item.section.role == "status":
                    status_at = max(status_at, memory.time_of(item))
        head = branch = ""
        closed_at = 0.0
        for closed in memory.history.sessions:
            if project.key in closed.heads:
                head = closed.heads[project.key]
                branch = closed.source.branch if closed.checked_out else ""
                closed_at = closed.source.at
        decided = [change.after for _, change in memory.history.applied if change.after and change.type == "DECISION"]
        made = CachedMemory(facts, status_at, head, branch, decided[-100:], closed_at)
        return made._asdict() | {"stamps": stamps_before_reading}

    def fresh(stored: dict[str, Any]) -> bool:
        return bool(stored["stamps"] == stamps(list(project.own_files)))

    if not fs.stamp(project.memory_file) and not context.projects.known_as(project.key):
        return CachedMemory({})
    stored = _cached(store.cache / f"{project.key}.memory.json", (*CachedMemory._fields, "stamps"), fresh, make)
    return CachedMemory(*(stored[field] for field in CachedMemory._fields))


def _cached(
    path: Path, fields: tuple[str, ...], fresh: Callable[[dict[str, Any]], bool], make: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """A cache that cannot be read or written is only slower."""
    with contextlib.suppress(SessionCloseError, TypeError):
        stored = files.load(path)
        if stored and tuple(stored) == fields and fresh(stored):
            return stored
    made = make()
    with contextlib.suppress(SessionCloseError):
        files.save(path, made, durable=False)
    return made
