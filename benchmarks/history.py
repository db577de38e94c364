"""A public project's real history: its commits and, if it has kept them in git, its Claude Code sessions."""

import json
import os
import subprocess
from pathlib import Path

VARIABLE = "SESSION_CLOSE_HISTORY"
SESSIONS_BRANCH = "entire/checkpoints/v1"  # each session is a */full.jsonl there, beside a metadata.json


def add_option(parser):
    described = f"a clone of a public project, bare or not (default: ${VARIABLE})"
    parser.add_argument("--history", type=Path, default=os.environ.get(VARIABLE) or None, help=described)


def skip(what):
    print(f"{what}: skipped, since neither --history nor {VARIABLE} names a git repository")


def git(folder, *arguments):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True)
    if done.returncode:
        raise SystemExit(f"git {arguments[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace").strip()


def clone(history, folder):
    """Make a repository that borrows the history's objects, with its last commit checked out."""
    git(folder.parent, "init", "-q", "-b", "main", folder.name)
    objects = git(history, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (folder / ".git/objects/info/alternates").write_text(objects)
    check_out(folder, git(history, "rev-parse", "HEAD"))


def check_out(folder, commit):
    """Move a clone to a commit. A copy of a history may lack its largest files, which then count as unchanged."""
    git(folder, "update-ref", "HEAD", commit)
    git(folder, "read-tree", "HEAD")
    git(folder, "clean", "-fdxq")
    subprocess.run(["git", "checkout-index", "-afu"], cwd=folder, capture_output=True)
    missing = git(folder, "ls-files", "-z", "--deleted").split("\0")[:-1]
    git(folder, "update-index", "--skip-worktree", "--", *missing)


def sessions(history):
    """Yield the id and the text of each session. It is saved at each of its commits, so the longest copy counts."""
    refs = (f"refs/heads/{SESSIONS_BRANCH}", f"refs/remotes/origin/{SESSIONS_BRANCH}")
    branch = git(history, "for-each-ref", "--count=1", "--format=%(refname)", *refs)
    longest = {}
    for row in git(history, "ls-tree", "-r", "-l", branch).splitlines() if branch else ():
        about, _, path = row.partition("\t")
        size = about.split()[3]
        if path.endswith("/full.jsonl") and size.isdigit():
            metadata = json.loads(git(history, "show", f"{branch}:{path.removesuffix('full.jsonl')}metadata.json"))
            if metadata.get("agent") == "Claude Code":
                session = metadata["session_id"][-36:]  # older ids start with a date
                longest[session] = max(longest.get(session, (0, "")), (int(size), path))
    for session, (_, path) in longest.items():
        yield session, git(history, "show", f"{branch}:{path}")
