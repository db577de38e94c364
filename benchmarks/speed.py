"""Start-up and throughput, as ratios to a baseline that is timed in the same run.

Each figure is a median of whole processes, run by turns with the baseline in a throwaway home. A hook exits with 0
whatever happens, so each run is also checked for having done what its row says.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import transcripts

MB = 1024 * 1024
PRODUCT = [sys.executable, "-m", "session_close"]
# As the installed script starts it, without the cost of `-m`.
INSTALLED = [sys.executable, "-c", "import re; from session_close.__main__ import main; main()"]
BARE = [sys.executable, "-c", "pass"]
GIT = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
LOADS = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
HOOK_GOAL = 2.5
END_GOAL = 8
SLOW_RUNS = 3  # at most, of what takes seconds
FILES_AT_ONCE = 200  # on one command line
RULE = "Never run `make deploy` without asking"
STATUS = "The beta is open"
QUOTE = "layout because it is simpler"


class Command(NamedTuple):
    words: list[str]
    stdin: str = ""
    did_its_work: Callable[[str], bool] = lambda output: True


class Run(NamedTuple):
    seconds: float
    peak: float  # memory in MB; 0 where the platform does not tell
    output: bytes


def says(*texts):
    return lambda output: all(text in output for text in texts)


def is_silent(output):
    return not output


class Bench:
    """A throwaway home with one repository, in which commands are timed."""

    def __init__(self, home, runs):
        self.home = home
        self.runs = runs
        self.project = home / "shop"
        self.store = home / "store"
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.environment = kept | {"HOME": str(home), "USERPROFILE": str(home), "SESSION_CLOSE_HOME": str(self.store)}
        self.project.mkdir()
        self.run(["git", "init", "-q", "-b", "main"])
        self.commit({"README.md": "# shop\n\nA small web shop.\n"})

    def commit(self, files):
        for name, text in files.items():
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).write_text(text)
        self.run([*GIT, "add", "."])
        self.run([*GIT, "commit", "-qm", "Work on the shop"])

    def transcript(self, size=MB, records=None):
        """Write a new session's transcript, which is named after it, as the hosts' are."""
        path = self.home / "new.jsonl"
        session = transcripts.write(path, records or transcripts.made_up(1, 40), size, self.project)
        return path.rename(path.with_stem(session))

    def run(self, command, stdin=""):
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as given:
            given.write(stdin.encode())
            given.seek(0)
            started = time.perf_counter()
            process = subprocess.Popen(command, stdin=given, stdout=output, cwd=self.project, env=self.environment)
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

    def checked(self, label, command):
        run = self.run(command.words, command.stdin)
        output = run.output.decode(errors="replace")
        log = self.store / "hook.log"
        if log.exists():
            raise SystemExit(f"{label}: a hook logged {log.read_text()}")
        if not command.did_its_work(output):
            raise SystemExit(f"{label}: the command did not do its work. It printed {output[:500]!r}")
        return run

    def compare(self, label, goal, prepare, baseline=lambda: Command(BARE), *, is_slow=False):
        """Time two commands by turns. `prepare` and `baseline` each return a Command, and are not timed."""
        base_runs = []
        own_runs = []
        for _ in range(1 + (min(self.runs, SLOW_RUNS) if is_slow else self.runs)):
            base_runs.append(self.checked(label, baseline()))
            own_runs.append(self.checked(label, prepare()))
        # The first pair only warms the caches.
        base = statistics.median(run.seconds for run in base_runs[1:])
        own = statistics.median(run.seconds for run in own_runs[1:])
        peak = max(run.peak for run in own_runs[1:])
        verdict = f"  goal {goal:g}: {'met' if own / base <= goal else 'MISSED'}" if goal else ""
        print(f"  {label:<46} {own * 1000:7.0f} ms {own / base:6.2f}x {peak:4.0f} MB{verdict}", flush=True)


@contextmanager
def new_bench(runs):
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(Path(folder).resolve(), runs)


def hook(bench, name, did_its_work, **payload):
    """Prepare a hook. Its session is new unless one is named, because a session is told each line only once."""
    given = {"session_id": str(uuid.uuid4()), "cwd": str(bench.project)} | payload
    return Command([*INSTALLED, "hook", name, "--agent", "claude-code"], json.dumps(given), did_its_work)


def start(bench, expected=STATUS):
    return hook(bench, "start", says(expected, RULE), hook_event_name="SessionStart", source="startup")


def prompt(bench, text, did_its_work):
    return hook(bench, "prompt", did_its_work, hook_event_name="UserPromptSubmit", prompt=text)


def after_read(bench, name, did_its_work):
    call = {"tool_name": "Read", "tool_input": {"file_path": str(bench.project / name)}, "tool_response": {}}
    return hook(bench, "tool", did_its_work, hook_event_name="PostToolUse", **call)


def before_command(bench, command, did_its_work):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return hook(bench, "tool", did_its_work, hook_event_name="PreToolUse", **call)


def after_command(bench, command, did_its_work):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": "12 passed in 0.31s"}}
    return hook(bench, "tool", did_its_work, hook_event_name="PostToolUse", **call)


def end(bench, transcript, did_its_work):
    return hook(bench, "end", did_its_work, session_id=transcript.stem, transcript_path=str(transcript))


def records_in(bench):
    """Read the records' files. A command would do what a hook has left undone, and so hide that."""
    return {path: path.read_bytes() for path in bench.store.rglob("*.md")}


