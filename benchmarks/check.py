"""`check` on the CLAUDE.md in a public history: each distinct finding, to be judged by reading, and the time.

python -m benchmarks.check --history REPOSITORY
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import history
from benchmarks.history import git

FILE = "CLAUDE.md"
GOAL_SECONDS = 2
GOAL_FALSE = "at most one in ten"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    history.add_option(parser)
    parser.add_argument("--edits", type=int, default=20, help="how many of the file's latest versions to take")
    options = parser.parse_args(arguments)
    if not options.history:
        history.skip("Check")
        return
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone").resolve()
        history.clone(options.history, clone)
        if not (clone / FILE).is_file():
            print(f"Check: skipped, since {options.history} has no {FILE}")
            return
        last = git(clone, "rev-parse", "HEAD")
        changes = ("--first-parent", "--no-renames", "--diff-filter=AM", "--no-patch", f"-{options.edits}")
        edits = git(clone, "log", *changes, "--format=%H", "--", FILE).split()[::-1]
        before_edits = [f"{commit}^" for commit in edits[1:]]
        measure("Before each edit of the file, and at the end", clone, [*before_edits, last])
        neglected = [without_later_edits(clone, commit, last) for commit in edits[:-1]]
        if neglected:
            measure("At the end, had the file been left at each of its versions", clone, neglected)


def without_later_edits(clone, commit, last):
    """Make a merge with the last code and an old version of the file, whose lines then keep their dates."""
    git(clone, "read-tree", last)
    git(clone, "reset", "-q", commit, "--", FILE)
    tree = git(clone, "write-tree", "--missing-ok")
    # Git drops no parent here, although the second is an ancestor of the first.
    return git(clone, "commit-tree", tree, "-p", last, "-p", commit, "-m", "Leave the file as it was")


def measure(title, clone, commits):
    print(f"\n{title}")
    seen = set()
    times = []
    for commit in [git(clone, "rev-parse", name) for name in commits]:
        history.check_out(clone, commit)
        if not (clone / FILE).is_file():
            continue
        started = time.perf_counter()
        findings = check(clone)
        times.append(time.perf_counter() - started)
        for finding in findings:
            if (finding["text"], finding["detail"]) not in seen:
                seen.add((finding["text"], finding["detail"]))
                print(f"  {finding['detail']}\n      {finding['text'][:150]}")
    print(f"{len(times)} runs, {len(seen)} distinct findings (false ones: {GOAL_FALSE})")
    print(f"median {sorted(times)[len(times) // 2]:.2f} s, slowest {max(times):.2f} s (goal: {GOAL_SECONDS} s)")


def check(clone):
    environment = os.environ | {
        "SESSION_CLOSE_HOME": str(clone.parent / "none"),
        "CLAUDE_CONFIG_DIR": str(clone.parent),
    }
    command = [sys.executable, "-m", "session_close", "check", FILE, "--json"]
    done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)["findings"]


if __name__ == "__main__":
    main()
