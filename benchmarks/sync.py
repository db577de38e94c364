"""What a sync costs with many projects, through a remote on the same disk."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.speed import BARE, PRODUCT, Bench

GOAL = 1.0  # seconds, for a sync with nothing to do
# Each project is a repository with an origin, a memory file of 40 lines, an index, and some writes and records.
PROJECTS = """
import subprocess, sys
from pathlib import Path
from session_close.context import Context, open_store
from session_close.model.event import Handoff
from session_close.model.proposal import Change, Write
from session_close.projects.finder import register
from session_close.store.records import Record

context = Context(open_store(), Path.home())
lines = [f"Table t{number} has key k{number}, since reports join on it" for number in range(40)]
for number in range(int(sys.argv[1])):
    folder = Path.home() / f"app{number}"
    subprocess.run(["git", "clone", "-q", "--template=", "shop", folder], cwd=Path.home(), check=True)
    subprocess.run(["git", "remote", "set-url", "origin", f"https://example.com/app{number}"], cwd=folder, check=True)
    (folder / ".git" / "description").touch()
    project = context.projects.at(folder)
    register(context.projects, project)
    file = Path(project.memory_file)
    file.parent.mkdir(parents=True)
    file.write_text(f"# {project.name}\\n\\n## Decisions\\n" + "".join(f"- {line}\\n" for line in lines))
    file.with_name("MEMORY.md").write_text(f"- [{project.name}]({file.name})\\n")
    for close in range(int(sys.argv[2])):
        place = f"memory:{file.name}"
        changes = [Change(project=project.key, file=place, section="Decisions", op="add", after=x) for x in lines[:5]]
        write = Write(
            id=f"{number}x{close}", at=close + 1, origin="caller", extractor="events",
            projects={project.key: project.name}, files=(), applied=tuple(changes),
        )
        context.store.journal.entries.put(write.id, write, at=write.at)
        handoff = Handoff(f"Task {close}", next_action="Go on")
        context.store.records.add(
            Record(project.name, project.key, "manual", f"session-{close}", context.now(), "handoff", handoff)
        )
"""


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--closes", type=int, default=5, help="of each project")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        machines = []
        for name in ("first", "second"):
            home = Path(folder).resolve() / name
            home.mkdir()
            machines.append(Bench(home, options.runs))
        first, second = machines
        remote = str(Path(folder).resolve() / "memory.git")
        first.run(["git", "init", "-q", "--bare", remote])
        first.run([PRODUCT[0], "-c", PROJECTS, str(options.projects), str(options.closes)])

        sync = [*PRODUCT, "sync", remote, "--yes"]
        print(f"{options.projects} projects with {options.closes} closes each")
        print(f"  sending them all: {first.run(sync).seconds:.2f} s")
        print(f"  taking them all in: {second.run(sync).seconds:.2f} s")
        for label, machine in (("on the first machine", first), ("on the second", second)):
            report_idle(label, machine, sync)


def report_idle(label, machine, sync):
    seconds = []
    bare = []
    for _ in range(machine.runs):
        run = machine.run(sync)
        assert run.output.startswith(b"Already in sync"), run.output
        seconds.append(run.seconds)
        bare.append(machine.run(BARE).seconds)
    median = statistics.median(seconds)
    ratio = median / statistics.median(bare)
    print(f"  nothing to do, {label}: {median:.2f} s, or {ratio:.0f} bare Python starts (goal: {GOAL:g} s)")


if __name__ == "__main__":
    main()
