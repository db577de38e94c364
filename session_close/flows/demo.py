"""A sample project and session in a scratch folder, for the real pipeline to work on."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.git.run import git_output
from session_close.sources import claude_paths
from session_close.text import DAY, long_date


class Sample(NamedTuple):
    project: Path
    transcript: Path
    events: str


def lay_out(folder: Path) -> Sample:
    """CLAUDE_CONFIG_DIR must already point into `folder`, since the sample's memory goes where the host keeps it."""
    package = Path(__file__).parent.parent
    # The wheel carries the sample; an editable install finds it in the checkout.
    source = next(path for path in (package / "sample", package.parent / "fixtures" / "demo") if path.is_dir())
    project, now = folder / "shop", time.time()
    fs.write(project / "README.md", b"# shop\n\nA small web shop with a mobile client.\n", private=False)
    identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
    for command in (
        ("init", "-b", "main"),
        ("add", "."),
        (*identity, "commit", "--no-verify", "-m", "Add OAuth login"),
    ):
        git_output(project, *command, timeout=20)

    memory = claude_paths.memory_dir(project)
    before = (source / "before.md").read_text("utf-8").replace("LAST WEEK", long_date(now - 7 * DAY))
    fs.write(memory / "project_shop.md", before.encode(), private=False)

    records = [json.loads(line) for line in (source / "transcript.jsonl").read_text("utf-8").splitlines()]
    for number, record in enumerate(records):
        at = datetime.fromtimestamp(now - 120 * (len(records) - number), UTC)
        record |= {"cwd": str(project), "timestamp": at.isoformat()}
    fs.write(folder / "transcript.jsonl", "".join(json.dumps(record) + "\n" for record in records).encode())
    return Sample(project, folder / "transcript.jsonl", (source / "events.json").read_text("utf-8"))
