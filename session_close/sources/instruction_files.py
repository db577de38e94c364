"""Finding the instruction files that agents load by themselves, such as AGENTS.md."""

import os
from pathlib import Path

from session_close.model.project import Project

_IN_REPOSITORY = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude/CLAUDE.md")
_MOST_RULE_FILES = 200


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


def _rule_files(folder: Path) -> list[Path]:
    try:
        return sorted((folder / "rules").rglob("*.md"))[:_MOST_RULE_FILES]
    except OSError:
        return []
