"""Claude Code: `projects/<folder>/<session id>.jsonl`, with its subagents in `<session id>/subagents/`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.sources import claude_paths
from session_close.sources.transcripts.claude_records import RecordReader, used_fields
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.entry import Entry
from session_close.sources.transcripts.fields import string
from session_close.sources.transcripts.places import Place, Recent, matching
from session_close.sources.transcripts.stream import records

_SUBAGENT_PREFIX = "agent-"
_COMMITS = (
    r"\bgit\b[^|;&\n]{0,200}\b(?:commit|merge|tag|push|revert|cherry-pick)\b|\bgh (?:pr|release) (?:create|merge)"
)


def places(projects: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    wanted = [_comparable(claude_paths.encode(folder)) for folder in under]
    for folder in matching(projects, "*"):
        if wanted and not _may_be_near(_comparable(folder.name), wanted):
            continue
        for path in matching(folder, "*.jsonl", recent):
            if not path.stem.startswith(_SUBAGENT_PREFIX):
                yield Place(path, path.stem)


def head(path: Path) -> tuple[str, str]:
    for record in records(path, []):
        cwd = string(record.get("cwd"))
        if cwd:
            return path.stem, cwd
    return path.stem, ""


def parse(path: Path, conversation: Conversation) -> None:
    reader = RecordReader(conversation)
    reader.take(records(path, conversation.warnings, used_fields))
    reader.finish()
    if path.stem.startswith(_SUBAGENT_PREFIX) and not conversation.entries:
        conversation.id = path.stem  # a subagent's records carry the id of its parent

    for file in _subagent_files(path):
        conversation.warnings += _read_subagent(file, reader.delegated)
    work = []
    for entry in reader.delegated.entries:
        if _has_lasting_effect(entry) and not reader.rewinds.covers(entry.at):
            work.append(entry)
    if work:
        conversation.entries = _merged(conversation.entries, work)


def _comparable(folder_name: str) -> str:
    return folder_name[: claude_paths.LONGEST_NAME].lower()


def _may_be_near(name: str, wanted: list[str]) -> bool:
    """Whether a project folder's name can stand for a path in, below or above a wanted one."""
    is_encoded_path = name.startswith("-") or name[1:3] == "--"
    if not is_encoded_path:
        return True  # CLAUDE_CODE_PROJECT_DIR_NAME named it, so it may hold any session
    return any(name.startswith(one) or one.startswith(name) for one in wanted)


def _subagent_files(path: Path) -> list[Path]:
    files = []
    for folder, _, names in os.walk(path.with_suffix("") / "subagents"):
        files += [Path(folder, name) for name in names if name.endswith(".jsonl")]
    return sorted(files)


def _read_subagent(file: Path, delegated: Conversation) -> list[str]:
    """Add a subagent's calls to `delegated`, and return the warnings."""
    warnings: list[str] = []
    try:
        RecordReader(delegated, is_subagent=True).take(records(file, warnings, used_fields))
    except SessionCloseError as error:
        warnings.append(error.message)
    return [f"{file.name}: {warning}" for warning in warnings]


def _has_lasting_effect(entry: Entry) -> bool:
    if entry.mark:
        return False
    return entry.kind == "write" or bool(re.search(_COMMITS, entry.text))


def _merged(main: list[Entry], work: list[Entry]) -> list[Entry]:
    """`main` in its own order, since clocks can go backwards, with `work` placed by time."""
    work = sorted(work, key=lambda entry: entry.at)
    merged = []
    placed = 0
    for entry in main:
        while placed < len(work) and work[placed].at < entry.at:
            merged.append(work[placed])
            placed += 1
        merged.append(entry)
    return merged + work[placed:]
