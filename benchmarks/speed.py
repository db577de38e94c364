"""Start-up and throughput, as ratios to a baseline that is timed in the same run.

Each figure is a median of whole processes, run by turns with the baseline in a throwaway home.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import transcripts

MB = 1024 * 1024
PRODUCT = [sys.executable, "-m", "session_close"]
# As the installed script starts it, without the cost of `-m`.
INSTALLED = [sys.executable, "-c", "import re; from session_close.__main__ import main; main()"]
BARE = [sys.executable, "-c", "pass"]
LOADS = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
RECORDS = """
from pathlib import Path
from session_close.context import Context, open_store
from session_close.flows.sessions import handoff
from session_close.model.event import Handoff
context = Context(open_store(), Path.cwd())
for n in range(1000):
    handoff(context, context.project(), Handoff(f"Task {n}", next_action="Go on"), "", f"session-{n}")
"""


class Command(NamedTuple):
    words: list[str]
    stdin: str = ""


class Run(NamedTuple):
    seconds: float
    peak: float  # memory in MB; 0 where the platform does not tell
    output: bytes


class Bench:
    """A throwaway home with one repository, in which commands are timed."""

    def __init__(self, home, runs):
        self.home = home
        self.runs = runs
        self.project = home / "shop"
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.environment = kept | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "SESSION_CLOSE_HOME": str(home / "store"),
        }
        self.project.mkdir()
        (self.project / "README.md").write_text("# shop\n\nA small web shop.\n")
        for command in ("init -q", "add .", "-c user.name=Dev -c user.email=dev@example.com commit -qm Start"):
            self.run(["git", *command.split()])
        self.usual = self.transcript(MB, transcripts.made_up(1, 40))

    def transcript(self, size, records):
        """Write a transcript that is named after its session, as the hosts' are."""
        path = self.home / "new.jsonl"
        session = transcripts.write(path, records, size, self.project)
        return path.rename(path.with_stem(session))

    def run(self, command, stdin=""):
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, cwd=self.project, env=self.environment
            )
            process.stdin.write(stdin.encode())
            process.stdin.close()
            peak = 0
            if hasattr(os, "wait4"):
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
                peak = usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024)
            if process.wait():
                raise SystemExit(f"{command} failed")
            seconds = time.perf_counter() - started
            output.seek(0)
            return Run(seconds, peak, output.read(MB))

    def compare(self, label, goal, prepare, baseline=lambda: Command(BARE), runs=None):
        """Time two commands by turns. `prepare` and `baseline` each return a Command, and are not timed."""
        base_runs = []
        own_runs = []
        for _ in range((runs or self.runs) + 1):
            base_runs.append(self.run(*baseline()))
            own_runs.append(self.run(*prepare()))
        # The first pair only warms the caches.
        base = statistics.median(run.seconds for run in base_runs[1:])
        own = statistics.median(run.seconds for run in own_runs[1:])
        peak = max(run.peak for run in own_runs[1:])
        outcome = "met" if own / base <= goal else "MISSED"
        verdict = f"goal {goal:g}: {outcome}"
        print(f"{label:<46} {own * 1000:7.0f} ms {own / base:6.2f}x {peak:4.0f} MB  {verdict}", flush=True)

    def propose(self, count=6, transcript=None, facts=40):
        """Prepare `propose` with a fresh journal and memory file, so that there is always something to propose."""
        shutil.rmtree(self.home / "store" / "journal", ignore_errors=True)
        memory = self.home / "memory.md"
        decisions = "".join(f"- Table t{n} has key k{n}\n" for n in range(facts))
        memory.write_text(f"# shop\n\n## Status\n- Beta\n\n## Decisions\n{decisions}")
        kinds = ("DECISION", "STATUS_CHANGE", "DISCOVERY")
        events = []
        for n in range(count):
            claim = f"Part p{'x' * n} uses layout"
            events.append({"type": kinds[n % len(kinds)], "claim": claim, "quote": "layout because it is simpler"})
        source = ["--transcript", str(transcript or self.usual), "--memory-file", str(memory)]
        return Command([*PRODUCT, "propose", *source, "--events", "-", "--json"], json.dumps(events))

    def apply(self):
        proposal = json.loads(self.run(*self.propose()).output)
        return Command([*PRODUCT, "apply", proposal["id"]])

    def hook(self, event, transcript=None):
        """Prepare a hook. The end hook gets a new session each time, so it always has a record to write."""
        shutil.rmtree(self.home / "store" / "tickets", ignore_errors=True)
        if event == "end" and transcript is None:
            transcript = self.transcript(MB, transcripts.made_up(1, 40))
        session = transcript.stem if transcript else "bench"
        given = {"session_id": session, "transcript_path": str(transcript), "cwd": str(self.project)}
        return Command([*PRODUCT, "hook", event], json.dumps(given))

    def remember(self, lines):
        """Give the project a memory file in which each line names a file and a function."""
        doctor = self.run([*PRODUCT, "doctor", "--json"])
        file = Path(json.loads(doctor.output)["memory_file"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"- `load_part{n}` in `src/part{n}.py` retries twice\n" for n in range(lines)))

    def tool_hook(self, tool_input):
        """Prepare the tool hook for a call on which memory has nothing to say."""
        (self.project / "other.py").write_text("".join(f"def other_{n}():\n    return {n}\n\n\n" for n in range(80)))
        given = {"session_id": "bench", "cwd": str(self.project), "hook_event_name": "PostToolUse"}
        given |= {"tool_input": tool_input, "tool_response": {"stdout": "12 passed in 0.31s"}}
        return Command([*INSTALLED, "hook", "tool"], json.dumps(given))


