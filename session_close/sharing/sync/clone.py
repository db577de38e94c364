"""The bare repository through which `sync` talks to its remote.

Nothing is ever checked out, so no file from a remote reaches the disk by git, and no attribute or filter applies.
GitPython reads and writes the objects. Fetch and push go through `run_git`, whose timeouts also hold on Windows.
"""

import contextlib
import hashlib
import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import shorten
from session_close.git.run import PATIENT, GitResult, run_git
from session_close.redact import redact

if TYPE_CHECKING:
    from git import Repo

_Object = tuple[bytes, int]  # its id and its mode
BRANCH = "session-close-sync"
_FETCHED = f"refs/fetched/{BRANCH}"
_NETWORK_SECONDS = 300.0
_FILE_MODE = stat.S_IFREG | 0o644
_LONGEST_COMPLAINT = 400
_AUTHOR = ("session-close", "session-close@localhost")
_OPTIONS = (
    "--git-dir=.",
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "protocol.ext.allow=never"),
    *("-c", "gc.autoDetach=false"),
    *("-c", "maintenance.autoDetach=false"),
)


class TreeFile(NamedTuple):
    name: str  # its path in the commit
    blob: str
    mode: int
    size: int


class RemoteError(SessionCloseError):
    """The remote did not answer, or said no. The message is git's."""


