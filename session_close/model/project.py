"""A project, what identifies it after a move or a second clone, and what git says about it."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.config import ProjectSettings
from session_close.base.text import count, short_id, shorten, slug

PRIVATE = "private"


TRUNKS = ("main", "master", "trunk", "develop")  # the likeliest first


class Project(Struct, frozen=True):
    key: str  # its folder name in our store; survives a move or a second clone
    name: str
    root: str  # the main checkout; empty for a project that exists only by name
    memory_file: str
    memory_dir: str  # the folder whose MEMORY.md the host loads
    checkout: str = ""  # the worktree that was worked in
    chosen: bool = False  # the user named the memory file
    reasons: tuple[str, ...] = ()  # why it counts as touched
    earlier_files: tuple[str, ...] = ()  # what its memory file was before the user named this one
    personal_file: str = ""  # the user's own lines, which hold in every project
    host_dir: str = ""  # Claude Code's own folder
    former_folders: tuple[str, ...] = ()  # where it was before a move, and worktrees that were removed
    settings: ProjectSettings = ProjectSettings()
    why_off: str = ""  # what switches it off, as a sentence; empty if it is on
    shared_file: str = ""  # the team's memory file in `checkout`; empty if the project is not shared
    git_config: str = ""  # the clone's own git settings
    tells: Literal["all", "rules", "nothing"] = "all"  # what an agent gets of it, which can be less while it is off
    cloned_dir: str = ""  # the memory folder that the repository's tracked settings put inside it

    def data(self) -> dict[str, Any]:
        """Describe the project as every JSON output does."""
        return {
            "name": self.name,
            "root": self.root,
            "memory_file": self.memory_file,
            "shared_file": self.shared_file or None,
            "reasons": list(self.reasons),
        }

    @property
    def own_files(self) -> tuple[str, ...]:
        return (self.memory_file, *self.earlier_files)

    @property
    def main_files(self) -> tuple[str, ...]:
        """The files that can have topics: the project's own, and the shared file."""
        return (*self.own_files, self.shared_file) if self.shared_file else self.own_files

    @property
    def private_file(self) -> str:
        """The file for lines that are never shared. It lies in the memory folder, whichever file the user named."""
        default = PurePath(self.own_files[-1])
        is_usual = str(default.parent) == self.memory_dir and default.name.startswith("project_")
        stem = default.stem if is_usual else f"project_{slug(self.name)}"
        return os.path.join(self.memory_dir, f"{stem}_{PRIVATE}.md")

    def headings_for(self, path: str, users: Mapping[str, list[str]]) -> Mapping[str, list[str]]:
        """Put the repository's names for headings before the user's, in the files where it has a say."""
        if self.settings.is_cloned and not self.is_in_repository(path):
            return users
        headings = {role: list(names) for role, names in users.items()}
        for role, name in reversed(self.settings.headings):
            headings.setdefault(role, []).insert(0, name)
        return headings

    def is_in_repository(self, path: str) -> bool:
        return any(folder and PurePath(path).is_relative_to(folder) for folder in (self.checkout, self.root))

    def is_shared(self, path: str) -> bool:
        """Whether a file is the shared file or one of its topics."""
        if not self.shared_file:
            return False
        topic_folder = os.path.splitext(self.shared_file)[0]
        return path == self.shared_file or os.path.dirname(path) == topic_folder


def without_trailers(message: str) -> str:
    """Take the likes of "Co-Authored-By: …" out of a commit's message."""
    return re.sub(r"\n+(?:[A-Z]\w*(?:-\w+)+: |🤖 ).*", "", message)


class Commit(Struct, frozen=True):
    sha: str
    at: float
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Authorship(NamedTuple):
    """Who committed a line, and when."""

    author: str
    commit: str
    at: float


class FileChange(Struct, frozen=True):
    path: str
    added: int
    removed: int


class Dependency(Struct, frozen=True):
    """A manifest line that the session's patch changed. `before` or `after` is empty for an addition or removal."""

    manifest: str
    name: str
    before: str
    after: str

    def __str__(self) -> str:
        if self.before and self.after:
            return f"{self.manifest}: {self.name} {self.before} → {self.after}"
        return f"{self.manifest}: {'added' if self.after else 'removed'} {self.name} {self.after or self.before}"


class GitFacts(Struct, frozen=True):
    """The session's own time span, plus uncommitted work. Redacted."""

    branch: str = ""  # empty on a detached HEAD
    head: str = ""
    default_branch: str = ""
    open_branches: tuple[str, ...] = ()  # not merged into the default branch
    commits: tuple[Commit, ...] = ()
    tags: tuple[str, ...] = ()
    uncommitted: tuple[str, ...] = ()
    changed: tuple[FileChange, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    since_last_close: tuple[str, ...] = ()  # the subjects of the other commits, newest first
    problem: str = ""  # why git told nothing, if the user can mend that

    def with_other_commits(self, subjects: Sequence[str]) -> "GitFacts":
        """Add the subjects of the commits since the last close, but for those that are listed already."""
        listed = {commit.subject for commit in self.commits}
        return replace(self, since_last_close=tuple(subject for subject in subjects if subject not in listed))

    def lines(self, longest_message: int = 1500) -> list[str]:
        """As shown to an extractor, and as searched for its quotes."""
        lines = [f"Branch: {self.branch or 'detached HEAD'} at {short_id(self.head)}"] if self.head else []
        if self.open_branches:
            lines.append(f"Unmerged branches: {', '.join(self.open_branches[:20])}")
        if self.since_last_close:
            lines.append(f"{count(len(self.since_last_close), 'other commit')} since the last close, newest first:")
            lines += [f"- {shorten(subject, 100)}" for subject in self.since_last_close[:15]]
        lines += [f"Commit {short_id(one.sha)}: {shorten(one.message, longest_message)}" for one in self.commits]
        lines += [f"Tag: {tag}" for tag in self.tags]
        lines += [f"Dependency in {dependency}" for dependency in self.dependencies]
        if self.changed:
            lines.append("Changed: " + ", ".join(f"{c.path} (+{c.added} -{c.removed})" for c in self.changed[:15]))
        if self.uncommitted:
            lines.append(f"Uncommitted: {', '.join(self.uncommitted[:30])}")
        return lines


class KnownProject(Struct, frozen=True):
    key: str
    name: str
    roots: list[str]  # every folder where it has been seen, the latest last
    memory_file: str  # its default file, claimed so that no other project takes it
    remote: str = ""
    first_commit: str = ""
    named_files: Sequence[str] = ()  # those written through --memory-file, the latest last
    fingerprints: Sequence[str] = ()  # of its clones on this machine
    worktrees: Sequence[str] = ()  # remembered, because git forgets one that is removed

    def with_named_file(self, project: Project) -> "KnownProject":
        """Make the project's memory file the latest named one."""
        others = self.without_named_file(project).named_files
        return replace(self, named_files=[*others, _as_stored(project)])

    def without_named_file(self, project: Project) -> "KnownProject":
        return replace(self, named_files=[file for file in self.named_files if file != _as_stored(project)])


def _as_stored(project: Project) -> str:
    """A memory file inside the repository is kept relative to it, so that it follows a move."""
    file = PurePath(project.memory_file)
    for folder in (project.checkout, project.root):
        if folder and file.is_relative_to(folder):
            return file.relative_to(folder).as_posix()
    return str(file)
