"""`check` on the CLAUDE.md in the timeline's history: each distinct finding, to be judged by reading, and the time.

SESSION_CLOSE_CORPUS=FOLDER python -m benchmarks.check
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILE = "CLAUDE.md"
GOAL_SECONDS = 2
GOAL_FALSE = "at most one in ten"


def main(arguments=None):
    corpus = os.environ.get("SESSION_CLOSE_CORPUS")
    if not corpus:
        print("Check: skipped, since SESSION_CLOSE_CORPUS is not set")
        return
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        git(scratch, "clone", "-q", "-b", "main", str(Path(corpus, "timeline", "history.bundle").resolve()), str(clone))
        last = git(clone, "rev-parse", "HEAD")
        edits = git(clone, "log", "--reverse", "--format=%H", "--", FILE).split()
        before_edits = [f"{commit}^" for commit in edits[1:]]
        measure("Before each edit of the file, and at the end", clone, [*before_edits, last])
        neglected = [without_later_edits(clone, commit, last) for commit in edits[:-1]]
        measure("At the end, had the file been left at each of its versions", clone, neglected)


def without_later_edits(clone, commit, last):
    """Make a merge with the last code and an old version of the file, whose lines then keep their dates."""
    git(clone, "checkout", "-q", "-f", last)
    git(clone, "checkout", "-q", commit, "--", FILE)
    tree = git(clone, "write-tree")
    # Git drops no parent here, although the second is an ancestor of the first.
    return git(clone, "commit-tree", tree, "-p", last, "-p", commit, "-m", "Leave the file as it was")


def measure(title, clone, commits):
    print(f"\n{title}")
    seen = set()
    times = []
    for commit in commits:
        git(clone, "checkout", "-q", "-f", commit)
        started = time.perf_counter()
        findings = check(clone)
        times.append(time.perf_counter() - started)
        for finding in findings:
            if (finding["text"], finding["detail"]) not in seen:
                seen.add((finding["text"], finding["detail"]))
                print(f"  {finding['detail']}\n      {finding['text'][:150]}")
    print(f"{len(commits)} runs, {len(seen)} distinct findings (false ones: {GOAL_FALSE})")
    print(f"median {sorted(times)[len(times) // 2]:.2f} s, slowest {max(times):.2f} s (goal: {GOAL_SECONDS} s)")


def check(clone):
    environment = os.environ | {
        "SESSION_CLOSE_HOME": str(clone.parent / "none"),
        "CLAUDE_CONFIG_DIR": str(clone.parent),
    }
    command = [sys.executable, "-m", "session_close", "check", FILE, "--json"]
    done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
    return json.loads(done.stdout)["findings"]


def git(folder, *arguments):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


if __name__ == "__main__":
    main()
