"""What ten times the history costs, as ratios between two stores that are made and timed in the same run."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import transcripts
from benchmarks.speed import BARE, MB, PRODUCT, Bench
from session_close.agents import claude_paths
from session_close.store.root import Store
from session_close.store.sessions import Ticket

GROWTH = 10
SESSIONS_A_DAY = 100
SESSIONS_A_CLOSE = 10
SMALL_SESSION = 4000  # bytes
# Closes run in one process, because starting two for each would take most of the benchmark's time.
CLOSES = """
import sys
from session_close import Workspace

workspace = Workspace()
for number, transcript in enumerate(sys.stdin.read().splitlines()):
    quote = "layout because it is simpler"
    status = {"type": "STATUS_CHANGE", "claim": f"Deployed: build {number + 1}", "quote": quote}
    status |= {"op": "revise", "target": f"Deployed: build {number}"}
    proposal = workspace.propose(transcript=transcript, events=[status])
    workspace.apply(proposal.id, all=True)
"""


class History:
    """A home whose one project has had some sessions. Every tenth was closed, and revised one Status line."""

    def __init__(self, home, sessions):
        home.mkdir()
        self.bench = Bench(home, runs=1)
        self.store = home / "store"
        self.host_folder = home / ".claude" / "projects" / claude_paths.encode(str(self.bench.project))
        self.memory_file = self.host_folder / "memory" / "project_shop.md"
        self.memory_file.parent.mkdir(parents=True)
        decisions = "".join(f"- Table t{number} has key k{number}, since reports join on it\n" for number in range(60))
        self.memory_file.write_text(f"# shop\n\n## Status\n- Deployed: build 0\n\n## Decisions\n{decisions}")

        now = time.time()
        self.transcripts = []
        for age in range(sessions, 0, -1):
            self.transcripts.append(self.new_session(SMALL_SESSION, now - age * 86_400 / SESSIONS_A_DAY))
        self.closes = sessions // SESSIONS_A_CLOSE

    def new_session(self, size, at):
        draft = self.host_folder / "new.jsonl"
        session = transcripts.write(draft, transcripts.made_up(1, 2), size, self.bench.project, at)
        os.utime(draft, (at, at))
        return draft.rename(draft.with_stem(session))

    def seconds(self, *arguments, stdin=""):
        return self.bench.run([*PRODUCT, *arguments], stdin).seconds

    def close_some(self):
        chosen = self.transcripts[::SESSIONS_A_CLOSE]
        self.bench.run([sys.executable, "-c", CLOSES], "\n".join(str(path) for path in chosen))

    def hook(self, event, transcript=None):
        given = {"session_id": "next", "cwd": str(self.bench.project)}
        if transcript:
            given.update(session_id=transcript.stem, transcript_path=str(transcript))
        return self.seconds("hook", event, stdin=json.dumps(given))

    def start_hook(self):
        return self.hook("start")

    def start_hook_after_an_edit(self):
        self.memory_file.touch()
        return self.hook("start")

    def end_hook(self):
        return self.hook("end", self.new_session(SMALL_SESSION, time.time() - 60))

    def why(self):
        return self.seconds("why", "Deployed")

    def bytes_in(self, kind):
        return sum(len(row.data) for row in Store(self.store).database.rows(kind))


def report(label, figures, ratio, goal):
    verdict = "met" if ratio <= goal else "MISSED"
    print(f"{label:<40} {figures:>22} {ratio:6.2f}x  goal {goal:g}: {verdict}", flush=True)


def report_times(label, before, after, goal):
    report(label, f"{before * 1000:.0f} -> {after * 1000:.0f} ms", after / before, goal)


def report_bytes(label, before, after, goal):
    report(label, f"{before // 1000} -> {after // 1000} kB", after / before, goal)


def compare(label, measure, small, large, runs, goal):
    """Time the two stores by turns. The first run only fills the caches."""
    measure(small)
    measure(large)
    small_times = []
    large_times = []
    for _ in range(runs):
        small_times.append(measure(small))
        large_times.append(measure(large))
    report_times(label, statistics.median(small_times), statistics.median(large_times), goal)


def report_room(small, large):
    report_bytes("journal", small.bytes_in("write"), large.bytes_in("write"), 11)
    # The comparison is with keeping the memory file whole, before and after each close.
    copies = large.closes * 2 * large.memory_file.stat().st_size
    report_bytes("undo images, against whole copies", copies, large.bytes_in("images"), 0.15)


def report_backlog(history, label, sessions, size):
    """Time one start hook with ended sessions waiting, against a bare Python start."""
    sessions_kept = Store(history.store).sessions
    for _ in range(sessions):
        transcript = history.new_session(size, time.time() - 60)
        sessions_kept.leave_ticket(Ticket("claude-code", transcript.stem, str(transcript)))
    bare = statistics.median(history.bench.run(BARE).seconds for _ in range(5))
    report_times(label, bare, history.start_hook(), 45)
    sessions_kept.tickets.remove(*sessions_kept.tickets.times())


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=150, help="in the smaller store")
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        small = History(Path(folder).resolve() / "small", options.sessions)
        large = History(Path(folder).resolve() / "large", options.sessions * GROWTH)
        print(f"From {options.sessions} to {options.sessions * GROWTH} sessions, of which every tenth is closed")
        importing = ("import", "--days", "10000")
        report_times("import", small.seconds(*importing), large.seconds(*importing), 11)
        small.close_some()
        large.close_some()
        compare("hook end", History.end_hook, small, large, options.runs, 1.3)
        compare("hook start", History.start_hook, small, large, options.runs, 1.3)
        compare("hook start, after a memory edit", History.start_hook_after_an_edit, small, large, options.runs, 1.3)
        compare("why", History.why, small, large, 3, 10)
        report_room(small, large)

        print("The start hook with sessions waiting, against a bare Python start")
        report_backlog(small, "200 small sessions", 200, SMALL_SESSION)
        report_backlog(small, "8 sessions of 8 MB", 8, 8 * MB)
        report_backlog(small, "8 sessions of 20 MB", 8, 20 * MB)


if __name__ == "__main__":
    main()
