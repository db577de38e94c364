"""Where our state lives, and the settings in its config.toml."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import store_folder

SECTIONS = ("rules", "status", "backlog", "features", "stack", "decisions", "gotchas")
EXTRACTORS = ("auto", "api", "codex", "gemini", "claude", "openai", "rules")
SETTINGS_FILE = ".session-close.toml"  # a repository's own settings
_MAY_BE_ZERO = ("keep_conversations_days", "decay_after_days", "prune_done_days")
_LARGEST_NUMBER = 10**9
_MOST_BAD_LINES = 20


class ProjectSettings(Struct, frozen=True):
    """What a repository's own file sets. An empty value leaves the user's setting as it is."""

    headings: tuple[tuple[str, str], ...] = ()  # a role and a name for it
    language: str = ""
    memory_lines: int = 0
    memory_bytes: int = 0
    resume_tokens: int = 0
    shared_file: str = ""  # from the top of the checkout, with forward slashes
    problems: tuple[str, ...] = ()  # what was ignored, and why
    is_cloned: bool = False  # git tracks the file, so it has no say in how the user's own files are read


class Config(Struct, frozen=True):
    """The settings and their defaults. docs/configuration.md explains each."""

    extractor: str = "auto"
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
    notes: bool | None = None  # by default they are asked for where a host shows that a person is there
    disabled_projects: Sequence[str] = ()
    problem: SessionCloseError | None = None  # no setting: the first thing that is wrong with the file

    def with_settings(self, project: ProjectSettings) -> "Config":
        """Put a project's own settings before the user's. For headings, see `Project.headings_for`."""
        least_tokens = self.resume_tokens if project.is_cloned else 0
        return replace(
            self,
            language=project.language or self.language,
            memory_lines=project.memory_lines or self.memory_lines,
            memory_bytes=project.memory_bytes or self.memory_bytes,
            resume_tokens=max(project.resume_tokens or self.resume_tokens, least_tokens),
        )

    def within_budget(self, lines: int, size: int) -> bool:
        return lines <= self.memory_lines and size <= self.memory_bytes


def default_home() -> Path:
    """Find the store's folder: SESSION_CLOSE_HOME, or else in the system's usual place for data."""
    return Path(store_folder())


def agent_home(variable: str, default: str) -> Path:
    """Find an agent's own folder: where `variable` says, or else `default` in the user's home."""
    chosen = os.environ.get(variable)
    if not chosen:
        return Path.home() / default
    return Path(os.path.expanduser(chosen)).absolute()


def inbox() -> Path:
    """Return the folder where the skill hands over events. SKILL.md names it in its permissions, so it is fixed."""
    return Path.home() / ".cache" / "session-close" / "inbox"


def load(home: Path) -> Config:
    """Read a store's settings. Those that are sound hold even if the file has a `problem`."""
    path = home / "config.toml"
    try:
        table, problem = parse_toml(fs.read_bytes(path, fs.MB) or b"", path)
    except SessionCloseError as error:
        return Config(problem=error)
    keys = [key for key in Config.__struct_fields__ if key != "problem"]
    settings: dict[str, Any] = {}
    for written, value in table.items():
        try:
            key = _known_key(written, keys, settings, path)
            settings[key] = _checked(key, value, path)
        except SessionCloseError as error:
            problem = problem or error
    return Config(**settings, problem=problem)


def parse_toml(data: bytes, path: Path) -> tuple[dict[str, Any], SessionCloseError | None]:
    """Read a settings file, and say what is wrong with it. A bad line is passed over, so that it ends no rules."""
    try:
        lines = re.split(r"\r\n?|\n", fs.decode(data, path))
    except SessionCloseError as error:
        return {}, error
    problem = None
    for _ in range(_MOST_BAD_LINES if any(lines) else 0):
        import tomllib

        try:
            return tomllib.loads("\n".join(lines) + "\n"), problem
        except (ValueError, RecursionError) as error:
            hint = "Put text in quotes, and a Windows path in single quotes."
            problem = problem or SessionCloseError(f"{path} is not valid TOML: {error}.", hint)
            number = re.search(r"at line (\d+)", str(error))
            if not number:
                break
            lines[int(number[1]) - 1] = ""
    return {}, problem


def _checked(key: str, value: Any, path: Path) -> Any:
    if key == "extractor" and isinstance(value, str):
        value = value.strip().lower()
    if key == "headings" and isinstance(value, dict):
        value = _headings(value, path)
    expected = what_it_must_be(key, value)
    if expected:
        raise SessionCloseError(f"{path}: {key} = {value!r} is not allowed.", f"It must be {expected}.")
    return value


def _headings(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """Read the `headings` table, in which a single name stands for a list of one."""
    headings: dict[str, Any] = {}
    for written, names in table.items():
        headings[_known_key(written, SECTIONS, headings, path)] = [names] if isinstance(names, str) else names
    return headings


def _known_key(written: str, keys: Sequence[str], so_far: Mapping[str, Any], path: Path) -> str:
    """Return our own spelling of a key."""
    key = written.lower().replace("-", "_")
    if key not in keys:
        raise SessionCloseError(f"{path}: unknown key {written!r}.", _hint_for_unknown(key, keys))
    if key in so_far:
        raise SessionCloseError(f"{path}: {key} is set twice, in different spellings.", "Keep one.")
    return key


def _hint_for_unknown(key: str, keys: Sequence[str]) -> str:
    import difflib

    hint = f"The keys are: {', '.join(keys)}."
    similar = difflib.get_close_matches(key, keys, 1)
    if similar:
        return f"Did you mean {similar[0]}? {hint}"
    return hint


def what_it_must_be(key: str, value: Any) -> str:
    """Say what a value should have been. The answer is empty if the value is fine."""
    inner_values = value.values() if isinstance(value, dict) else [value]
    texts = [text for text in inner_values if isinstance(text, str)]
    # In double quotes, the \n of a Windows path is a line break.
    if any(character < " " for character in "".join(texts)):
        return "free of control characters; put a Windows path in single quotes"
    if any(os.path.expanduser(text).startswith("~") for text in texts):
        return "a path in a home folder that exists, such as ~/notes"

    default = getattr(Config(), key)
    if key == "extractor":
        is_fine = value in EXTRACTORS
        expected = f"one of {', '.join(EXTRACTORS)}"
    elif key == "notes":
        is_fine = isinstance(value, bool)
        expected = "true or false"
    elif key == "headings":
        is_fine = isinstance(value, dict) and all(map(_is_list_of_texts, value.values()))
        expected = 'a table of lists, such as status = ["Stand"]'
    elif key == "memory_files":
        is_fine = isinstance(value, dict) and _are_texts(value.values())
        expected = 'a table, such as shop = "AGENTS.md"'
    elif key == "disabled_projects":
        is_fine = _is_list_of_texts(value) and "".join(value).isprintable()
        expected = 'a list of names and folders, such as ["shop", "~/clients"]'
    elif isinstance(default, float):
        is_fine = type(value) in (int, float) and 0 < value <= 1
        expected = "a number above 0 and at most 1"
    elif isinstance(default, int):
        least = 0 if key in _MAY_BE_ZERO else 1
        is_fine = type(value) is int and least <= value <= _LARGEST_NUMBER
        expected = f"a whole number from {least} to a billion"
    else:
        is_fine = isinstance(value, str)
        expected = "text in quotes"
    return "" if is_fine else expected


def _is_list_of_texts(value: object) -> bool:
    return isinstance(value, list) and _are_texts(value)


def _are_texts(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) and value.strip() for value in values)
