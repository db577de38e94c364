"""Search: speed over a large made-up store, and recall on a labelled corpus.

SESSION_CLOSE_CORPUS names the corpus, and SESSION_CLOSE_TEST_MODEL a model folder for the `semantic` figure.
"""

import argparse
import itertools
import json
import math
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
from session_close.agents import discovery
from session_close.base.text import DAY
from session_close.context import Context, open_store
from session_close.memory.likeness import plain
from session_close.model.event import Handoff
from session_close.model.session import Session, Turn
from session_close.projects.finder import ProjectFinder, register
from session_close.sessions.commands import import_past
from session_close.store.records import Record
from session_close.store.root import Store

TURNS_A_SESSION = 50
PROJECTS = 10
SESSIONS_A_DAY = 25
MEMORY_LINES = 50
COLD_RUNS = 21


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="0 skips the speed figures")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--words", type=int, default=30_000, help="the vocabulary; a smaller one is harder")
    options = parser.parse_args(argv)
    corpus = os.environ.get("SESSION_CLOSE_CORPUS")
    model = os.environ.get("SESSION_CLOSE_TEST_MODEL")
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


class MadeUpText:
    """Sentences whose words follow Zipf's law. None is a stop word, so most queries have a common one."""

    def __init__(self, words):
        self.chance = random.Random(1)
        self.vocabulary = []
        for _ in range(words):
            length = self.chance.randint(4, 9)
            letters = self.chance.choices("bcdfghklmnprtvaiou", k=length)
            self.vocabulary.append("".join(letters))
        weights = [1 / (rank + 20) for rank in range(words)]
        self.cumulative_weights = list(itertools.accumulate(weights))

    def sentence(self, least, most):
        length = self.chance.randint(least, most)
        words = self.chance.choices(self.vocabulary, cum_weights=self.cumulative_weights, k=length)
        return " ".join(words)

    def query(self):
        return self.sentence(2, 7)


def speed(home, turns, queries, words):
    """Fill a store with made-up sessions, and time searches of it."""
    text = MadeUpText(words)
    store = Store(home / "large")
    projects = _add_projects(store, home, text)
    sessions = max(turns // TURNS_A_SESSION, 1)
    for number in range(sessions):
        _add_session(store, projects, number, text)
    workspace = Workspace(cwd=home)
    print(f"{sessions * TURNS_A_SESSION:,} turns, {sessions:,} records and {PROJECTS} projects")

    building = _milliseconds(workspace.search, "first")
    _report("building the index", f"{building / 1000:6.1f} s")
    _add_session(store, projects, sessions, text)
    updating = _milliseconds(workspace.search, "again")
    _report("first search after a new session", f"{updating:6.0f} ms")
    _time_warm_search("warm search", workspace, text, queries)
    _time_warm_search("warm search in one project", workspace, text, queries, project="project3")
    _time_cold_command(home, text)


def _add_projects(store, home, text):
    finder = ProjectFinder(store)
    projects = []
    for number in range(PROJECTS):
        folder = home / f"project{number}"
        folder.mkdir()
        project = finder.at(folder)
        register(finder, project)
        lines = [f"- {text.sentence(6, 16)}\n" for _ in range(MEMORY_LINES)]
        Path(project.memory_dir).mkdir(parents=True)
        Path(project.memory_file).write_text("".join(lines), "utf-8")
        projects.append(project)
    return projects


def _add_session(store, projects, number, text):
    project = projects[number % PROJECTS]
    at = time.time() - number * DAY / SESSIONS_A_DAY
    name = f"session-{number}"
    turns = []
    for position in range(TURNS_A_SESSION):
        role = "user" if position % 2 == 0 else "assistant"
        turns.append(Turn(role, text.sentence(5, 75), f"{number}-{position}", at))
    store.sessions.save_conversation(Session(name, "codex", tuple(turns), at, at), [project])
    handoff = Handoff(text.sentence(10, 40))
    store.records.add(Record(project.name, project.key, "codex", name, at, "rules", handoff))


def _time_warm_search(label, workspace, text, queries, **filters):
    wall_times = []
    # The processor's time shows how much of a miss comes from other work on the machine.
    processor_times = []
    for _ in range(queries):
        query = text.query()
        before = time.process_time()
        wall_times.append(_milliseconds(workspace.search, query, **filters))
        processor_times.append((time.process_time() - before) * 1000)
    median = statistics.median(wall_times)
    p95 = _p95(wall_times)
    figures = f"{median:6.0f} ms, p95 {p95:.0f} ms ({_p95(processor_times):.0f} ms of processor time)"
    _report(label, f"{figures}  goal 50: {_verdict(p95 < 50)}")


def _time_cold_command(home, text):
    def time_python(*arguments):
        command = [sys.executable, *arguments]
        return _milliseconds(subprocess.run, command, cwd=home, check=True, capture_output=True)

    bare_times = []
    cold_times = []
    for _ in range(COLD_RUNS):
        bare_times.append(time_python("-c", "pass"))
        cold_times.append(time_python("-m", "session_close", "search", text.query()))
    cold = statistics.median(cold_times)
    ratio = cold / statistics.median(bare_times)
    _report("cold command", f"{cold:6.0f} ms, {ratio:.1f}x a bare start  goal 12: {_verdict(ratio <= 12)}")


def recall(home, corpus, model):
    """Import every transcript, and search for each labelled claim. A turn that holds its quote is the answer."""
    store_folder = home / "corpus"
    import_past(Context(open_store(store_folder), home), [corpus / "transcripts"], None, days=0)
    claims = _labelled_claims(corpus)
    questions = [(claim, answers) for claim, answers in claims if answers]
    print(f"{len(questions)} of {len(claims)} labelled claims quote a user's or an assistant's turn")

    settings = {"by words": ""}
    if model:
        settings["with the semantic model"] = model
    for label, setting in settings.items():
        (store_folder / "config.toml").write_text(f"semantic_model = {json.dumps(setting)}\n", "utf-8")
        workspace = Workspace(store_folder, cwd=home, report=print)
        ranks = [_rank_of_answer(workspace.search(claim), answers) for claim, answers in questions]
        figures = []
        for depth in (1, 5, 10):
            share = statistics.mean(rank <= depth for rank in ranks)
            figures.append(f"recall@{depth} {share:.2f}")
        _report(label, ", ".join(figures))


def _labelled_claims(corpus):
    """Pair each labelled claim with the texts of the turns that hold its quote."""
    paths = {path.stem: path for path in (corpus / "transcripts").rglob("*.json*")}
    claims = []
    for labels in sorted((corpus / "labels").glob("*.json")):
        session = discovery.read(paths[labels.stem])
        texts = [turn.text for turn in session.turns if turn.role != "tool"]
        for fact in json.loads(labels.read_text("utf-8"))["facts"]:
            quote = plain(fact["quote"])
            answers = {text for text in texts if quote in plain(text)}
            claims.append((fact["claim"], answers))
    return claims


def _rank_of_answer(hits, answers):
    for rank, hit in enumerate(hits, start=1):
        if hit.text in answers:
            return rank
    return math.inf


def _report(label, figures):
    print(f"{label:<34} {figures}")


def _p95(times):
    return statistics.quantiles(times, n=20)[-1]


def _milliseconds(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def _verdict(is_met):
    return "met" if is_met else "MISSED"


if __name__ == "__main__":
    sys.exit(main())
