"""A project's own settings, in `.session-close.toml`, and whether it is switched off.

The file comes with a clone, so its author is not trusted. It can set only a few keys, and none of those
names a program, a model, an address or a path outside the repository.
"""

import os
import re
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.config import SECTIONS, SETTINGS_FILE, Config, ProjectSettings, parse_toml, what_it_must_be
from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line, shorten
from session_close.git import ask, checkout
from session_close.git.checkout import Checkout, is_inside, may_be_cloned
from session_close.model.project import Project
from session_close.projects.identity import folded, name_of

_KEYS = ("shared_file", "headings", "language", "memory_lines", "memory_bytes", "resume_tokens")
_LONGEST_HEADING = 60
# A model reads the language's name, so there is no room for a sentence.
_LANGUAGE = r"[^\W\d_]{1,20}(?:[ _-]\(?\w{1,20}\)?){0,2}"
# No part is "." or "..", and no character means anything to .gitattributes, TOML or Windows.
_PATH_PART = r"\.?\w(?:[\w .+-]{0,100}[\w+-])?"
_SHARED_FILE = rf"(?:{_PATH_PART}/){{0,10}}{_PATH_PART}\.md"


class Switch(Struct, frozen=True):
    why_off: str = ""
    tells: Literal["all", "rules", "nothing"] = "all"


def read(top: Path) -> ProjectSettings:
    """Read a checkout's settings. What is wrong with one is noted, and the others still hold."""
    settings = _settings(top, *_table(top))
    has_a_say = bool(settings.headings or settings.resume_tokens)
    return replace(settings, is_cloned=has_a_say and may_be_cloned(top / SETTINGS_FILE))


def committed(top: str, ref: str) -> ProjectSettings:
    """Read the settings that a branch has."""
    data = ask.committed_files(top, ref, SETTINGS_FILE).get(SETTINGS_FILE, b"")
    return _settings(Path(top), *parse_toml(data, Path(top, SETTINGS_FILE)))


def _settings(top: Path, table: dict[str, Any], problem: SessionCloseError | None) -> ProjectSettings:
    values = {}
    problems = [str(problem)] if problem else []
    for key, value in table.items():
        if key == "enabled":
            continue
        try:
            values[key] = _checked(key, value, top)
        except ValueError as error:
            problems.append(f"{top / SETTINGS_FILE}: {shorten(key, 40)} is ignored, because {error}.")
    return ProjectSettings(**values, problems=tuple(problems))


def switch(config: Config, name: str, folder: Path, repository: Checkout | None) -> Switch:
    """Say what switches off the project that holds `folder`, a real path. Only the user's own word ends their rules."""
    places = [folder, *folder.parents]
    if repository and repository.root not in places:
        places += [repository.root, *repository.root.parents]

    names = {folded(name), *(folded(str(place)) for place in places)}
    for entry in config.disabled_projects:
        path = os.path.expanduser(entry)
        if folded(os.path.realpath(path) if os.path.isabs(path) else entry) in names:
            return Switch(f"disabled_projects in config.toml lists {entry!r}.", "nothing")

    found = Switch(str(config.problem or ""))
    for place in places:
        table, problem = _table(place)
        enabled = table.get("enabled", True)
        if enabled is not True:
            why_off = str(problem or f"{place / SETTINGS_FILE} sets enabled = {shorten(repr(enabled), 40).lower()}.")
            if not may_be_cloned(place / SETTINGS_FILE):
                return Switch(why_off, "nothing")
            found = Switch(why_off, "rules")
        elif problem and not found.why_off:
            found = Switch(str(problem))  # nothing is kept, since the file may have been meant to say so
    return found


def why_off(config: Config, name: str, folder: Path, repository: Checkout | None) -> str:
    return switch(config, name, folder, repository).why_off


def require_on(project: Project) -> None:
    if project.why_off:
        raise SessionCloseError(off_notice(project), "Change that to keep a memory of it.")


def off_notice(project: Project) -> str:
    return f"{project.name} is switched off: {project.why_off}"


def switch_at(config: Config, folder: Path) -> Switch:
    """Say what switches a folder's project off, as far as that can be told without the store."""
    folder = Path(os.path.realpath(folder))
    repository = checkout.find(folder)
    name = name_of(repository.root if repository else folder)
    return switch(config, name, folder, repository)


def _table(folder: Path) -> tuple[dict[str, Any], SessionCloseError | None]:
    path = folder / SETTINGS_FILE
    if not os.path.isfile(path):
        return {}, None
    if not is_inside(path, folder):
        return {}, SessionCloseError(f"{path} is a link to a file elsewhere.", "Replace it with a plain file.")
    try:
        data = fs.read_bytes(path, fs.MB) or b""
    except SessionCloseError as error:
        return {}, error
    written, problem = parse_toml(data, path)
    table = {key.lower().replace("-", "_"): value for key, value in written.items()}
    # A line such as `enabled = no` is not TOML, but is plain enough.
    if problem and "enabled" not in table and re.search(rb"(?im)^[ \t]*enabled\b", data):
        table["enabled"] = False
    return table, problem


def _checked(key: str, value: object, top: Path) -> Any:
    """Return the value to use, or raise a ValueError that says what is wrong with it."""
    if key not in _KEYS:
        raise ValueError(f"a repository can only set enabled, {', '.join(_KEYS)}")
    if key == "shared_file":
        return checked_shared_file(value, top)
    if key == "headings":
        return _headings(value)
    if key == "language" and not (isinstance(value, str) and re.fullmatch(_LANGUAGE, value)):
        raise ValueError('it must be the name of a language, such as "German"')
    expected = what_it_must_be(key, value)
    if expected:
        raise ValueError(f"it must be {expected}")
    return value


def checked_shared_file(value: object, top: Path) -> str:
    """Return the name of a checkout's shared file, or raise a ValueError that says what is wrong with it."""
    if not isinstance(value, str) or not re.fullmatch(_SHARED_FILE, value.removeprefix("./")):
        raise ValueError('it must be a markdown file in the repository, such as "docs/project-memory.md"')
    path = top / value
    if not is_inside(path, top):
        raise ValueError("it leads out of the repository's files")
    # Through a link, any other file of the checkout, such as .env, could pass for the team's memory.
    if os.path.islink(path) or os.path.isdir(path):
        raise ValueError("it is a link or a folder, and must be a plain file")
    return value.removeprefix("./")


def _headings(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        raise ValueError('it must be a table of lists, such as status = ["Stand"]')
    pairs = []
    for role, names in value.items():
        if role.lower() not in SECTIONS:
            raise ValueError(f"its keys must be among {', '.join(SECTIONS)}")
        for name in names if isinstance(names, list) else [names]:
            if not isinstance(name, str) or name != one_line(name) or not 0 < len(name) <= _LONGEST_HEADING:
                raise ValueError(f"each heading must be one line of at most {_LONGEST_HEADING} characters")
            pairs.append((role.lower(), name))
    return tuple(pairs)
