"""Our own time in a catch-up of many sessions against that of few, with a scripted model that answers at once."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks import transcripts
from benchmarks.growth import report_times
from benchmarks.speed import PRODUCT, Bench
from session_close.agents import claude_paths

GROWTH = 5
SESSION_SIZE = 200_000  # bytes
QUOTE = "layout because it is simpler"
WORDS = ("amber", "birch", "cedar", "delta", "ember", "flint", "grove", "heron", "ivory", "jetty", "kelp", "lotus")


def name_for(number):
    """Spell a number in three words, as the digits of a base that has one word for each."""
    name = ""
    for _ in range(3):
        number, digit = divmod(number, len(WORDS))
        name += WORDS[digit]
    return name


def answer(prompt, number):
    """Answer as for a usual session: three new lines, a revision of one that is in memory, and a handoff."""
    name = name_for(number)
    events = []
    for part in ("queue", "cache", "index"):
        events.append({"type": "DECISION", "claim": f"The {part} of `{name}_{part}.py` is sharded", "quote": QUOTE})
    deployed = re.findall(r"Deployed: \w+", prompt)[-1]
    status = {"type": "STATUS_CHANGE", "op": "revise", "target": deployed, "claim": f"Deployed: {name}", "quote": QUOTE}
    return json.dumps({"events": [*events, status], "handoff": {"last_task": f"Sharded {name}"}})


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls += 1
        prompt = body["messages"][-1]["content"]
        message = {"role": "assistant", "content": answer(prompt, self.server.calls)}
        data = json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def seconds(home, sessions, server):
    """Time `catch-up --yes` in a new home, whose project has sessions that no hook reported."""
    home.mkdir()
    bench = Bench(home, runs=1)
    host_folder = home / ".claude" / "projects" / claude_paths.encode(str(bench.project))
    (host_folder / "memory").mkdir(parents=True)
    (host_folder / "memory" / "project_shop.md").write_text("# shop\n\n## Status\n- Deployed: nothing\n")
    (home / "store").mkdir(exist_ok=True)
    settings = f'model = "scripted"\nopenai_base_url = "http://127.0.0.1:{server.server_port}/v1"\n'
    (home / "store" / "config.toml").write_text(settings + "openai_context_tokens = 200000\n")
    for age in range(sessions, 0, -1):
        at = time.time() - age * 86_400
        draft = host_folder / "new.jsonl"
        session = transcripts.write(draft, transcripts.made_up(1, 2), SESSION_SIZE, bench.project, at)
        os.utime(draft, (at, at))
        draft.rename(draft.with_stem(session))

    server.calls = 0
    command = [*PRODUCT, "catch-up", "--extractor", "openai", "--yes"]
    start = time.perf_counter()
    subprocess.run(command, cwd=bench.project, env=bench.environment, capture_output=True, check=True)
    taken = time.perf_counter() - start
    written = "".join(file.read_text() for file in (host_folder / "memory").iterdir())
    new_lines = written.count("is sharded")
    if new_lines != 3 * server.calls or not new_lines:
        raise SystemExit(f"{server.calls} calls for {sessions} sessions wrote {new_lines} lines")
    return taken


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10, help="in the smaller catch-up")
    few = parser.parse_args(argv).sessions
    with tempfile.TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        small = seconds(Path(folder).resolve() / "small", few, server)
        large = seconds(Path(folder).resolve() / "large", few * GROWTH, server)
        server.shutdown()
    report_times(f"catch-up, from {few} to {few * GROWTH} sessions", small, large, GROWTH * 1.1)


if __name__ == "__main__":
    main()
