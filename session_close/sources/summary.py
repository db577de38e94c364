"""A project at a glance: its pitch, its stack by file counts, and where work happened last."""

import html
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.git.run import git_output
from session_close.redact import redact
from session_close.text import one_line, shorten

_LANGUAGES = """Python:py,pyi TypeScript:ts,tsx,mts JavaScript:js,jsx,mjs,cjs Go:go Rust:rs Java:java Kotlin:kt,kts
C:c,h C++:cc,cpp,cxx,hpp C#:cs Ruby:rb PHP:php Swift:swift Scala:scala Elixir:ex,exs Erlang:erl Haskell:hs OCaml:ml
Lua:lua Dart:dart Zig:zig R:r Julia:jl Clojure:clj Shell:sh,bash PowerShell:ps1 SQL:sql HTML:html CSS:css,scss Vue:vue
Svelte:svelte Terraform:tf Jupyter:ipynb"""
_BY_SUFFIX = {
    f".{s}": name for name, suffixes in (e.split(":") for e in _LANGUAGES.split()) for s in suffixes.split(",")
}
_NOT_OURS = frozenset(["node_modules", "vendor", "venv", "dist", "build", "target", "__pycache__"])
_CONTAINERS = ("src", "packages", "apps", "crates", "internal", "cmd", "lib", "pkg", "services")
_MOST_FILES = 20_000


def pitch(root: Path) -> str:
    readmes = sorted(
        (n for n in fs.names_in(root) if n.lower().split(".")[0] == "readme"), key=lambda n: (n.count("."), n)
    )
    found = next((text for name in readmes if (text := _first_paragraph(_read(root / name)))), "") or _described(root)
    return shorten(redact(found), 300)


def stack(root: Path) -> list[tuple[str, int]]:
    paths = git_output(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    own = (path for path in (paths if any(paths) else _walk(root)) if _NOT_OURS.isdisjoint(path.split("/")))
    languages = (_BY_SUFFIX.get(os.path.splitext(path)[1].lower()) for path in own)
    return Counter(filter(None, languages)).most_common(5)


def areas(root: Path) -> list[str]:
    """The five folders changed last or, in a flat project, files."""
    paths = git_output(root, "log", "-100", "--name-only", "--format=", "-z").replace("\n", "\0").split("\0")
    if not any(paths):
        paths = sorted(_walk(root), key=lambda path: os.lstat(root / path).st_mtime, reverse=True)
    parts = [PurePosixPath(path).parts for path in paths if path]
    folders = ["/".join(p[: 2 if len(p) > 2 and p[0] in _CONTAINERS else 1]) for p in parts if len(p) > 1]
    recent = dict.fromkeys(folders or (p[0] for p in parts))
    return [one_line(area) for area in islice((area for area in recent if (root / area).exists()), 5)]


def _walk(root: Path) -> Iterator[str]:
    seen = 0
    for folder, children, names in os.walk(root):
        children[:] = [child for child in children if child[0] != "." and child not in _NOT_OURS]
        yield from ((Path(folder) / name).relative_to(root).as_posix() for name in names if name[0] != ".")
        if (seen := seen + len(names) + 1) > _MOST_FILES:
            return


def _read(path: Path) -> str:
    try:
        return fs.decode(fs.read_bytes(path, fs.MB) or b"", path).replace("\r\n", "\n").replace("\r", "\n")
    except SessionCloseError:
        return ""


def _first_paragraph(readme: str) -> str:
    text = re.sub(r"(?s)\A---\n.*?\n---\n|<!--.*?-->|```.*?```|<h\d.*?</h\d>", "\n\n", redact(readme)[:20_000])
    text = re.sub(r"(?m)^(?:#.*|.+\n[=-]{3,}\s*$|\[[^\]]+\]: .*|\.\. .*|\s+:\w+:.*|> ?\[!\w+\])", "\n", text)
    text = re.sub(r"\[?!\[[^\]]*\](?:\([^)]*\)|\[[^\]]*\])(?:\](?:\([^)]*\)|\[[^\]]*\]))?", "", text)
    for paragraph in re.split(r"\n\s*\n", text):
        unlinked = re.sub(r"(?s)<a\b.*?</a>|\[[^\]]*\]\([^)]*\)|<[^>]*>", "", paragraph)
        # A row of links, a list or a table is no pitch.
        if sum(map(str.isalpha, unlinked)) >= 8 and not re.match(r"\s*(?:[-*+] |\||\d+\. )", paragraph):
            plain = re.sub(r"\[([^\]]*)\](?:\([^)]*\)|\[[^\]]*\])", r"\1", re.sub(r"<[^>]*>", "", paragraph))
            return html.unescape(re.sub(r"(?m)^> ?|\*+", "", plain))
    return ""


def _described(root: Path) -> str:
    for name in ("package.json", "composer.json", "pyproject.toml", "Cargo.toml"):
        if found := re.search(
            r"(?m)(?:^|\")description\"?\s*[:=]\s*(\"(?:[^\"\\\n]|\\.)+\"|'[^'\n]+')", _read(root / name)
        ):
            try:
                return str(json.loads(found[1]))
            except ValueError:
                return found[1][1:-1]
    return ""
