"""Where our state lives, and the settings in its config.toml."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError

SECTIONS = ("status", "backlog", "features", "stack", "decisions", "gotchas")
# Set for a model process that we start, so that our hooks inside it do nothing.
CHILD_MARKER = "SESSION_CLOSE_CHILD"


class ProjectSettings(NamedTuple):
    """What a repository's own file sets. An empty value leaves the user's setting as it is."""

    headings: tuple[tuple[str, str], ...] = ()  # a role and a name for it
    language: str = ""
    memory_lines: int = 0
    memory_bytes: int = 0
    resume_tokens: int = 0
    problems: tuple[str, ...] = ()  # what was ignored, and why


class Config(NamedTuple):
    extractor: str = "auto"  # checked against the table of extractors when a store is opened
    model: str = ""
    base_url: str = ""
    openai_base_url: str = ""
    openai_context_tokens: int = 16_384
    records_dir: str = ""
    keep_conversations_days: int = 90
    semantic_model: str = ""
    resume_tokens: int = 2000
    memory_lines: int = 80
    memory_bytes: int = 8192
    decay_after_days: int = 90
    decay_period_days: int = 30
    decay_factor: float = 0.9
    merge_similarity: float = 0.8
    prune_done_days: int = 30
    stale_status_days: int = 30
    headings: Mapping[str, list[str]] = MappingProxyType({})
    memory_files: Mapping[str, str] = MappingProxyType({})
    language: str = ""
    disabled_projects: Sequence[str] = ()

    def with_settings(self, project: ProjectSettings) -> "Config":
        """Put a project's own settings before the user's."""
        headings = {role: list(names) for role, names in self.headings.items()}
        for role, name in reversed(project.headings):
            headings.setdefault(role, []).insert(0, name)
        return self._replace(
            headings=headings,
            language=project.language or self.language,
            memory_lines=project.memory_lines or self.memory_lines,
            memory_bytes=project.memory_bytes or self.memory_bytes,
            resume_tokens=project.resume_tokens or self.resume_tokens,
        )

    def within_budget(self, lines: int, size: int) -> bool:
        return lines <= self.memory_lines and size <= self.memory_bytes


def default_home() -> Path:
    if chosen := os.environ.get("SESSION_CLOSE_HOME"):
        return Path(chosen).expanduser().absolute()
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    elif sys.platform == "darwin":
        base = Path.home() / "Library" / "Application Support"
    else:
        chosen = os.environ.get("XDG_DATA_HOME", "")
        base = chosen if os.path.isabs(chosen) else Path.home() / ".local" / "share"
    return Path(base) / "session-close"


def agent_home(variable: str, default: str) -> Path:
    chosen = os.environ.get(variable)
    return Path(os.path.expanduser(chosen)).absolute() if chosen else Path.home() / default


def inbox() -> Path:
    """Where the skill hands over events. SKILL.md names this path in its permissions, so it cannot be moved."""
    return Path.home() / ".cache" / "session-close" / "inbox"


def load(home: Path) -> Config:
    path = home / "config.toml"
    data = fs.read_bytes(path, fs.MB)
    if data is None:
        return Config()
    import tomllib

    try:
        table = tomllib.loads(fs.decode(data, path).replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise SessionCloseError(
            f"{path} is not valid TOML: {error}.", "Put text in quotes, and a Windows path in single quotes."
        ) from None
    settings = {}
    for key, value in _known(table, Config._fields, path).items():
        if key == "extractor" and isinstance(value, str):
            value = value.strip().lower()
        if key == "headings" and isinstance(value, dict):
            value = {role: [v] if isinstance(v, str) else v for role, v in _known(value, SECTIONS, path).items()}
        if expected := _expected(key, value):
            raise SessionCloseError(f"{path}: {key} = {value!r} is not allowed.", f"It must be {expected}.")
        settings[key] = value
    return Config(**settings)


def _known(table: dict[str, Any], keys: Sequence[str], path: Path) -> dict[str, Any]:
    """The table under our own spelling of its keys."""
    known = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in keys:
            import difflib

            guess = "".join(f"Did you mean {near}? " for near in difflib.get_close_matches(key, keys, 1))
            raise SessionCloseError(f"{path}: unknown key {written!r}.", f"{guess}The keys are: {', '.join(keys)}.")
        if key in known:
            raise SessionCloseError(f"{path}: {key} is set twice, in different spellings.", "Keep one.")
        known[key] = value
    return known


def _expected(key: str, value: Any) -> str:
    """What the value should have been; empty if it is fine."""
    default = Config._field_defaults[key]
    texts = value.values() if isinstance(value, dict) else [value]
    # In double quotes, the \n of a Windows path is a line break.
    if any(isinstance(text, str) and min(text, default=" ") < " " for text in texts):
        sound, wanted = False, "free of control characters; put a Windows path in single quotes"
    elif any(isinstance(text, str) and os.path.expanduser(text).startswith("~") for text in texts):
        sound, wanted = False, "a path in a home folder that exists, such as ~/notes"
    elif key == "headings":
        sound = isinstance(value, dict) and all(isinstance(names, list) and _texts(names) for names in value.values())
        wanted = 'a table of lists, such as status = ["Stand"]'
    elif key == "disabled_projects":
        sound = isinstance(value, list) and _texts(value) and all(text.isprintable() for text in value)
        wanted = 'a list of names and folders, such as ["shop", "~/clients"]'
    elif key == "memory_files":
        sound, wanted = isinstance(value, dict) and _texts(value.values()), 'a table, such as shop = "AGENTS.md"'
    elif isinstance(default, float):
        sound, wanted = type(value) in (int, float) and 0 < value <= 1, "a number above 0 and at most 1"
    elif isinstance(default, int):
        least = 0 if key in ("keep_conversations_days", "decay_after_days", "prune_done_days") else 1
        sound, wanted = type(value) is int and least <= value <= 10**9, f"a whole number from {least} to a billion"
    else:
        sound, wanted = isinstance(value, str), "text in quotes"
    return "" if sound else wanted


def _texts(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) and value.strip() for value in values)
