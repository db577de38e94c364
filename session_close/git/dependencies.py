"""The dependencies that a patch adds, removes or moves to another version."""

import re
from pathlib import PurePosixPath

from session_close.model.project import Dependency

_REQUIREMENT = r"(?P<name>[A-Za-z][\w.-]*)(?:\[[^\]]*\])?\s*(?P<version>[=<>~!]=?[^;\"'#]*)?"
_TOML = r"(?P<name>[\w.-]+)\s*=\s*(?:\{.*version\s*=\s*)?\"(?P<version>[~^=<>]*\d[^\"]*)\".*"
_JSON = r"\"(?P<name>[@\w./-]+)\":\s*\"(?P<version>[~^=<>v]*\d[^\"]*)\",?"
# How each kind of manifest declares a dependency on one line.
_DECLARATIONS = {
    "package.json": _JSON,
    "composer.json": _JSON,
    "Cargo.toml": _TOML,
    "pyproject.toml": _TOML,
    "go.mod": r"(?:require\s+)?(?P<name>go|[\w.-]+\.[\w./-]+)\s+(?P<version>v?\d\S*)",
    "Gemfile": r"gem\s+[\"'](?P<name>[\w-]+)[\"'](?:,\s*[\"'](?P<version>[^\"']+)[\"'])?.*",
    "requirements.txt": _REQUIREMENT + r"\s*(?:[;#].*)?",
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
_LONGEST_LINE = 500


def is_manifest(path: str) -> bool:
    return _kind(path) in _DECLARATIONS


def changes(patch: str) -> list[Dependency]:
    """List what a patch of manifests changes."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = PatchSet(patch.rstrip("\n") + "\n")
    except UnidiffParseError:
        return []
    found = []
    for file in files:
        old_lines = []
        new_lines = []
        for hunk in file:
            old_lines += [line.value for line in hunk.source_lines()]
            new_lines += [line.value for line in hunk.target_lines()]
        found += _differences(file.path, old_lines, new_lines)
    return found


def _differences(path: str, old_lines: list[str], new_lines: list[str]) -> list[Dependency]:
    before = _versions(_kind(path), old_lines)
    after = _versions(_kind(path), new_lines)
    found = []
    for name in before | after:
        dependency = Dependency(path, name, before.get(name, ""), after.get(name, ""))
        if dependency.before != dependency.after:
            found.append(dependency)
    return found


def _kind(path: str) -> str:
    name = PurePosixPath(path).name
    if name.startswith("requirements") and name.endswith(".txt"):
        return "requirements.txt"
    return name


def _versions(kind: str, lines: list[str]) -> dict[str, str]:
    """Map each dependency that the lines declare to its version."""
    if kind not in _DECLARATIONS:
        return {}
    lines = [line.strip()[:_LONGEST_LINE] for line in lines]
    declarations = [re.fullmatch(_DECLARATIONS[kind], line) for line in lines]
    if kind == "pyproject.toml":
        declarations += _quoted_requirements(lines)

    versions = {}
    for declaration in declarations:
        if declaration and declaration["name"] not in _NOT_DEPENDENCIES:
            version = declaration["version"] or "any version"
            versions[declaration["name"]] = version.strip().removeprefix("==")
    return versions


def _quoted_requirements(lines: list[str]) -> list[re.Match[str]]:
    """Find the requirements in pyproject.toml's arrays. Outside `dependencies`, only a version shows one."""
    found = []
    in_dependencies = False
    for line in lines:
        if re.match(r"dependencies\s*=\s*\[", line):
            in_dependencies = True
        for quoted in re.findall(r'"([^"]+)"', line):
            requirement = re.match(_REQUIREMENT, quoted)
            if requirement and (in_dependencies or requirement["version"]):
                found.append(requirement)
        if line.endswith("]"):
            in_dependencies = False
    return found
