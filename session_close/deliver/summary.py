"""A project in brief: its pitch, its stack by file counts, and where work happened last."""

import html
import json
import os
import re
from collections import Counter
from pathlib import Path

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, count, one_line, sentences, shorten
from session_close.git import ask
from session_close.git.checkout import is_inside
from session_close.model.project import Project
from session_close.redact import redact
from session_close.store.root import Store

_SUFFIXES = {
    "C#": [".cs"],
    "C++": [".cc", ".cpp", ".cxx", ".hpp"],
    "C": [".c", ".h"],
    "CSS": [".css", ".scss"],
    "Clojure": [".clj"],
    "Dart": [".dart"],
    "Elixir": [".ex", ".exs"],
    "Erlang": [".erl"],
    "Go": [".go"],
    "HTML": [".html"],
    "Haskell": [".hs"],
    "Java": [".java"],
    "JavaScript": [".js", ".jsx", ".mjs", ".cjs"],
    "Julia": [".jl"],
    "Jupyter": [".ipynb"],
    "Kotlin": [".kt", ".kts"],
    "Lua": [".lua"],
    "OCaml": [".ml"],
    "PHP": [".php"],
    "PowerShell": [".ps1"],
    "Python": [".py", ".pyi"],
    "R": [".r"],
    "Ruby": [".rb"],
    "Rust": [".rs"],
    "SQL": [".sql"],
    "Scala": [".scala"],
    "Shell": [".sh", ".bash"],
    "Svelte": [".svelte"],
    "Swift": [".swift"],
    "Terraform": [".tf"],
    "TypeScript": [".ts", ".tsx", ".mts"],
    "Vue": [".vue"],
    "Zig": [".zig"],
}
_NOT_OURS = frozenset(["node_modules", "vendor", "venv", "dist", "build", "target", "__pycache__"])
# Folders whose name says nothing, so an area is one of their children.
_CONTAINERS = ("src", "packages", "apps", "crates", "internal", "cmd", "lib", "pkg", "services")
_MANIFESTS = ("package.json", "composer.json", "pyproject.toml", "Cargo.toml")
_MOST_FILES = 20_000
_MOST_LANGUAGES = 5
_MOST_AREAS = 5
_LONGEST_README = 20_000
_LONGEST_PITCH = 300
_FEWEST_LETTERS = 8

_TARGET = r"(?:\([^)]*\)|\[[^\]]*\])"  # of a link or an image, inline or by reference
_TAG = r"<[^>]*>"
_BLOCKS_WITHOUT_PROSE = (
    r"\A---\n.*?\n---\n",  # front matter
    r"<!--.*?-->",
    r"```.*?```",
    r"<h\d.*?</h\d>",
)
_LINES_WITHOUT_PROSE = (
    r"^#.*",
    r"^.+\n[=-]{3,}\s*$",  # an underlined heading
    r"^\[[^\]]+\]: .*",  # a link definition
    r"^\.\. .*",  # a reStructuredText directive
    r"^\s+:\w+:.*",  # one of its options
    r"^> ?\[!\w+\]",  # the label of an alert
)
_BADGE = rf"\[?!\[[^\]]*\]{_TARGET}(?:\]{_TARGET})?"
_LINK_OR_TAG = rf"(?s)<a\b.*?</a>|\[[^\]]*\]\([^)]*\)|{_TAG}"
_LIST_OR_TABLE = r"\s*(?:[-*+] |\||\d+\. )"
_DESCRIPTION = r"(?m)(?:^|\")description\"?\s*[:=]\s*(\"(?:[^\"\\\n]|\\.)+\"|'[^'\n]+')"

_DAYS_KEPT = 7


class Summary(Struct, frozen=True):
    pitch: str
    stack: dict[str, int]  # files by language
    areas: list[str]
    made: float

    def lines(self) -> list[str]:
        languages = [f"{language} ({count(number, 'file')})" for language, number in self.stack.items()]
        lines = [self.pitch] if self.pitch else []
        if languages:
            lines.append(f"Stack: {', '.join(languages)}")
        if self.areas:
            lines.append(f"Recent areas: {', '.join(self.areas)}")
        return lines


def of(store: Store, project: Project, now: float, *, force: bool = False) -> Summary:
    """Return a project's summary. It is made again after a week, or with `force`."""
    if not project.root:
        return Summary("", {}, [], now)
    stored = store.cached(f"summary {project.key}", Summary)
    if stored and not force and 0 <= now - stored.made < _DAYS_KEPT * DAY:
        return stored
    root = Path(project.checkout or project.root)
    made = Summary(pitch(root), dict(stack(root)), areas(root), now)
    store.keep_cached(f"summary {project.key}", made)
    return made


