"""Claude Code transcripts of any size, to time the readers on."""

import itertools
import json
import random
import uuid
from datetime import UTC, datetime

WORDS = "order cart price queue cache token retry index schema worker route batch limit upload report the a of to in"


def made_up(seed, output_lines):
    """Yield records without end: a prompt, then twenty tool calls with a remark now and then, then a summary."""
    rng = random.Random(seed)
    words = WORDS.split()

    def sentence(length):
        return " ".join(rng.choices(words, k=length)).capitalize() + "."

    for step in itertools.count():
        decision = f"We decided to use the {rng.choice(words)} {step} layout because it is simpler."
        yield _message("user", f"{decision} {sentence(30)}")
        for call in range(20):
            call_id = f"t{step}-{call}"
            path = f"src/{rng.choice(words)}/{rng.choice(words)}.py"
            if call % 4 == 0:
                use = {"type": "tool_use", "id": call_id, "name": "Edit", "input": {"file_path": path}}
            else:
                use = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": f"cat {path}"}}
            output = "\n".join(f"{n:5}  {sentence(9)}" for n in range(output_lines))
            if call % 5 == 0:
                yield _message("assistant", [{"type": "text", "text": sentence(25)}])
            yield _message("assistant", [use])
            result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
            yield _message("user", [result]) | {"toolUseResult": {"stdout": output}}
        summary = " ".join(sentence(18) for _ in range(8))
        yield _message("assistant", [{"type": "text", "text": summary}])


def from_corpus(folder):
    """Yield the corpus's own records, over and over."""
    lines = []
    for path in sorted(folder.glob("transcripts/claude-code/*.jsonl")):
        lines += path.read_bytes().splitlines()
    for line in itertools.cycle(lines):
        try:
            yield json.loads(line)
        except ValueError:
            continue


def write(path, records, size, cwd, at=None):
    """Save records as one session of `size` bytes, which starts `at` or a day ago. Returns its id."""
    session = str(uuid.uuid4())
    parent = None
    at = at or datetime.now(UTC).timestamp() - 86_400
    with path.open("w", encoding="utf-8") as file:
        written = 0
        for record in records:
            if "message" in record or "uuid" in record:
                at += 0.1
                record["parentUuid"] = parent
                record["uuid"] = str(uuid.uuid4())
                record["cwd"] = str(cwd)
                record["timestamp"] = datetime.fromtimestamp(at, UTC).isoformat()
                parent = record["uuid"]
            line = json.dumps(record | {"sessionId": session}, separators=(",", ":"))
            written += file.write(line + "\n")
            if written >= size:
                break
    return session


def _message(role, content):
    return {"type": role, "isSidechain": False, "gitBranch": "main", "message": {"role": role, "content": content}}
