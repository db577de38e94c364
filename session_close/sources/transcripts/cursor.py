"""Cursor: `projects/<folder>/agent-transcripts/<id>/<id>.jsonl`. It records no results, no ids and no folder."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import first, inside, joined, string, table, tables
from session_close.sources.transcripts.places import Place, Recent, matching
from session_close.sources.transcripts.stream import all_fields, records
from session_close.text import MONTHS

_TIME = r"(\w{3})\w* (\d{1,2}), (\d{4}),? (\d{1,2}):(\d\d)\s([AP])M \(UTC(?:([+-])(\d{1,2})(?::(\d\d))?)?\)"


def places(projects: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    for pattern in ("*/agent-transcripts/*.jsonl", "*/agent-transcripts/*/*.jsonl"):
        for path in matching(projects, pattern, recent):
            if path.parent.name != "subagents":
                yield Place(path, path.stem)


def head(path: Path) -> tuple[str, str]:
    folder = next((parent.parent for parent in path.parents[:2] if parent.name == "agent-transcripts"), None)
    return (path.stem, _folder_named(_dashed(folder.name), path.anchor)) if folder else ("", "")


def parse(path: Path, conversation: Conversation) -> None:
    conversation.id, cwd = head(path)
    conversation.move(cwd)
    asked_at = ""
    for record in records(path, conversation.warnings, all_fields):
        content = table(record.get("message")).get("content")
        if record.get("role") == "user":
            text = joined(content)
            asked_at = _iso(inside(text.partition("<user_query>")[0], "timestamp")) or asked_at
            conversation.enter("", asked_at)
            if "<user_query>" in text or not text.lstrip().startswith("<"):
                conversation.prompt(inside(text, "user_query") if "<user_query>" in text else text)
        elif record.get("role") == "assistant":
            # Cursor leaves this marker where the model's reasoning was.
            conversation.say("assistant", joined(content).strip().removesuffix("[REDACTED]"))
            for block in tables(content):
                if block.get("type") == "tool_use":
                    arguments = table(block.get("input")) or {"input": string(block.get("input"))}
                    conversation.call(first(block, "name"), arguments)


def _iso(text: str) -> str:
    """From `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    found = re.search(_TIME, text)
    if not found or found[1] not in MONTHS:
        return text
    month, day, year, hour, minute, half, sign, hours, minutes = found.groups("")
    clock = f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}{sign or '+'}{hours:0>2}:{minutes:0>2}"
    return f"{year}-{MONTHS.index(month) + 1:02}-{day:0>2}T{clock}"


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def _folder_named(name: str, parent: str) -> str:
    """The folder whose path Cursor turned into `name`. That cannot be reversed, so the disk is asked."""
    if parent[1:2] == ":" and len(parent) == 3:
        name, parent = name[2:], f"{name[:1].upper()}:\\"
    try:
        children = sorted(os.listdir(parent))
    except OSError:
        return ""
    for child in children:
        part, path = _dashed(child), os.path.join(parent, child)
        if part and f"{name}-".startswith(f"{part}-") and os.path.isdir(path):
            found = path if part == name else _folder_named(name[len(part) + 1 :], path)
            if found:
                return found
    return ""
