"""Claude Code transcripts of any size, to time the readers on."""

import itertools
import json
import random
import uuid
from datetime import UTC, datetime

WORDS = "order cart price queue cache token retry index schema worker route batch limit upload report the a of to in"


def made_up(seed, output_lines):
    """Endless records: a prompt, then twenty tool calls with a remark now and then, then a summary."""
    rng, words = random.Random(seed), WORDS.split()

    def sentence(length):
        return " ".join(rng.choices(words, k=length)).capitalize() + "."

    for step in itertools.count():
        yield _message(
            "user", f"We decided to use the {rng.choice(words)} {step} layout because it is simpler. {sentence(30)}"
        )
        for call in range(20):
            path = f"src/{rng.choice(words)}/{rng.choice(words)}.py"
            name, arguments = ("Edit", {"file_path": path}) if call % 4 == 0 else ("Bash", {"command": f"cat {path}"})
            output = "\n".join(f"{n:5}  {sentence(9)}" for n in range(output_lines))
            if call % 5 == 0:
                yield _message("assistant", [{"type": "text", "text": sentence(25)}])
            yield _message(
                "assistant", [{"type": "tool_use", "id": f"t{step}-{call}", "name": name, "input": arguments}]
            )
            result = [{"type": "tool_result", "tool_use_id": f"t{step}-{call}", "content": output}]
            yield _message("user", result) | {"toolUseResult": {"stdout": output}}
        yield _message("assistant", [{"type": "text", "text": " ".join(sentence(18) for _ in range(8))}])


def from_corpus(folder):
    """The corpus's own records, over and over."""
    lines = [
        line
        for path in sorted(folder.glob("transcripts/claude-code/*.jsonl"))
        for line in path.read_bytes().splitlines()
    ]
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
                record |= {"parentUuid": parent, "uuid": (parent := str(uuid.uuid4())), "cwd": str(cwd)}
                record["timestamp"] = datetime.fromtimestamp(at, UTC).isoformat()
            written += file.write(json.dumps(record | {"sessionId": session}, separators=(",", ":")) + "\n")
            if written >= size:
                break
    return session


def _message(role, content):
    return {"type": role, "isSidechain": False, "gitBranch": "main", "message": {"role": role, "content": content}}