def end_of_new_session(bench, records=None):
    transcript = bench.transcript(MB, records)
    session = transcript.stem.encode()
    return end(bench, transcript, lambda _: any(session in record for record in records_in(bench).values()))


def end_again(bench, transcript):
    before = records_in(bench)
    return end(bench, transcript, lambda output: is_silent(output) and records_in(bench) == before)


def fact(number):
    return f"`load_part{number}` in `src/part{number}.py` retries twice"


def remember(bench, lines):
    """Give the project that many lines of memory: a rule, a status, and facts that name a file and its function."""
    numbers = range(lines - 2)
    code = {f"src/part{n}.py": f"def load_part{n}():\n    return {n}\n" for n in numbers}
    bench.commit(code | {"other.py": "".join(f"def other_{n}():\n    return {n}\n\n\n" for n in range(80))})
    file = Path(json.loads(bench.run([*PRODUCT, "doctor", "--json"]).output)["memory_file"])
    file.parent.mkdir(parents=True, exist_ok=True)
    facts = "".join(f"- {fact(number)}\n" for number in numbers)
    file.write_text(f"# shop\n\n## Rules\n- {RULE}\n\n## Status\n- {STATUS}\n\n## Decisions\n{facts}")
    return file


def time_hooks(bench, lines):
    print(f"Hooks with {lines:,} lines of memory, against a bare Python start")
    file = remember(bench, lines)
    speaks = says("additionalContext", fact(1))
    speaking = partial(after_read, bench, "src/part1.py", speaks)

    def after_a_commit(prepare):
        bench.commit({"VERSION": uuid.uuid4().hex})
        return prepare()

    def after_an_edit(prepare):
        """Reword Status and a fact. `prepare` gets the new words, which a hook knows only if it has read the file."""
        words = f"since build {time.time_ns() % 1_000_000}"
        file.write_text(original.replace(STATUS, f"{STATUS} {words}").replace(fact(1), f"{fact(1)} {words}"))
        return prepare(words)

    original = file.read_text()
    from_the_snapshot = {
        "start": partial(start, bench),
        "prompt, silent": partial(prompt, bench, "Make the basket page load faster", is_silent),
        "prompt, speaking": partial(prompt, bench, "Why is load_part1 so slow?", speaks),
        "tool, silent on a read": partial(after_read, bench, "other.py", is_silent),
        "tool, silent on a command": partial(after_command, bench, "pytest -q", is_silent),
        "tool, speaking": speaking,
        "tool, guarding": partial(before_command, bench, "make deploy", says('"permissionDecision": "deny"', RULE)),
        "stop, with no note": partial(hook, bench, "stop", is_silent, last_assistant_message="The tests pass."),
        "tool, speaking just after a commit": partial(after_a_commit, speaking),
    }
    for label, prepare in from_the_snapshot.items():
        bench.compare(label, HOOK_GOAL, prepare)

    stale = {
        "stale: start after a commit": partial(after_a_commit, partial(start, bench)),
        "stale: start after an edit by hand": partial(after_an_edit, partial(start, bench)),
        "stale: tool after an edit by hand": partial(
            after_an_edit, lambda words: after_read(bench, "src/part1.py", says(words))
        ),
    }
    for label, prepare in stale.items():
        bench.compare(label, None, prepare, is_slow=True)

    # A session that ends has also started, and that left a fresh snapshot.
    bench.checked("start", start(bench))
    bench.compare("end of a usual session", END_GOAL, partial(end_of_new_session, bench))


