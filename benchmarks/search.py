"""Search: speed over a large made-up store, and recall on a labelled corpus.

SESSION_CLOSE_CORPUS names the corpus, and SESSION_CLOSE_TEST_MODEL a model folder for the `semantic` figure.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from session_close import Workspace
from session_close.context import Context, open_store
from session_close.flows.sessions import import_past
from session_close.model.event import Handoff
from session_close.model.session import Session, Turn
from session_close.projects.finder import ProjectFinder
from session_close.projects.register import register
from session_close.reconcile.evidence import plain
from session_close.sources import transcripts
from session_close.store.records import Record
from session_close.store.root import Store
from session_close.text import DAY

TURNS_A_SESSION = 50
PROJECTS = 10


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="0 skips the speed figures")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--words", type=int, default=30_000, help="the vocabulary; a smaller one is harder")
    options = parser.parse_args(argv)
    corpus, model = (os.environ.get(f"SESSION_CLOSE_{name}") for name in ("CORPUS", "TEST_MODEL"))
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        own = {"HOME": str(home), "USERPROFILE": str(home), "SESSION_CLOSE_HOME": str(home / "large")}
        with mock.patch.dict(os.environ, kept | own, clear=True):
            if options.turns:
                speed(home, options.turns, options.queries, options.words)
            if corpus:
                recall(home, Path(corpus), model)
            else:
                print("Recall skipped. Set SESSION_CLOSE_CORPUS to a labelled corpus folder.")
    return 0


def speed(home, turns, queries, words):
    """Words follow Zipf's law in turns and queries alike and none is a stop word, so most queries have a common one."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("bcdfghklmnprtvaiou", k=chance.randint(4, 9))) for _ in range(words)]
    weights = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(vocabulary))))

    def sentence(least, most):
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=chance.randint(least, most)))

    store = Store(home / "large")
    finder, projects = ProjectFinder(store), []
    for number in range(PROJECTS):
        (home / f"project{number}").mkdir()
        projects.append(project := finder.at(home / f"project{number}"))
        register(finder, project)
        Path(project.memory_dir).mkdir(parents=True)
        Path(project.memory_file).write_text("".join(f"- {sentence(6, 16)}\n" for _ in range(50)), "utf-8")

    def add_session(number):
        project, at, name = projects[number % PROJECTS], time.time() - number * DAY / 25, f"session-{number}"
        roles = zip(range(TURNS_A_SESSION), itertools.cycle(("user", "assistant")))
        said = tuple(Turn(role, sentence(5, 75), f"{number}-{n}", at) for n, role in roles)
        store.sessions.save_conversation(Session(name, "codex", said, at, at), [project])
        store.records.add(Record(project.name, project.key, "codex", name, at, "rules", Handoff(sentence(10, 40))))

    sessions = max(turns // TURNS_A_SESSION, 1)
    for number in range(sessions):
        add_session(number)
    workspace = Workspace(cwd=home)
    print(f"{sessions * TURNS_A_SESSION:,} turns, {sessions:,} records and {PROJECTS} projects")
    print(f"{'building the index':<34} {_timed(workspace.search, 'first') / 1000:6.1f} s")
    add_session(sessions)
    print(f"{'first search after a new session':<34} {_timed(workspace.search, 'again'):6.0f} ms")
    for label, filters in (("warm search", {}), ("warm search in one project", {"project": "project3"})):
        wall, processor = [], []
        for _ in range(queries):
            query, before = sentence(2, 7), time.process_time()
            wall.append(_timed(workspace.search, query, **filters))
            processor.append((time.process_time() - before) * 1000)
        # The processor's time shows how much of a miss comes from other work on the machine.
        p95, own = (statistics.quantiles(times, n=20)[-1] for times in (wall, processor))
        figures = f"{statistics.median(wall):6.0f} ms, p95 {p95:.0f} ms ({own:.0f} ms of processor time)"
        print(f"{label:<34} {figures}  goal 50: {_verdict(p95 < 50)}")

    def process(*arguments):
        return _timed(subprocess.run, [sys.executable, *arguments], cwd=home, check=True, capture_output=True)

    pairs = [(process("-c", "pass"), process("-m", "session_close", "search", sentence(2, 7))) for _ in range(21)]
    bare, cold = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{'cold command':<34} {cold:6.0f} ms, {cold / bare:.1f}x a bare start  goal 12: {_verdict(cold / bare <= 12)}"
    )


def recall(home, corpus, model):
    """Every transcript is imported. A labelled claim is the query, and a turn that holds its quote is the answer."""
    paths = {path.stem: path for path in (corpus / "transcripts").rglob("*.json*")}
    import_past(Context(open_store(home / "corpus"), home), [corpus / "transcripts"], None, days=0)
    questions, labelled = [], 0
    for labels in sorted((corpus / "labels").glob("*.json")):
        turns = [turn.text for turn in transcripts.read(paths[labels.stem]).turns if turn.role != "tool"]
        for fact in json.loads(labels.read_text("utf-8"))["facts"]:
            labelled += 1
            if answers := {text for text in turns if plain(fact["quote"]) in plain(text)}:
                questions.append((fact["claim"], answers))
    print(f"{len(questions)} of {labelled} labelled claims quote a user's or an assistant's turn")
    for label, setting in {"by words": "", **({"with the semantic model": model} if model else {})}.items():
        (home / "corpus" / "config.toml").write_text(f"semantic_model = {json.dumps(setting)}\n", "utf-8")
        workspace = Workspace(home / "corpus", cwd=home, report=print)
        found = [[hit.text in answers for hit in workspace.search(claim)] for claim, answers in questions]
        figures = (f"recall@{k} {statistics.mean(any(hits[:k]) for hits in found):.2f}" for k in (1, 5, 10))
        print(f"{label:<34} {', '.join(figures)}")


def _timed(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def _verdict(is_met):
    return "met" if is_met else "MISSED"


if __name__ == "__main__":
    sys.exit(main())
