"""What git says about a session's own time span, its dependencies and uncommitted work. All of it is redacted."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import MappingProxyType

from msgspec import Struct
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk as PatchHunk
from unidiff.patch import PatchSet

from session_close.base.text import printable
from session_close.git import ask, checkout
from session_close.git.branches import Branches, Merges
from session_close.git.run import PATIENT, git_entries, git_output, git_rows, run_git
from session_close.model.project import Commit, Dependency, FileChange, GitFacts, Project, without_trailers
from session_close.redact import redact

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


# Clocks differ a little, and the last commit often comes just after the last message.
_SECONDS_BEFORE = 60
_SECONDS_AFTER = 300
_MOST_COMMITS = 100
_LONGEST_MESSAGE = 1500
_MOST_MANIFESTS = 20
_LONGEST_PATCH = 30_000  # of one file; a longer one is generated, or a rewrite
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
# The context has to reach the line that opens a list of dependencies.
_PATCH = (*_DIFF, "--src-prefix=a/", "--dst-prefix=b/", "--unified=40")


class Hunk(Struct, frozen=True):
    commit: str
    at: float
    file: str
    lines: list[str]  # each with its sign


def changes(patch: str) -> list[Dependency]:
    """List what a patch of manifests changes."""
    lines: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for file, hunk in _hunks(patch):
        old_lines, new_lines = lines[file]
        old_lines += [line.value for line in hunk.source_lines()]
        new_lines += [line.value for line in hunk.target_lines()]
    return [dependency for file, sides in lines.items() for dependency in _differences(file, *sides)]


def _hunks(patch: str) -> list[tuple[str, PatchHunk]]:
    try:
        return [(file.path, hunk) for file in PatchSet(patch.rstrip("\n") + "\n") for hunk in file]
    except UnidiffParseError:
        return []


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


class Repository:
    """A project's repository. Every answer is empty for a folder without git, or a machine without it."""

    def __init__(self, project: Project) -> None:
        self.folder = project.checkout or project.root
        self.found = checkout.find(Path(self.folder)) if self.folder else None

    def facts(self, started: float, ended: float, branch: str = "") -> GitFacts:
        """Collect the facts of a time span. `branch` is the session's, which the checkout may have left since."""
        if self.found is None:
            return GitFacts()
        head = ask.commit(self.folder, timeout=PATIENT)
        uncommitted = tuple(map(_clean, ask.uncommitted(self.folder, PATIENT)))
        if not head:
            return GitFacts(uncommitted=uncommitted, problem=ask.why_refused(self.found.top))

        commits: tuple[Commit, ...] = ()
        tags: tuple[str, ...] = ()
        if started:
            since = int(started - _SECONDS_BEFORE)
            until = int(ended + _SECONDS_AFTER)
            commits = self._commits(branch, since, until)
            tags = self._tags(since, until)

        changed: list[FileChange] = []
        changed_dependencies: list[Dependency] = []
        for revisions in self._diffs(commits, uncommitted):
            files = self._changed_files(revisions)
            changed += files
            changed_dependencies += self._changed_dependencies(revisions, files)

        return GitFacts(
            branch=_clean(self.found.branch()),
            head=head,
            default_branch=_clean(self._branches.default),
            open_branches=self._open_branches(),
            commits=commits,
            tags=tags,
            uncommitted=uncommitted,
            changed=tuple(changed),
            dependencies=tuple(changed_dependencies),
        )

    def merges(self, tips: Mapping[str, str] = MappingProxyType({})) -> dict[str, str]:
        """Map each merged pull request ("#54") and branch to the line of history that shows it.

        A squash takes longer to find, so only the branches in `tips` are tried, each with its last known commit.
        """
        if self.found is None:
            return {}
        merges = self._merges.all()
        merges |= {name: self._merges.squash_of(name, tip) for name, tip in tips.items() if name not in merges}
        return {_clean(name): _clean(evidence) for name, evidence in merges.items() if evidence}

    def has_branch(self, name: str) -> bool:
        return self._branches.get(name) is not None

    def subjects_since(self, head: str, at: float) -> list[str]:
        """List the subjects of the commits since the checkout stood at `head`, newest first."""
        return [_clean(subject) for subject in ask.subjects_since(self.folder, head, at)] if head.isalnum() else []

    def hunks_since(self, since: float, names: Collection[str]) -> dict[str, list[Hunk]]:
        """Find, for each path or identifier, the hunks of the latest commits that touch it, newest first."""
        span = (f"-{_MOST_COMMITS}", f"--since=@{max(int(since), 1)} +0000", "--first-parent", "-m")
        # Whether a file is gone is another check's question.
        patches = ("--format=%x00%H %ct", *_PATCH[1:-1], "--unified=1", "--diff-filter=M")
        log = run_git(self.folder, "log", *span, *patches, "--", ":(exclude)*lock*", timeout=PATIENT).output
        found: dict[str, list[Hunk]] = defaultdict(list)
        for entry in log.split("\0")[1:]:
            header, *files = entry.split("\ndiff --git ")
            commit, at = header.split()[:2]
            for patch in files:
                if len(patch) < _LONGEST_PATCH and (named := [name for name in names if name in patch]):
                    for file, hunk in _hunks(f"diff --git {patch}"):
                        made = Hunk(commit, float(at), _clean(file), _clean(str(hunk)).splitlines()[1:])
                        # A new use of a name says nothing against a line about it.
                        old_code = "" if file.endswith(".md") else " ".join([hunk.section_header, *hunk.source])
                        for name in named:
                            is_in_code = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", old_code)
                            if is_in_code or f"/{file}".endswith(f"/{name}"):
                                found[name].append(made)
        return found

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self.folder, PATIENT)

    @cached_property
    def _merges(self) -> Merges:
        return Merges(self._branches)

    def _open_branches(self) -> tuple[str, ...]:
        """List the branches with unmerged commits, and those that are checked out and have no commit yet."""
        names = []
        for name, branch in self._branches.local.items():
            if name == self._branches.default:
                continue
            has_unmerged_commits = not self._branches.is_in_mainline(branch)
            if has_unmerged_commits or (branch.worktree and not self._merges.of_branch(name)):
                names.append(_clean(name))
        return tuple(names)

    def _commits(self, branch: str, since: int, until: int) -> tuple[Commit, ...]:
        """List the commits of a time span, oldest first."""
        tips = ["HEAD"]
        if branch in self._branches.local:
            tips.append(self._branches.local[branch].ref)
        span = (f"--since=@{since} +0000", f"--until=@{until} +0000")
        log = ("log", "-z", f"-{_MOST_COMMITS}", "--format=%H %ct %B", *span, *tips, "--")
        commits = []
        for entry in reversed(git_entries(self.folder, *log, timeout=PATIENT)):
            sha, at, message = entry.split(" ", 2)
            message = without_trailers(_clean(message)).strip()
            commits.append(Commit(sha, float(at), message[:_LONGEST_MESSAGE]))
        return tuple(commits)

    def _tags(self, since: int, until: int) -> tuple[str, ...]:
        fields = "--format=%(refname:lstrip=2)%00%(creatordate:unix)"
        tags = []
        for name, created in git_rows(self.folder, "for-each-ref", fields, "refs/tags", timeout=PATIENT):
            if created and since <= int(created) <= until:
                tags.append(_clean(name))
        return tuple(tags)

    def _diffs(self, commits: tuple[Commit, ...], uncommitted: tuple[str, ...]) -> list[list[str]]:
        """List the revisions to compare: those around the session's commits, then HEAD with the files."""
        diffs = []
        base = self._before(commits[0]) if commits else ""
        if base:
            diffs.append([base, commits[-1].sha])
        if uncommitted:
            diffs.append(["HEAD"])
        return diffs

    def _before(self, commit: Commit) -> str:
        """Name the state before a commit. Before the root commit, that is the empty tree."""
        parent = ask.commit(self.folder, f"{commit.sha}^", PATIENT)
        # A shallow clone's oldest commit only looks like a root.
        if parent or (self.found and self.found.is_shallow()):
            return parent
        return git_output(self.folder, "hash-object", "-t", "tree", "--stdin", timeout=PATIENT)

    def _changed_files(self, revisions: list[str]) -> list[FileChange]:
        changes = []
        for entry in git_entries(self.folder, *_DIFF, "--numstat", "-z", *revisions, "--", timeout=PATIENT):
            added, removed, path = entry.split("\t", 2)
            changes.append(FileChange(_clean(path), _line_count(added), _line_count(removed)))
        return changes

    def _changed_dependencies(self, revisions: list[str], files: list[FileChange]) -> list[Dependency]:
        manifests = [file.path for file in files if _kind(file.path) in _DECLARATIONS]
        if not manifests:
            return []
        patch = run_git(self.folder, *_PATCH, *revisions, "--", *manifests[:_MOST_MANIFESTS], timeout=PATIENT).output
        return changes(redact(patch))


def _line_count(field: str) -> int:
    is_binary = field == "-"
    return 0 if is_binary else int(field)


def _clean(text: str) -> str:
    return printable(redact(text))
