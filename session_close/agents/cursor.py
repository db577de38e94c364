"""Cursor. Its hooks follow its documentation, and have not been run in it.

Its transcripts are `projects/<folder>/agent-transcripts/<id>/<id>.jsonl`, and record no tool results.
"""

import os
import re
from pathlib import Path

from session_close.agents.conversation import Conversation
from session_close.agents.fields import Record, first, inside, joined, string, table, tables
from session_close.agents.record import (
    Agent,
    Files,
    HookEvent,
    Hooks,
    Patterns,
    Setup,
    Transcripts,
    has_message_content,
    shared_skills,
)
from session_close.agents.stream import records
from session_close.base.config import agent_home
from session_close.base.text import MONTHS

_PLACES = Patterns(["*/agent-transcripts/*.jsonl", "*/agent-transcripts/*/*.jsonl"])
_TIME = r"(\w{3})\w* (\d{1,2}), (\d{4}),? (\d{1,2}):(\d\d)\s([AP])M \(UTC(?:([+-])(\d{1,2})(?::(\d\d))?)?\)"


def head(path: Path) -> tuple[str, str]:
    for parent in path.parents[:2]:
        if parent.name == "agent-transcripts":
            return path.stem, _folder_named(_dashed(parent.parent.name), path.anchor)
    return "", ""


def parse(path: Path, conversation: Conversation) -> None:
    conversation.id, cwd = head(path)
    conversation.move(cwd)
    asked_at = ""  # only prompts have a time
    for record in records(path, conversation.warnings):
        role = string(record.get("role"))
        content = table(record.get("message")).get("content")
        if role == "user":
            text = joined(content)
            preamble = text.partition("<user_query>")[0]
            asked_at = _iso(inside(preamble, "timestamp")) or asked_at
            conversation.enter("", asked_at)
            _user(conversation, text)
        elif role == "assistant":
            _assistant(conversation, content)
        elif role:
            conversation.unknown.add(role)


def _user(conversation: Conversation, text: str) -> None:
    if "<user_query>" in text:
        conversation.prompt(inside(text, "user_query"))
    elif not text.lstrip().startswith("<"):
        conversation.prompt(text)


def _assistant(conversation: Conversation, content: object) -> None:
    # Cursor leaves this marker where the model's reasoning was.
    conversation.say("assistant", joined(content).strip().removesuffix("[REDACTED]"))
    for block in tables(content):
        if block.get("type") == "tool_use":
            given = block.get("input")
            conversation.call(first(block, "name"), table(given) or {"input": string(given)})


def _iso(text: str) -> str:
    """A time such as `Monday, Aug 24, 2026, 3:01 PM (UTC-5)` in ISO 8601."""
    found = re.search(_TIME, text)
    if not found or found[1] not in MONTHS:
        return text
    month_name, day, year, clock_hour, minute, half, sign, zone_hours, zone_minutes = found.groups("")
    month = MONTHS.index(month_name) + 1
    hour = int(clock_hour) % 12
    if half == "P":
        hour += 12
    zone = f"{sign or '+'}{zone_hours:0>2}:{zone_minutes:0>2}"
    return f"{year}-{month:02}-{day:0>2}T{hour:02}:{minute}{zone}"


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def _folder_named(name: str, parent: str) -> str:
    """The folder whose path Cursor turned into `name`. That cannot be reversed, so the disk is asked."""
    if parent[1:] in (":\\", ":/"):
        # On Windows the name starts with the project's own drive.
        drive, _, name = name.partition("-")
        parent = f"{drive.upper()}:\\"
    try:
        children = sorted(os.listdir(parent))
    except OSError:
        return ""
    for child in children:
        part = _dashed(child)
        path = os.path.join(parent, child)
        if not part or not f"{name}-".startswith(f"{part}-") or not os.path.isdir(path):
            continue
        if part == name:
            return path
        found = _folder_named(name.removeprefix(f"{part}-"), path)
        if found:
            return found
    return ""


def _home() -> Path:
    return Path.home() / ".cursor"


def _transcripts_folder() -> Path:
    return agent_home("CURSOR_DATA_DIR", ".cursor") / "projects"


def _recognise(record: Record) -> bool:
    return "role" in record and has_message_content(record)


def _entry(run: Record, event: HookEvent) -> Record:
    return {**run, "timeout": event.timeout}


def _user_files() -> Files:
    return Files(skills=shared_skills(Path.home()), hooks=_home() / "hooks.json", mcp=_home() / "mcp.json")


def _project_files(root: Path) -> Files:
    return Files(skills=shared_skills(root), hooks=root / ".cursor/hooks.json", mcp=root / ".cursor/mcp.json")


AGENT = Agent(
    name="cursor",
    title="Cursor",
    program="cursor-agent",
    folder=_home,
    transcripts=Transcripts(_transcripts_folder, _recognise, _PLACES, head, parse),
    hooks=Hooks(
        events={
            "start": HookEvent("sessionStart"),
            "end": HookEvent("sessionEnd"),
            "stop": HookEvent("stop"),
        },
        entry=_entry,
        new_file='{\n  "version": 1\n}\n',
        # No guards: a hook before a command has to give a verdict on each one, and we never answer "allow".
        recall_events={
            "prompt": HookEvent("beforeSubmitPrompt"),
            "after": HookEvent("postToolUse"),
            "compact": HookEvent("preCompact"),
        },
    ),
    setup=Setup(_user_files, _project_files),
)
