"""Events: what an extractor says happened, the schema that models answer in, and a reader whose errors they can act on.

Nothing here has been checked against the evidence yet.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line, shorten
from session_close.redact import redact

EventType = Literal["DECISION", "STATUS_CHANGE", "DISCOVERY", "IMPLEMENTATION", "TROUBLESHOOTING", "EXPLORATION"]
Op = Literal["add", "revise", "complete", "retire", "keep", "move", "merge"]
# Where a line is kept: in the project's memory, in its file that is never shared, or in the user's personal file.
Scope = Literal["project", "private", "user"]
GATES = ("durable", "specific", "retrievable")


SIZE_LIMIT = 4 * fs.MB
MOST_EVENTS = 1000
LONGEST_TEXT = 10_000
_MOST_PROBLEMS_SHOWN = 20
Events = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_TEXTS = ("claim", "why", "quote", "section", "target", "project", "topic", "file")
# What each op cannot do without.
_NEEDED = {
    "add": ("claim", "quote"),
    "revise": ("target", "claim", "quote"),
    "complete": ("target", "claim", "quote"),
    "retire": ("target",),
    "keep": ("target",),
    "move": ("target",),
    "merge": ("claim",),
}


class Event(Struct, frozen=True):
    type: EventType
    claim: str
    quote: str
    op: Op = "add"
    section: str = ""  # a role such as "backlog", or an existing heading; empty to go by the type
    target: str = ""  # an item id from the brief
    why: str = ""
    project: str = ""
    failed_gates: tuple[str, ...] = ()
    doubt: str = ""  # the extractor's reason to leave the change unticked
    scope: Scope = "project"
    topic: str = ""  # the topic file that a line is added or moved to
    targets: tuple[str, ...] = ()  # the item ids that a merge makes one line of
    file: str = ""  # the tracked file that the quote is from, if it is not from the session
    passed_gates: tuple[str, ...] = ()  # a gate that the extractor left out is neither passed nor failed

    @property
    def all_targets(self) -> tuple[str, ...]:
        if self.op == "add":
            return ()
        return self.targets if self.op == "merge" else (self.target,)


class Handoff(Struct, frozen=True):
    last_task: str = ""
    decisions: tuple[str, ...] = ()
    open_threads: tuple[str, ...] = ()
    next_action: str = ""

    def __bool__(self) -> bool:
        return bool(self.last_task or self.decisions or self.open_threads or self.next_action)


class Extraction(Struct, frozen=True):
    events: tuple[Event, ...]
    handoff: Handoff = Handoff()
    input_tokens: int = 0
    output_tokens: int = 0
    also_shown: tuple[str, ...] = ()  # git's lines and the figures of the other sessions in the same call


def _object(properties: dict[str, Any], required: Sequence[str] = ()) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _one_of(choices: Any) -> dict[str, Any]:
    return {"type": "string", "enum": list(get_args(choices))}


def schema() -> dict[str, Any]:
    """Build the JSON schema of a model's reply. Only what a reply cannot do without is required."""
    text = {"type": "string"}
    texts = {"type": "array", "items": text}
    event = {
        "type": _one_of(EventType),
        "op": _one_of(Op),
        **dict.fromkeys(_TEXTS, text),
        "scope": _one_of(Scope),
        "targets": texts,
        "gates": _object({gate: {"type": "boolean"} for gate in GATES}, required=GATES),
    }
    reply = {
        "events": {"type": "array", "items": _object(event, required=["type"])},
        "handoff": _object({"last_task": text, "decisions": texts, "open_threads": texts, "next_action": text}),
        "withdrawn": {"type": "array", "items": {"type": "integer"}},
    }
    return _object(reply, required=["events"])


def load(text: str, name: str) -> Any:
    """Read JSON, which a model may have put in a code fence. `name` is what an error calls it."""
    fenced = re.fullmatch(r"\s*```(?:json)?\s(.*)```\s*", text, re.DOTALL)
    bare = fenced[1] if fenced else text
    try:
        return json.loads(bare, strict=False)
    except RecursionError:
        raise SessionCloseError(f"{name} is nested too deeply.", 'Give {"events": [...]}.') from None
    except ValueError as error:
        problem = f"is not valid JSON: {error}" if text.strip() else "is empty"
        raise SessionCloseError(f"{name} {problem}.", 'Give {"events": [...]}, as the brief shows.') from None


def malformed(problems: Sequence[str]) -> SessionCloseError:
    """Make the error that lists what is wrong with some events."""
    lines = ["The events are malformed:", *problems[:_MOST_PROBLEMS_SHOWN]]
    not_shown = len(problems) - _MOST_PROBLEMS_SHOWN
    if not_shown > 0:
        lines.append(f"and {not_shown} more")
    return SessionCloseError("\n  ".join(lines), "Correct them and hand all of them over again.")


def name_of(number: int, claim: str) -> str:
    """Name an event in a message."""
    if not claim:
        return f"event {number}"
    return f"event {number} ({shorten(claim, 40)})"


def given(events: Events | None) -> Extraction | None:
    """Read the events that a caller brings, as JSON text or as values."""
    if events is None:
        return None
    if isinstance(events, str):
        return parse(load(events, "The events file"))
    return parse(events)


