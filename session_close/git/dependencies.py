"""The dependencies that a patch adds, removes or moves to another version."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from session_close.model.project import Dependency

_REQUIREMENT = r"(?P<name>[A-Za-z][\w.-]*)(?:\[[^\]]*\])?\s*(?P<version>[=<>~!]=?[^;\"'#]*)?"
_TOML = r"(?P<name>[\w.-]+)\s*=\s*(?:\{.*version\s*=\s*)?\"(?P<version>[~^=<>]*\d[^\"]*)\".*"
_JSON = r"\"(?P<name>[@\w./-]+)\":\s*\"(?P<version>[~^=<>v]*\d[^\"]*)\",?"
_LINES = {
    "package.json": [_JSON],
    "composer.json": [_JSON],
    "Cargo.toml": [_TOML],
    "pyproject.toml": [_TOML],
    "go.mod": [r"(?:require\s+)?(?P<name>go|[\w.-]+\.[\w./-]+)\s+(?P<version>v?\d\S*)"],
    "Gemfile": [r"gem\s+[\"'](?P<name>[\w-]+)[\"'](?:,\s*[\"'](?P<version>[^\"']+)[\"'])?.*"],
    "requirements.txt": [_REQUIREMENT + r"\s*(?:[;#].*)?"],
}
_NOT_DEPENDENCIES = (
    "version",
    "edition",
    "rust-version",
    "resolver",
    "requires-python",
    "python_version",
    "minversion",
)


def _kind(path: str) -> str:
    name = PurePosixPath(path).name
    return "requirements.txt" if name.startswith("requirements") and name.endswith(".txt") else name


def is_manifest(path: str) -> bool:
    return _kind(path) in _LINES


def changes(patch: str) -> list[Dependency]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = PatchSet(patch + "\n")
    except UnidiffParseError:
        return []
    found = []
    for file in files:
        lines = [line for hunk in file for line in hunk]
        before = dict(_declared(file.path, [line.value for line in lines if not line.is_added]))
        after = dict(_declared(file.path, [line.value for line in lines if not line.is_removed]))
        names = (name for name in before | after if before.get(name) != after.get(name))
        found += [Dependency(file.path, name, before.get(name, ""), after.get(name, "")) for name in names]
    return found


def _declared(path: str, lines: list[str]) -> Iterator[tuple[str, str]]:
    in_array = False  # pyproject.toml's dependencies = [...]
    for line in (line.strip()[:500] for line in lines):
        found = [match for pattern in _LINES.get(_kind(path), []) if (match := re.fullmatch(pattern, line))]
        if _kind(path) == "pyproject.toml":
            in_array |= bool(re.match(r"dependencies\s*=\s*\[", line))
            quoted = [match for text in re.findall(r"\"([^\"]+)\"", line) if (match := re.match(_REQUIREMENT, text))]
            found += [match for match in quoted if in_array or match["version"]]
            in_array &= not line.endswith("]")
        for match in found:
            if match["name"] not in _NOT_DEPENDENCIES:
                yield match["name"], (match["version"] or "any version").strip().removeprefix("==")
