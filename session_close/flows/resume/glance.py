"""What the resume needs to know, cached, because a hook cannot afford to parse markdown or walk a repository."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.project import Project
from session_close.sources.locate import Locator
from session_close.store import files
from session_close.store.root import Store
from session_close.text import DAY

SUMMARY_DAYS = 7


class Summary(NamedTuple):
    pitch: str
    stack: dict[str, int]  # files by language
    areas: list[str]
    made: float


class Glance(NamedTuple):
    facts: dict[str, list[str]]  # by role; what is done is left out
    status_at: float = 0.0
    closed_head: str = ""  # the commit and branch of the last close
    closed_branch: str = ""
    decided: Sequence[str] = ()  # the latest decisions that closes wrote, whether or not they still stand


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


def memory(locator: Locator, project: Project) -> Glance:
    store = locator.store

    def stamps(paths: list[str]) -> dict[str, str]:
        return {path: fs.stamp(path) for path in (*paths, str(store.home / "journal"), str(store.home / "config.toml"))}

    def make() -> dict[str, Any]:
        from session_close.flows import history

        before = stamps([project.memory_file])
        memories = history.memories(locator, project, store.journal.writes())
        facts: dict[str, list[str]] = {}
        for item in (item for memory in memories for item in memory.main.items):
            if not item.done or item.section.role != "backlog":
                facts.setdefault(item.section.role, []).append(item.text)
        dates = [memory.time_of(item) for memory in memories for item in memory.main.items_in("status")]
        closes = [write.source for write in memories[0].history.writes if project.key in write.source.heads]
        last = (closes[-1].heads[project.key], closes[-1].branch * closes[-1].checked_out) if closes else ("", "")
        decided = [
            change.after for _, change in memories[0].history.applied if change.after and change.type == "DECISION"
        ]
        sources = stamps([memory.main.path for memory in memories]) | before
        return Glance(facts, max(dates, default=0.0), *last, decided[-100:])._asdict() | {"stamps": sources}

    def fresh(stored: dict[str, Any]) -> bool:
        return project.memory_file in stored["stamps"] and stored["stamps"] == stamps(list(stored["stamps"]))

    if not fs.stamp(project.memory_file) and project.key not in (known.key for known in locator.known):
        return Glance({})
    stored = _cached(store.cache / f"{project.key}.memory.json", (*Glance._fields, "stamps"), fresh, make)
    return Glance(*(stored[field] for field in Glance._fields))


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
