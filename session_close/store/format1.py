"""Reading the proposals, journal entries and rejections of format 1 as today's.

Format 1 named files by absolute paths, made item ids from those paths, and had one source for a whole proposal.
"""

from pathlib import PurePath
from typing import Any

from msgspec.structs import asdict, replace

from session_close.base.errors import SessionCloseError
from session_close.markdown.document import item_id, read_document
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import MAIN_FILE_DESCRIPTION, Proposal, Write
from session_close.store import files
from session_close.store.proposals import Rejections

Json = dict[str, Any]
_ORIGINS = {"events": "caller", "rules": "rules", "tidy": "tidy"}
_MOST_EQUAL_ITEMS = 100


def upgraded(content: Json, kind: type) -> Json:
    if kind is Proposal:
        return _proposal(content)
    if kind is Write:
        return _write(content)
    if kind is Rejections:
        return _rejections(content)
    return content


def _proposal(old: Json) -> Json:
    changes = list(old.get("changes", ()))
    for dropped in old.get("dropped", ()):
        if dropped.get("rescue"):
            changes.append(dropped["rescue"])
    projects = _projects(old, changes)
    new = _with_sessions(old, projects)
    for change in changes:
        _upgrade_change(change, projects, old.get("source", {}))
    new["projects"] = [asdict(project) for project in projects.values()]
    new["index_lines"] = _index_lines(changes, projects)
    return new


def _write(old: Json) -> Json:
    changes = [*old["applied"], *old.get("declined", ())]
    projects = _projects(old, changes)
    new = _with_sessions(old, projects)
    new["projects"] = {key: project.name for key, project in projects.items()}
    new["files"] = []
    for path in old["files"]:
        owner = _owner(path, projects, changes)
        new["files"].append({"project": owner.key, "place": places.place_of(owner, path)})
    for change in changes:
        _upgrade_change(change, projects, old["source"])
    return new


def _rejections(old: Json) -> Json:
    """Only a rejection's text is ever compared, and its file does not say where its project was."""
    for change in old["changes"]:
        change["file"] = f"{places.NAMED}:{PurePath(change['file']).name}"
        change["target"] = ""
        change["deletes"] = []
    return old


def _projects(old: Json, changes: list[Json]) -> dict[str, Project]:
    projects = {}
    for stored in old["projects"]:
        project = Project(**files.known_fields(stored, Project.__struct_fields__))
        projects[project.key] = project
    for change in changes:
        folder = PurePath(change["file"]).parent
        if change["op"] == "delete" and folder.name in ("plans", "tasks"):
            key = change["project"]
            projects[key] = replace(projects[key], host_dir=str(folder.parent))
    return projects


def _with_sessions(old: Json, projects: dict[str, Project]) -> Json:
    """Copy the content, with its one source as the one session that it closes."""
    new = dict(old)
    new["origin"] = _ORIGINS.get(old["extractor"], "model")
    source = old.get("source", {})
    if not source.get("at"):
        return new
    kept = []
    for path, text in old.get("kept", ()):
        owner = _owner(path, projects, [])
        kept.append({"project": owner.key, "file": places.place_of(owner, path), "text": text})
    session = files.known_fields(source, ("turns", "heads", "checked_out"))
    session.update(source=source, projects=list(projects), kept=kept, handoff=old.get("handoff", {}))
    new["sessions"] = [session]
    return new


def _owner(path: str, projects: dict[str, Project], changes: list[Json]) -> Project:
    """Find the project that a file was changed for."""
    for change in changes:
        if change["file"] == path or path in dict(change.get("deletes", ())):
            return projects[change["project"]]
    for project in projects.values():
        if path == project.memory_file:
            return project
    for project in projects.values():
        if PurePath(path).parent == PurePath(project.memory_dir):
            return project
    return list(projects.values())[0]  # noqa: RUF015  # no project at all is a damaged file


def _upgrade_change(change: Json, projects: dict[str, Project], source: Json) -> None:
    project = projects[change["project"]]
    place = places.place_of(project, change["file"])
    if change.get("target"):
        change["target"] = _new_target(change, place)
    change["deletes"] = [(places.place_of(project, path), digest) for path, digest in change.get("deletes", ())]
    change["file"] = place
    change["source"] = source


def _new_target(change: Json, place: str) -> str:
    """Make the id that the targeted item has now, by finding which of several equal items the old id meant."""
    text = change["before"]
    for occurrence in range(1, _MOST_EQUAL_ITEMS):
        if item_id(change["file"], change["section"], text, occurrence) == change["target"]:
            return item_id(place, change["section"], text, occurrence)
    # The reviewer moved the change to another section, so only the file can tell where its item is.
    return _target_in_file(change, place)


def _target_in_file(change: Json, place: str) -> str:
    try:
        old = read_document(change["file"], {})
        new = read_document(change["file"], {}, place)
    except SessionCloseError:
        return str(change["target"])
    for old_item, new_item in zip(old.items, new.items, strict=False):
        if old_item.id == change["target"]:
            return new_item.id
    return str(change["target"])


def _index_lines(changes: list[Json], projects: dict[str, Project]) -> list[Json]:
    lines = []
    changed_files = [(change["project"], change["file"]) for change in changes]
    for key, place in dict.fromkeys(changed_files):
        project = projects[key]
        if places.path_of(project, place) == project.memory_file:
            title = project.name
            description = MAIN_FILE_DESCRIPTION
        else:
            title = places.name_of(place).removesuffix(".md")
            description = f"notes on {project.name}"
        lines.append({"project": key, "file": place, "title": title, "description": description})
    return lines