def time_tool_hook(bench):
    read = partial(bench.tool_hook, {"file_path": "other.py"})
    command = partial(bench.tool_hook, {"command": "pytest -q"})
    for lines in (5000, 50):
        bench.remember(lines)
        bench.compare(f"hook tool on a read, {lines:,} lines", 3, read)
        bench.compare(f"hook tool on a command, {lines:,} lines", 3, command)


def time_session_hooks(bench, corpus):
    end = partial(bench.hook, "end")
    start = partial(bench.hook, "start")
    bench.compare("hook end", 8, end)
    bench.compare("hook start", 8, start)
    bench.run([sys.executable, "-c", RECORDS])
    bench.compare("hook end, 1,000 records", 8, end)
    bench.compare("hook start, 1,000 records", 8, start)

    ended = bench.transcript(MB, transcripts.made_up(1, 40))
    bench.compare("hook end, transcript unchanged", 8, partial(bench.hook, "end", ended))
    if corpus:
        real = transcripts.from_corpus(Path(corpus))
        bench.compare("hook end, corpus records", 8, lambda: bench.hook("end", bench.transcript(MB, real)))


def time_large_transcripts(bench, corpus, megabytes):
    shapes = {"made-up": transcripts.made_up(3, 40), "large tool results": transcripts.made_up(4, 400)}
    if corpus:
        shapes["corpus records"] = transcripts.from_corpus(Path(corpus))
    for shape, records in shapes.items():
        print(f"Against a json.loads loop over {megabytes} MB: {shape}")
        large = bench.transcript(megabytes * MB, records)
        brief = [*PRODUCT, "brief", "--transcript", str(large)]
        loop = partial(Command, [sys.executable, "-c", LOADS, str(large)])
        bench.compare("brief", 1.5, partial(Command, brief), baseline=loop, runs=3)
        bench.compare("brief --json", 1.5, partial(Command, [*brief, "--json"]), baseline=loop, runs=3)
        bench.compare("hook end (against a bare start)", 8, partial(bench.hook, "end", large), runs=3)
        shutil.rmtree(bench.home / "store" / "tickets", ignore_errors=True)
        large.unlink()


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--megabytes", type=int, default=200, help="the size of the large transcripts; 0 skips them")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve(), options.runs)
        corpus = os.environ.get("SESSION_CLOSE_CORPUS")
        print("Against a bare Python start; the usual session is 1 MB")
        bench.compare("--help", 8, partial(Command, [*PRODUCT, "--help"]))
        bench.compare("propose --events", 25, bench.propose)
        bench.compare("apply", 25, bench.apply)
        time_tool_hook(bench)
        time_session_hooks(bench, corpus)

        print("Against the usual size")
        tenfold = bench.transcript(10 * MB, transcripts.made_up(2, 40))
        propose = partial(bench.propose, count=60, transcript=tenfold, facts=400)
        bench.compare("propose, 10 times the session, memory, events", 10, propose, baseline=bench.propose, runs=3)
        if options.megabytes:
            time_large_transcripts(bench, corpus, options.megabytes)


if __name__ == "__main__":
    main()