def blob_id(data: bytes | None) -> str:
    """Compute the id that git gives a file's content. It is empty for no file."""
    if data is None:
        return ""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class SyncClone:
    """Use it under the sync lock. With `may_prompt`, git and ssh can ask for a password."""

    def __init__(self, folder: Path, *, may_prompt: bool = False) -> None:
        self.folder = folder
        self._may_prompt = may_prompt
        self._repo: Repo | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._repo:
            self._repo.close()
        self._repo = None

    def prepare(self) -> None:
        """Create the repository, or clear the locks that a killed git left in it."""
        if self.folder.is_dir():
            for lock in (*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")):
                fs.remove(lock)
            return
        draft = self._cleared_draft()
        fs.make_private(draft)
        _check(run_git(draft, "init", "--bare", "--template=", "--object-format=sha1", timeout=PATIENT), draft)
        os.rename(draft, self.folder)

    def delete(self) -> None:
        """Delete the repository. It is renamed first, so that a kill leaves no half of one in use."""
        draft = self._cleared_draft()
        if self.folder.is_dir():
            os.rename(self.folder, draft)
            self._cleared_draft()

    def fetch(self, address: str) -> str:
        """Fetch the remote's branch, and return its commit. It is empty if there is no such branch yet."""
        # A pattern, because git takes a missing branch that is named exactly for an error.
        refspec = f"+refs/heads/{BRANCH}*:{_FETCHED}*"
        self._call_remote("fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--", address, refspec)
        return self._run("for-each-ref", "--format=%(objectname)", _FETCHED).output.strip()

    def push(self, address: str, commit: str) -> None:
        """Move the remote's branch on to a commit. Git refuses unless that includes all that the branch has."""
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        self._call_remote("push", *options, "--", address, f"{commit}:refs/heads/{BRANCH}")

    def includes(self, commit: str, earlier: str) -> bool:
        if not commit or not earlier:
            return False
        if commit == earlier:
            return True
        return run_git(self.folder, *_OPTIONS, "merge-base", "--is-ancestor", earlier, commit, timeout=PATIENT).ok

    def files(self, commit: str) -> list[TreeFile]:
        if not commit:
            return []
        files = []
        # GitPython would refuse a whole folder for one name such as "..", and its other files would pass for deleted.
        for row in self._run("ls-tree", "-r", "-z", "--long", commit).stdout.split(b"\0")[:-1]:
            details, _, name = row.decode("utf-8", "surrogateescape").partition("\t")
            mode, _, blob, size = details.split()
            files.append(TreeFile(name, blob, int(mode, 8), int(size) if size.isdigit() else 0))
        return sorted(files)

    def read(self, blob: str) -> bytes | None:
        """Read a content by its id. None if the clone lacks it."""
        with self._objects() as repo, contextlib.suppress(ValueError):
            return bytes(repo.odb.stream(bytes.fromhex(blob)).read())
        return None

    def keep(self, data: bytes) -> None:
        """Store a content for `read`, outside any commit."""
        with self._objects():
            self._store("blob", data)

    def commit(self, parent: str, changes: Mapping[str, bytes | None], at: float) -> str:
        """Make a commit that changes files of its parent, and return its id. None deletes a file."""
        with self._objects() as repo:
            from git import Actor, Commit, Tree

            files = {file.name: (bytes.fromhex(file.blob), file.mode) for file in self.files(parent)}
            for name, data in changes.items():
                files.pop(name, None)
                if data is not None:
                    files[name] = (self._store("blob", data), _FILE_MODE)
            author = Actor(*_AUTHOR)
            date = f"{int(at)} +0000"
            made = Commit.create_from_tree(
                repo,
                Tree(repo, self._write_tree(files)),
                "Sync\n",
                [repo.commit(parent)] if parent else [],
                author=author,
                committer=author,
                author_date=date,
                commit_date=date,
            )
            return made.hexsha

    def all_blobs(self) -> list[str]:
        """List every content of every commit that was fetched or made here."""
        rows = self._run("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").output
        return [row.removeprefix("blob ") for row in rows.splitlines() if row.startswith("blob ")]

    def names_in_history(self, commit: str) -> dict[str, str]:
        """Name each content that was fetched, or that a commit has or ever had, by its id."""
        starts = ["--all", commit] if commit else ["--all"]
        rows = self._run("rev-list", "--objects", "--ignore-missing", *starts).output.split("\n")
        return {row.partition(" ")[0]: row.partition(" ")[2] for row in rows}

    def _cleared_draft(self) -> Path:
        draft = self.folder.with_suffix(".draft")
        if draft.exists():
            shutil.rmtree(draft, onerror=_remove_read_only)
        return draft

    @contextlib.contextmanager
    def _objects(self) -> Iterator["Repo"]:
        """Open the repository with GitPython, which is slow to load and cannot be loaded without git."""
        try:
            from git import GitError, Repo
        except ImportError:
            raise _failure(self.folder, "git could not be started") from None
        try:
            if self._repo is None:
                self._repo = Repo(self.folder, expand_vars=False)
                self._repo.config_level = ("repository",)  # type: ignore[assignment]
                # Inside one of git's hooks or aliases, these lead to another repository.
                own = {"GIT_DIR": self.folder, "GIT_COMMON_DIR": self.folder}
                own["GIT_OBJECT_DIRECTORY"] = self.folder / "objects"
                self._repo.git.update_environment(**{name: os.path.abspath(path) for name, path in own.items()})
            yield self._repo
        except (GitError, ValueError, OSError) as error:
            raise _failure(self.folder, shorten(redact(str(error)), _LONGEST_COMPLAINT)) from None

    def _write_tree(self, files: Mapping[str, _Object]) -> bytes:
        """Store a folder that has these files below it, by their paths, and return its id."""
        from git.objects.fun import tree_to_stream

        entries = {}
        below: dict[str, dict[str, _Object]] = defaultdict(dict)
        for path, file in files.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = file
            else:
                entries[name] = file
                below.pop(name, None)  # a new file replaces a folder of its name
        for folder, inner in below.items():
            entries[folder] = (self._write_tree(inner), stat.S_IFDIR)

        content = BytesIO()
        # Git sorts a folder as if its name ended in a slash.
        for name in sorted(entries, key=lambda name: f"{name}/" if name in below else name):
            with contextlib.suppress(ValueError):  # a name such as "..", which is left out
                tree_to_stream([(*entries[name], name)], content.write)
        return self._store("tree", content.getvalue())

    def _store(self, kind: str, data: bytes) -> bytes:
        """Write an object without starting git, as the repository's own database would for each one."""
        from gitdb import IStream, LooseObjectDB  # type: ignore[import-untyped]

        return bytes(LooseObjectDB(str(self.folder / "objects")).store(IStream(kind, len(data), BytesIO(data))).binsha)

    def _run(self, *arguments: str) -> GitResult:
        result = run_git(self.folder, *_OPTIONS, *arguments, timeout=PATIENT)
        _check(result, self.folder)
        return result

    def _call_remote(self, *arguments: str) -> None:
        result = run_git(self.folder, *_OPTIONS, *arguments, timeout=_NETWORK_SECONDS, may_prompt=self._may_prompt)
        if not result.ok:
            raise RemoteError(_complaint(result))


def _check(result: GitResult, folder: Path) -> None:
    if not result.ok:
        raise _failure(folder, _complaint(result))


def _failure(folder: Path, complaint: str) -> SessionCloseError:
    return SessionCloseError(
        f"Git failed in {folder}: {complaint}",
        "Sync needs git 2.29 or later. That folder is only a copy of the remote: if it is damaged, delete it.",
    )


def _complaint(result: GitResult) -> str:
    lines = [line for line in result.stderr.splitlines() if not line.startswith("hint:")]
    return shorten(redact(" ".join(lines)), _LONGEST_COMPLAINT)


def _remove_read_only(_function: object, path: str, _error: object) -> None:
    """Git's objects are read-only, and Windows will not delete such a file."""
    os.chmod(path, 0o700)
    os.remove(path)
