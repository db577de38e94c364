"""Finding the instruction files that agents load by themselves, such as AGENTS.md."""

import os
import re
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.git import cloned
from session_close.git.run import PATIENT, run_git
from session_close.model.project import Project
from session_close.store.memory_file import read_document

_IN_REPOSITORY = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude/CLAUDE.md")
_MOST_RULE_FILES = 200
_IMPORT = re.compile(r"(?<![\w@/])@((?:\\ |[\w./@+~\[\]-])+)")
# An imported manifest or source file is no instruction.
_TEXT_SUFFIXES = ("", ".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt")


def instruction_paths(project: Project) -> list[str]:
    """List the project's instruction files, then the user's own. Each is listed once, and none that is memory."""
    candidates = []
    if project.checkout:
        checkout = Path(os.path.realpath(project.checkout))
        own = [checkout / name for name in _IN_REPOSITORY] + _rule_files(checkout / ".claude")
        # A cloned repository must not make us read other files through a link.
        candidates += [path for path in own if Path(os.path.realpath(path)).is_relative_to(checkout)]
    if project.host_dir:
        candidates += [Path(project.host_dir, "CLAUDE.md"), *_rule_files(Path(project.host_dir))]

    seen = {os.path.realpath(file) for file in project.main_files}
    paths = []
    for path in candidates:
        real_path = os.path.realpath(path)
        if real_path not in seen and os.path.isfile(path):
            seen.add(real_path)
            paths.append(str(path))
    return paths


def repository_instruction_paths(project: Project) -> list[str]:
    """List the instruction files in every folder of the checkout, and what they import. It walks the whole tree."""
    checkout = Path(project.checkout)
    patterns = [f":(glob)**/{name}" for name in (*_IN_REPOSITORY, ".claude/rules/**/*.md")]
    options = ("-z", "--cached", "--others", "--exclude-standard")
    nested = run_git(checkout, "ls-files", *options, "--", *patterns, timeout=PATIENT).output.split("\0")
    # Git lists no file that it ignores, as it usually does CLAUDE.local.md.
    waiting = [checkout / name for name in _IN_REPOSITORY] + _rule_files(checkout / ".claude")
    waiting += [checkout / name for name in sorted(nested)]
    by_real_path: dict[str, str] = {}
    for path in waiting:
        real_path = os.path.realpath(path)
        if real_path not in by_real_path and os.path.isfile(path) and cloned.is_inside(path, checkout):
            by_real_path[real_path] = str(path)
            waiting += _imports(path)
    return list(by_real_path.values())


def _imports(path: Path) -> list[Path]:
    """List the text files that a file names with `@path`. As for the agents, one in code or a comment is no import."""
    from markdown_it import MarkdownIt

    try:
        text = "".join(read_document(str(path), {}).lines)
    except SessionCloseError:
        return []
    names = []
    for block in MarkdownIt().parse(text):
        for token in block.children or []:
            if token.type == "text":
                names += [name.replace("\\ ", " ").rstrip(".") for name in _IMPORT.findall(token.content)]
    paths = [Path(os.path.realpath(path.parent / name)) for name in names]
    return [one for one in paths if one.suffix.lower() in _TEXT_SUFFIXES]


def _rule_files(folder: Path) -> list[Path]:
    try:
        return sorted((folder / "rules").rglob("*.md"))[:_MOST_RULE_FILES]
    except OSError:
        return []