def parse(content: Any) -> Extraction:
    """Check and read a reply. Every text is redacted here, as the session's was, so that quotes still match."""
    if not isinstance(content, dict):
        content = {"events": content}
    content = _lowered(content)
    listed = content.get("events")
    if not isinstance(listed, list):
        raise malformed(['"events" is missing or not a list; allowed: {"events": [...]}'])
    if len(listed) > MOST_EVENTS:
        raise SessionCloseError(f"{len(listed)} events are over the limit of {MOST_EVENTS}.", "Keep those that matter.")
    events = []
    problems = []
    for number, written in enumerate(listed, 1):
        try:
            events.append(_event(written))
        except ValueError as error:
            name = name_of(number, _claim_of(written))
            problems.append(f"{name}: {error}")
    if problems:
        raise malformed(problems)
    return Extraction(tuple(events), handoff(content.get("handoff") or {}))


def _claim_of(written: Any) -> str:
    """Return the claim of a malformed event, if it has one."""
    if isinstance(written, dict) and isinstance(written.get("claim"), str):
        return redact(written["claim"])
    return ""


def handoff(written: Any) -> Handoff:
    """Check and read a handoff."""
    try:
        if not isinstance(written, dict):
            raise ValueError(f"it is not an object; allowed fields: {', '.join(Handoff.__struct_fields__)}")
        fields = _lowered(written)
        decisions = _lines(fields.get("decisions"), "decisions")
        threads = _lines(fields.get("open_threads"), "open_threads")
        task = _text(fields.get("last_task"), "last_task")
        action = _text(fields.get("next_action"), "next_action")
    except ValueError as error:
        raise SessionCloseError(f"The handoff is malformed: {error}.", "Correct it and try again.") from None
    return Handoff(task, decisions, threads, action)


def _event(written: Any) -> Event:
    if not isinstance(written, dict):
        raise ValueError('it is not an object; allowed: {"type": ..., "claim": ..., "quote": ...}')
    fields = _lowered(written)
    texts = {name: _text(fields.get(name), name) for name in _TEXTS}
    op = _choice(fields.get("op") or "add", "op", get_args(Op))
    needed = _NEEDED[op]
    default_type = None if op == "add" else "STATUS_CHANGE"  # only a new line is placed by its type
    if texts["file"] and op not in ("move", "merge"):
        needed = tuple(dict.fromkeys((*needed, "quote")))
        default_type = "DISCOVERY"
    kind = _choice(fields.get("type") or default_type, "type", get_args(EventType))
    for name in needed:
        if not texts[name]:
            raise ValueError(f'"{name}" is missing or empty; op "{op}" needs {", ".join(needed)}')
    if op == "move" and not (texts["topic"] or texts["section"] or fields.get("scope") == "private"):
        raise ValueError('"topic" is missing or empty; op "move" needs a topic or a section')
    target_ids = map(_item_id, _lines(fields.get("targets"), "targets"))
    targets = tuple(dict.fromkeys(target_ids))
    if op == "merge" and len(targets) < 2:
        raise ValueError(f'"targets" is {_shown(fields.get("targets"))}; op "merge" needs a list of two or more ids')
    return Event(
        type=kind,
        claim=texts["claim"],
        quote=texts["quote"],
        op=op,
        section=texts["section"],
        target=_item_id(texts["target"]),
        why=texts["why"],
        project=texts["project"],
        failed_gates=_gates(fields.get("gates") or {}, passed=False),
        passed_gates=_gates(fields.get("gates") or {}, passed=True),
        scope=_choice(fields.get("scope") or "project", "scope", get_args(Scope)),
        topic=texts["topic"],
        targets=targets,
        file=texts["file"],
    )


def _item_id(written: str) -> str:
    """Take an id out of the brackets that the brief shows it in, which a model may copy."""
    in_brackets = re.fullmatch(r"\[(\w+)\]", written)
    return in_brackets[1] if in_brackets else written


def _gates(written: Any, *, passed: bool) -> tuple[str, ...]:
    if not _are_gates(written):
        raise ValueError(f'"gates" is {_shown(written)}; allowed: true or false for each of {", ".join(GATES)}')
    gates = _lowered(written)
    return tuple(gate for gate in GATES if gates.get(gate) is passed)


def _are_gates(written: Any) -> bool:
    if not isinstance(written, dict):
        return False
    return all(name in GATES and isinstance(passed, bool) for name, passed in _lowered(written).items())


def _lowered(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(name).strip().lower(): value for name, value in fields.items()}


def _shown(value: Any) -> str:
    if value is None:
        return "missing"
    return shorten(redact(repr(value)), 60)


def _choice(value: Any, name: str, allowed: tuple[str, ...]) -> Any:
    if isinstance(value, str):
        wanted = re.sub(r"[ -]", "_", value.strip().lower())
        for option in allowed:
            if option.lower() == wanted:
                return option
    raise ValueError(f'"{name}" is {_shown(value)}; allowed: {", ".join(allowed)}')


def _text(value: Any, name: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise ValueError(f'"{name}" is {_shown(value)}; allowed: a string')
    if len(value) > LONGEST_TEXT:
        raise ValueError(f'"{name}" is too long; allowed: up to {LONGEST_TEXT} characters')
    return one_line(redact(value))


def _lines(value: Any, name: str) -> tuple[str, ...]:
    """Read a list of texts, or a single one, without those that are empty."""
    if not isinstance(value, list):
        value = [value]
    lines = [_text(line, name) for line in value]
    return tuple(line for line in lines if line)