def pitch(root: Path) -> str:
    """Return the README's first paragraph of prose or, failing that, a manifest's description."""
    whole = sentences(one_line(redact(_from_readme(root) or _from_manifest(root))))
    # It ends with a sentence, and not with one that only leads up to a list.
    while len(whole) > 1 and (len(" ".join(whole)) > _LONGEST_PITCH or whole[-1].endswith(":")):
        whole.pop()
    return shorten(" ".join(whole), 2 * _LONGEST_PITCH)


def stack(root: Path) -> list[tuple[str, int]]:
    """List the commonest languages, each with its number of files."""
    languages = {}
    for language, suffixes in _SUFFIXES.items():
        languages.update(dict.fromkeys(suffixes, language))

    paths = ask.files(root) or _walk(root)
    counts: Counter[str] = Counter()
    for path in paths:
        suffix = os.path.splitext(path)[1].lower()
        if suffix in languages and _NOT_OURS.isdisjoint(path.split("/")):
            counts[languages[suffix]] += 1
    return counts.most_common(_MOST_LANGUAGES)


def areas(root: Path) -> list[str]:
    """List the folders that changed last or, in a flat project, the files."""
    paths = ask.recently_changed(root)
    if not paths:
        paths = _walk(root)
        paths.sort(key=lambda path: os.lstat(root / path).st_mtime, reverse=True)
    folders = [_area(path) for path in paths if "/" in path]

    found = []
    for area in dict.fromkeys(folders or paths):
        if os.path.exists(root / area):
            found.append(one_line(area))
        if len(found) == _MOST_AREAS:
            break
    return found


def _area(path: str) -> str:
    folders = path.split("/")[:-1]
    depth = 2 if folders[0] in _CONTAINERS else 1
    return "/".join(folders[:depth])


def _walk(root: Path) -> list[str]:
    """List the files of a project without git."""
    paths = []
    seen = 0
    for folder, children, names in os.walk(root):
        children[:] = [child for child in children if not child.startswith(".") and child not in _NOT_OURS]
        inside = Path(folder).relative_to(root)
        for name in names:
            if not name.startswith("."):
                paths.append((inside / name).as_posix())
        seen += len(names) + 1
        if seen > _MOST_FILES:
            break
    return paths


def _from_readme(root: Path) -> str:
    readmes = [name for name in fs.names_in(root) if name.lower().partition(".")[0] == "readme"]
    # README.md comes before a translation such as README.de.md.
    readmes.sort(key=lambda name: (name.count("."), name))
    for name in readmes:
        for paragraph in _paragraphs(_read(root, name)):
            if _is_prose(paragraph):
                return _without_markup(paragraph)
    return ""


def _paragraphs(readme: str) -> list[str]:
    text = redact(readme)[:_LONGEST_README]
    text = re.sub("|".join(_BLOCKS_WITHOUT_PROSE), "\n\n", text, flags=re.DOTALL)
    text = re.sub("|".join(_LINES_WITHOUT_PROSE), "\n", text, flags=re.MULTILINE)
    text = re.sub(_BADGE, "", text)
    return re.split(r"\n\s*\n", text)


def _is_prose(paragraph: str) -> bool:
    """Whether a paragraph is more than a row of links, a list or a table."""
    if re.match(_LIST_OR_TABLE, paragraph):
        return False
    unlinked = re.sub(_LINK_OR_TAG, "", paragraph)
    letters = sum(character.isalpha() for character in unlinked)
    return letters >= _FEWEST_LETTERS


def _without_markup(paragraph: str) -> str:
    text = re.sub(_TAG, "", paragraph)
    text = re.sub(rf"\[([^\]]*)\]{_TARGET}", r"\1", text)
    text = re.sub(r"(?m)^> ?|\*+", "", text)
    return html.unescape(text)


def _from_manifest(root: Path) -> str:
    for name in _MANIFESTS:
        found = re.search(_DESCRIPTION, _read(root, name))
        if found:
            return _unquoted(found[1])
    return ""


def _unquoted(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]


def _read(root: Path, name: str) -> str:
    path = root / name
    # A cloned README can be a link to one of the user's private files.
    if not is_inside(path, root):
        return ""
    try:
        data = fs.read_bytes(path, fs.MB) or b""
        text = fs.decode(data, path)
    except SessionCloseError:
        return ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
