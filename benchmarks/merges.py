"""Merges: five clones close sessions on branches, and merge or rebase them with real git and `merge-file`.

Every three files that git gives the driver are also given to `git merge-file`, which is what git does without one.
Each made-up fact names its own module, so the script can tell which facts both sides changed.
"""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from session_close.markdown import threeway
from session_close.markdown.document import Document
from session_close.markdown.splice import splice
from session_close.model.proposal import Change

FILE = "memory.md"
ROLES = ("rules", "features", "backlog", "decisions", "gotchas")
VERBS = ("caches", "retries", "validates", "logs", "batches", "encrypts", "skips", "queues")
NOUNS = ("orders", "invoices", "webhooks", "uploads", "refunds", "sessions", "exports", "emails")
DETAILS = ("every hour", "before checkout", "on staging only", "per tenant", "after a deploy", "for admins")
MODULE = re.compile(r"mod\d+")
MARKERS = re.compile(r"^<{7} .*?\n(?P<ours>.*?)^={7}\n.*?^>{7} .*?\n", re.MULTILINE | re.DOTALL)
EDITS_A_CLOSE = 2  # at most; and one to three additions
CHANCE_TO_INTEGRATE = 0.5


def git(folder: Path, *arguments: str, check: bool = True) -> int:
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment | settings, capture_output=True, check=check)
    return done.returncode


def make_clones(folder: Path, count: int) -> list[Path]:
    """Make clones whose driver first copies its three files into a new folder below `calls`."""
    git(folder, "init", "--bare", "--initial-branch=main", "remote")
    (folder / "calls").mkdir()
    calls = shlex.quote(str(folder / "calls"))
    driver = (
        f'call=$(mktemp -d {calls}/XXXXXX) && cp %O "$call/base" && cp %A "$call/ours" && cp %B "$call/theirs" && '
        f"{shlex.quote(sys.executable)} -m session_close merge-file %O %A %B"
    )
    clones = [folder / f"clone{number}" for number in range(count)]
    for clone in clones:
        git(folder, "clone", "remote", clone.name)
        git(clone, "config", "merge.session-close.driver", driver)
        git(clone, "switch", "--create", "work")
        if clone is clones[0]:
            (clone / ".gitattributes").write_text(f"{FILE} merge=session-close\n")
            (clone / FILE).write_text("# Shop\n")
            git(clone, "add", "--all")
            git(clone, "commit", "--message", "Share the memory")
            git(clone, "push", "origin", "HEAD:main")
    return clones


def close(clone: Path, rng: random.Random, number: int) -> None:
    """Commit a few additions, rewordings, ticks, moves and removals, made by the code that a close uses."""
    document = Document(FILE, (clone / FILE).read_bytes(), {})
    changes = []

    def propose(**fields: str) -> None:
        changes.append(Change(n=len(changes) + 1, project="shop", file=FILE, **fields))

    for position in range(rng.randint(1, 3)):
        text = f"mod{number}{position} {rng.choice(VERBS)} {rng.choice(NOUNS)} {rng.choice(DETAILS)}"
        propose(op="add", section=document.new_title(rng.choice(ROLES)), after=text)

    edits = min(rng.randint(0, EDITS_A_CLOSE), len(document.items))
    for item in rng.sample(document.items, edits):
        target = {"target": item.id, "before": item.text, "section": item.section.name}
        action = rng.choice(["reword", "reword", "retire", "move"])
        if item.section.role == "backlog" and not item.done:
            propose(op="complete", **target)
        elif action == "reword":
            subject = " ".join(item.text.split()[:3])
            propose(op="revise", after=f"{subject} {rng.choice(DETAILS)}", **target)
        elif action == "move":
            target["section"] = document.new_title(rng.choice(ROLES))
            propose(op="revise", after=item.text, **target)
        else:
            propose(op="retire", **target)

    data, _ = splice(document, changes, 0, by_subject=True)
    (clone / FILE).write_bytes(data)
    git(clone, "commit", "--all", "--message", f"Close {number}")


def integrate(clone: Path, command: str) -> None:
    """Merge or rebase, and push. A conflict is settled for our side."""
    git(clone, "fetch")
    failed = git(clone, command, "origin/main", check=False)
    while failed:
        text = (clone / FILE).read_text()
        if not MARKERS.search(text):
            raise SystemExit(f"git {command} failed without a conflict.")
        (clone / FILE).write_text(MARKERS.sub(r"\g<ours>", text))
        git(clone, "add", FILE)
        failed = git(clone, command, "--continue", check=False)
    git(clone, "push", "origin", "HEAD:main")


def facts(data: bytes) -> dict[str, list[tuple[str, str]]]:
    """List the section and text of each module's lines."""
    found: dict[str, list[tuple[str, str]]] = {}
    for item in Document(FILE, data, {}).items:
        for module in MODULE.findall(item.text):
            found.setdefault(module, []).append((item.section.name, item.line.box + item.text))
    return found


def judge(call: Path) -> Counter[str]:
    """Count what the driver and plain git make of one merge."""
    versions = [(call / name).read_bytes() for name in ("base", "ours", "theirs")]
    merged = threeway.merge(*versions)
    plain_conflicts = git(call, "merge-file", "--stdout", "ours", "base", "theirs", check=False)
    counts = Counter({"merges of the file": 1})
    counts["merges that plain git stops at"] = int(plain_conflicts > 0)
    counts["conflicts with plain git"] = plain_conflicts
    counts["merges that the driver stops at"] = int(bool(merged.conflicts))
    counts["conflicts with the driver"] = len(merged.conflicts)

    base, ours, theirs = map(facts, versions)
    changed_by_both = set()
    for module, lines in base.items():
        if lines != ours.get(module) and lines != theirs.get(module):
            changed_by_both.add(module)

    needless = 0
    disputed = set()
    for conflict in merged.conflicts:
        modules = set(MODULE.findall(conflict.base + conflict.ours + conflict.theirs))
        disputed |= modules
        if not modules or not modules <= changed_by_both:
            needless += 1
            print(f"Not about one item: {conflict}")
    counts["of those, not about one item that both changed"] = needless

    all_for_ours = [piece if isinstance(piece, str) else piece.ours for piece in merged.pieces]
    result = facts("".join(all_for_ours).encode())
    modules = {*base, *ours, *theirs}
    wrong = 0
    for module in modules - changed_by_both - disputed:
        we_left_it = ours.get(module) == base.get(module)
        expected = theirs.get(module) if we_left_it else ours.get(module)
        if result.get(module) != expected:
            wrong += 1
    counts["other facts lost, doubled or misplaced"] = wrong
    return counts


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=int, default=5)
    parser.add_argument("--closes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    rng = random.Random(options.seed)

    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clones = make_clones(folder, options.clones)
        for number in range(1, options.closes + 1):
            clone = rng.choice(clones)
            close(clone, rng, number)
            if rng.random() < CHANCE_TO_INTEGRATE:
                integrate(clone, rng.choice(["merge", "rebase"]))
        for clone in clones:
            integrate(clone, "merge")
        for call in (folder / "calls").iterdir():
            totals.update(judge(call))
    for label, total in totals.items():
        print(f"{total:5}  {label}")


if __name__ == "__main__":
    main()
