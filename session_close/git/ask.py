"""Single questions to the repository around a folder. Nothing here is redacted.

An answer is empty if there is no repository, or if git is missing, fails or is too slow.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from session_close.git.run import PATIENT, QUICK, GitResult, git_entries, git_output, git_rows, run_git

Folder = Path | str

_NO = 1  # git's exit status for that answer; a higher one is an error
_MOST_NEW_COMMITS = 1000
_RECENT_COMMITS = 100
_MOST_FILES = 200
_LARGEST_FILE = 4 * 1024 * 1024


def is_installed() -> bool:
    return run_git(Path.cwd(), "--version").ok


def why_refused(folder: Folder) -> str:
    """Explain why git will not read a repository, if the user can mend that."""
    result = run_git(folder, "rev-parse", "--git-dir")
    if result.ok or "safe.directory" not in result.stderr:
        return ""
    return (
        f"Git refuses to read {folder}, which belongs to another user, so its commits and branches are unknown. "
        f"If you trust it, run: git config --global --add safe.directory {shlex.quote(str(folder))}"
    )


def origin_url(folder: Folder) -> str:
    """Return origin's URL, with git's own aliases spelt out."""
    return git_output(folder, "remote", "get-url", "origin")


def commit(folder: Folder, revision: str = "HEAD", timeout: float = QUICK) -> str:
    return git_output(folder, "rev-parse", "--verify", "--quiet", revision, timeout=timeout)


def committed_at(folder: Folder, revision: str) -> int:
    return int(git_output(folder, "log", "-1", "--format=%ct", "--end-of-options", revision, "--") or 0)


def has_object(folder: Folder, object_id: str) -> bool | None:
    return _yes_or_no(run_git(folder, "cat-file", "-e", "--end-of-options", object_id))


def is_ancestor(folder: Folder, older: str, newer: str, timeout: float = QUICK) -> bool | None:
    return _yes_or_no(run_git(folder, "merge-base", "--is-ancestor", "--end-of-options", older, newer, timeout=timeout))


def merge_base(folder: Folder, *revisions: str) -> str:
    return git_output(folder, "merge-base", "--end-of-options", *revisions, timeout=PATIENT)


def subjects_since(folder: Folder, earlier: str, at: float) -> list[str]:
    """List the subjects of HEAD's commits, newest first, since it stood at the commit `earlier` at a time."""
    # With "...", the commits that only the earlier one has are listed too, marked "<".
    options = (f"-{_MOST_NEW_COMMITS}", "--left-right", "--format=%m%x00%ct%x00%s")
    commits = git_rows(folder, "log", *options, f"{earlier}...HEAD", "--")
    # Another branch can differ by commits that are older than that time.
    since = int(at) if any(side == "<" for side, _, _ in commits) else 0
    return [subject for side, made, subject in commits if side == ">" and int(made) >= since]


def recently_changed(folder: Folder) -> list[str]:
    """List the files of the latest commits, newest first."""
    return git_entries(folder, "log", "-z", f"-{_RECENT_COMMITS}", "--name-only", "--format=")


def uncommitted(folder: Folder, timeout: float = QUICK) -> list[str]:
    # Each entry is two status letters, a space and the path.
    return [entry[3:] for entry in git_entries(folder, "status", "--porcelain", "-z", "--no-renames", timeout=timeout)]


def tracked(folder: Folder) -> list[str]:
    return git_entries(folder, "ls-files", "-z")


def tracks(folder: Folder, file: str) -> bool:
    return file in git_entries(folder, "ls-files", "-z", "--", f":(literal){file}", timeout=PATIENT)


def files(folder: Folder, globs: Sequence[str] = (), timeout: float = QUICK) -> list[str]:
    """List the files that git tracks or does not ignore: all, or those that match a glob."""
    options = ("-z", "--cached", "--others", "--exclude-standard")
    return git_entries(folder, "ls-files", *options, "--", *(f":(glob){glob}" for glob in globs), timeout=timeout)


def ignores(folder: Folder, path: Path | str) -> bool:
    return run_git(folder, "check-ignore", "--quiet", "--", str(path)).ok


def blobs(folder: Folder, revision: str, paths: Sequence[str], limit: int, timeout: float = PATIENT) -> dict[str, str]:
    """List the id of each plain file that a commit has at or below these paths, unless it has over `limit` bytes."""
    found = {}
    for entry in git_entries(folder, "ls-tree", "-r", "--long", "-z", revision, "--", *paths, timeout=timeout):
        about, _, path = entry.partition("\t")
        mode, _, blob_id, size = about.split()
        if mode.startswith("100") and size.isdigit() and int(size) <= limit:
            found[path] = blob_id
    return found


def blob(folder: Folder, blob_id: str, timeout: float = PATIENT) -> bytes | None:
    result = run_git(folder, "cat-file", "blob", blob_id, timeout=timeout)
    return result.stdout if result.ok else None


def committed_files(folder: Folder, revision: str, name: str) -> dict[str, bytes]:
    """Read a plain file as a branch has it, and the markdown files in the folder of its name."""
    topics = name.removesuffix(".md")
    listed = blobs(folder, revision, (name, topics), _LARGEST_FILE, QUICK)
    paths = [path for path in listed if path == name or (path.rpartition("/")[0] == topics and path.endswith(".md"))]
    return {path: blob(folder, listed[path], QUICK) or b"" for path in paths[:_MOST_FILES]}


def _yes_or_no(result: GitResult) -> bool | None:
    """None if git could not tell."""
    return result.ok if result.status in (0, _NO) else None