def time_session_ends(bench, corpus, records):
    print("Hooks with other sessions and 120 lines of memory, against a bare Python start")
    remember(bench, 120)
    bench.checked("start", start(bench))
    ended = bench.transcript()
    bench.checked("end", end(bench, ended, lambda _: bool(records_in(bench))))
    bench.compare("end, transcript unchanged", END_GOAL, partial(end_again, bench, ended))
    if corpus:
        real = transcripts.from_corpus(corpus)
        bench.compare("end, corpus records", END_GOAL, partial(end_of_new_session, bench, real))

    past = [str(bench.transcript(4000, transcripts.made_up(number, 2))) for number in range(records)]
    for first in range(0, records, FILES_AT_ONCE):
        bench.run([*PRODUCT, "import", *past[first : first + FILES_AT_ONCE]])
    if len(records_in(bench)) < records:
        raise SystemExit(f"Importing {records} sessions left {len(records_in(bench))} records")
    bench.compare(f"end, {records:,} records", END_GOAL, partial(end_of_new_session, bench))
    bench.compare(f"start, {records:,} records", HOOK_GOAL, partial(start, bench))


def propose(bench, scale=1):
    """Prepare `propose` with a new session and a fresh memory file, so that there is always something to propose."""
    memory = bench.home / "memory.md"
    decisions = "".join(f"- Table t{n} has key k{n}\n" for n in range(40 * scale))
    memory.write_text(f"# shop\n\n## Status\n- Beta\n\n## Decisions\n{decisions}")
    transcript = bench.transcript(scale * MB)
    kinds = ("DECISION", "STATUS_CHANGE", "DISCOVERY")
    # Lines that were written before and are gone now would count as removed by the user.
    claims = [f"Part p{uuid.uuid4().hex[:6]} uses layout" for _ in range(6 * scale)]
    events = [{"type": kinds[n % len(kinds)], "claim": claim, "quote": QUOTE} for n, claim in enumerate(claims)]
    words = [*PRODUCT, "propose", "--transcript", str(transcript), "--memory-file", str(memory), "--events", "-"]
    return Command([*words, "--json"], json.dumps(events), lambda output: bool(json.loads(output)["id"]))


def apply(bench):
    proposal = json.loads(bench.checked("propose", propose(bench)).output)
    words = [*PRODUCT, "apply", proposal["id"], "--all"]
    return Command(words, "", lambda _: "uses layout" in (bench.home / "memory.md").read_text())


def time_commands(bench):
    print("Commands, against a bare Python start; the usual session is 1 MB")
    bench.compare("--help", 8, partial(Command, [*PRODUCT, "--help"], "", says("Usage")))
    bench.compare("propose --events", 25, partial(propose, bench))
    bench.compare("apply", 25, partial(apply, bench))
    print("Against the usual size")
    label = "propose, 10 times the session, memory, events"
    bench.compare(label, 10, partial(propose, bench, 10), baseline=partial(propose, bench), is_slow=True)


def time_large_transcript(bench, shape, records, megabytes):
    print(f"Against a json.loads loop over {megabytes} MB: {shape}")
    large = bench.transcript(megabytes * MB, records)
    loop = partial(Command, [sys.executable, "-c", LOADS, str(large)])
    for options in ([], ["--json"]):
        brief = partial(Command, [*PRODUCT, "brief", "--transcript", str(large), *options], "", says("shop"))
        bench.compare(" ".join(["brief", *options]), 1.5, brief, baseline=loop, is_slow=True)
    # It leaves so large a transcript to the next command, and therefore comes last.
    bench.compare("hook end (against a bare start)", END_GOAL, partial(end, bench, large, is_silent), is_slow=True)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--lines", type=int, nargs="*", default=[120, 5000], help="sizes of memory; none skips them")
    parser.add_argument("--records", type=int, default=1000, help="how many past sessions; 0 skips them")
    parser.add_argument("--megabytes", type=int, default=200, help="the size of the large transcripts; 0 skips them")
    parser.add_argument("--skip-commands", action="store_true", help="skip --help, propose and apply")
    options = parser.parse_args(argv)
    corpus = Path(os.environ["SESSION_CLOSE_CORPUS"]) if os.environ.get("SESSION_CLOSE_CORPUS") else None

    for lines in options.lines:
        with new_bench(options.runs) as bench:
            time_hooks(bench, lines)
    if options.records:
        with new_bench(options.runs) as bench:
            time_session_ends(bench, corpus, options.records)
    if not options.skip_commands:
        with new_bench(options.runs) as bench:
            time_commands(bench)
    if options.megabytes:
        shapes = {"made-up": transcripts.made_up(3, 40), "large tool results": transcripts.made_up(4, 400)}
        if corpus:
            shapes["corpus records"] = transcripts.from_corpus(corpus)
        for shape, records in shapes.items():
            with new_bench(options.runs) as bench:
                time_large_transcript(bench, shape, records, options.megabytes)


if __name__ == "__main__":
    main()
