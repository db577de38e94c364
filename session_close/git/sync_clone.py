"""The bare repository through which `sync` talks to its remote.

Nothing is ever checked out, so no file from a remote reaches the disk by git, and no attribute or filter applies.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.git.run import PATIENT, GitResult, run_git
from session_close.redact import redact
from session_close.text import shorten

BRANCH = "session-close-sync"
_FETCHED = f"refs/fetched/{BRANCH}"
_OUTGOING = "refs/outgoing"
_NETWORK_SECONDS = 300.0
_REGULAR_MODES = ("100644", "100755")
_LONGEST_COMPLAINT = 400
_AUTHOR = "session-close <session-close@localhost>"
_OPTIONS = (
    "--git-dir=.",
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "protocol.ext.allow=never"),
    # Git may pack the clone, but the base of an open conflict is in no commit and must stay.
    *("-c", "gc.pruneExpire=never"),
    *("-c", "gc.autoDetach=false"),
    *("-c", "maintenance.autoDetach=false"),
)


class TreeFile(NamedTuple):
    name: str  # its path in the commit
    blob: str
    size: int
    is_regular: bool  # not a link or a submodule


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
        for row in self._run("ls-tree", "-r", "-l", "-z", commit).output.split("\0")[:-1]:
            details, _, name = row.partition("\t")
            mode, _, blob, size = details.split()
            is_regular = mode in _REGULAR_MODES and size.isdigit()
            files.append(TreeFile(name, blob, int(size) if is_regular else 0, is_regular))
        return files

    def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Read contents by their ids, leaving out those that the clone lacks."""
        if not blobs:
            return {}
        output = self._run("cat-file", "--batch", stdin="\n".join(blobs).encode() + b"\n").stdout
        contents = {}
        position = 0
        while position < len(output):
            header_end = output.index(b"\n", position)
            header = output[position:header_end].decode().split()
            position = header_end + 1
            if header[-1] != "missing":
                end = position + int(header[-1])
                contents[header[0]] = output[position:end]
                position = end + 1
        return contents

    def keep(self, data: bytes) -> None:
        """Store a content that is in no commit, and so is never pushed."""
        self._run("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def commit(self, parent: str, changes: Mapping[str, bytes | None], at: float) -> str:
        """Make a commit that changes files of its parent, and return its id. None deletes a file."""
        header = f"commit {_OUTGOING}\nmark :1\ncommitter {_AUTHOR} {int(at)} +0000\n"
        stream = [header.encode(), _data(b"Sync\n")]
        if parent:
            stream.append(f"from {parent}\n".encode())
        for name, data in changes.items():
            if data is None:
                stream.append(f"D {_quoted(name)}\n".encode())
            else:
                stream += [f"M 100644 inline {_quoted(name)}\n".encode(), _data(data)]
        # The commit is pushed by its id, so the branch that it was made on is dropped again.
        stream.append(f"\nget-mark :1\nreset {_OUTGOING}\nfrom {'0' * 40}\n\ndone\n".encode())
        return self._run("fast-import", "--quiet", "--done", stdin=b"".join(stream)).output.strip()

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

    def _run(self, *arguments: str, stdin: bytes = b"") -> GitResult:
        result = run_git(self.folder, *_OPTIONS, *arguments, stdin=stdin, timeout=PATIENT)
        _check(result, self.folder)
        return result

    def _call_remote(self, *arguments: str) -> None:
        result = run_git(self.folder, *_OPTIONS, *arguments, timeout=_NETWORK_SECONDS, may_prompt=self._may_prompt)
        if not result.ok:
            raise RemoteError(_complaint(result))


def _check(result: GitResult, folder: Path) -> None:
    if not result.ok:
        raise SessionCloseError(
            f"Git failed in {folder}: {_complaint(result)}",
            "Sync needs git 2.29 or later. That folder is only a copy of the remote: if it is damaged, delete it.",
        )


def _complaint(result: GitResult) -> str:
    lines = [line for line in result.stderr.splitlines() if not line.startswith("hint:")]
    return shorten(redact(" ".join(lines)), _LONGEST_COMPLAINT)


def _remove_read_only(_function: object, path: str, _error: object) -> None:
    """Git's objects are read-only, and Windows will not delete such a file."""
    os.chmod(path, 0o700)
    os.remove(path)


def _data(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)


def _quoted(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
