"""Events as JSON: the schema that models answer in, and a reader whose errors let a model correct itself."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.event import GATES, Event, EventType, Extraction, Handoff, Op, Scope
from session_close.redact import redact
from session_close.text import one_line, shorten

SIZE_LIMIT = 4 * fs.MB
MOST_EVENTS = 1000
LONGEST_TEXT = 10_000
Events = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_TEXTS = ("claim", "why", "quote", "section", "target", "project", "topic")
# What each op cannot do without. One that needs no quote needs no type either.
_NEEDED = {
    "add": ("claim", "quote"),
    "revise": ("target", "claim", "quote"),
    "complete": ("target", "claim", "quote"),
    "retire": ("target",),
    "keep": ("target",),
    "move": ("target",),
    "merge": ("claim",),
}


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
    fenced = re.fullmatch(r"\s*```(?:json)?\s(.*)```\s*", text, re.DOTALL)
    try:
        return json.loads(fenced[1] if fenced else text, strict=False)
    except RecursionError:
        raise SessionCloseError(f"{name} is nested too deeply.", 'Give {"events": [...]}.') from None
    except ValueError as error:
        problem = f"is not valid JSON: {error}" if text.strip() else "is empty"
        raise SessionCloseError(f"{name} {problem}.", 'Give {"events": [...]}, as the brief shows.') from None


def malformed(problems: Sequence[str]) -> SessionCloseError:
    more = f"\n  and {len(problems) - 20} more" if len(problems) > 20 else ""
    listed = "".join(f"\n  {problem}" for problem in problems[:20])
    return SessionCloseError(
        f"The events are malformed:{listed}{more}", "Correct them and hand all of them over again."
    )


def name_of(number: int, claim: str) -> str:
    return f"event {number}" + (f" ({shorten(claim, 40)})" if claim else "")


def given(events: Events | None) -> Extraction | None:
    """Read the events that a caller brings, as JSON text or as values."""
    if events is None:
        return None
    if isinstance(events, str):
        return parse(load(events, "The events file"))
    return parse(events)


def parse(content: Any) -> Extraction:
    """Every text is redacted here, as the session's was, so that quotes still match."""
    content = _lowered(content) if isinstance(content, dict) else {"events": content}
    listed = content.get("events")
    if not isinstance(listed, list):
        raise malformed(['"events" is missing or not a list; allowed: {"events": [...]}'])
    if len(listed) > MOST_EVENTS:
        raise SessionCloseError(f"{len(listed)} events are over the limit of {MOST_EVENTS}.", "Keep those that matter.")
    events, problems = [], []
    for number, written in enumerate(listed, 1):
        try:
            events.append(_event(written))
        except ValueError as error:
            claim = written.get("claim") if isinstance(written, dict) else ""
            problems.append(f"{name_of(number, redact(claim) if isinstance(claim, str) else '')}: {error}")
    if problems:
        raise malformed(problems)
    return Extraction(tuple(events), handoff(content.get("handoff") or {}))


def handoff(written: Any) -> Handoff:
    try:
        if not isinstance(written, dict):
            raise ValueError(f"it is not an object; allowed fields: {', '.join(Handoff._fields)}")
        fields = _lowered(written)
        decisions, threads = (_lines(fields.get(name), name) for name in ("decisions", "open_threads"))
        task, action = (_text(fields.get(name), name) for name in ("last_task", "next_action"))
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
    default_type = None if "quote" in needed else "STATUS_CHANGE"
    kind = _choice(fields.get("type") or default_type, "type", get_args(EventType))
    for name in needed:
        if not texts[name]:
            raise ValueError(f'"{name}" is missing or empty; op "{op}" needs {", ".join(needed)}')
    if op == "move" and not texts["topic"] and not texts["section"]:
        raise ValueError('"topic" is missing or empty; op "move" needs a topic or a section')
    targets = tuple(dict.fromkeys(_item_id(target) for target in _lines(fields.get("targets"), "targets")))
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
        failed_gates=_failed_gates(fields.get("gates") or {}),
        scope=_choice(fields.get("scope") or "project", "scope", get_args(Scope)),
        topic=texts["topic"],
        targets=targets,
    )


def _item_id(written: str) -> str:
    """The brief shows each id in brackets, which a model may copy."""
    return written.removeprefix("[").removesuffix("]")


def _failed_gates(written: Any) -> tuple[str, ...]:
    gates = _lowered(written) if isinstance(written, dict) else None
    if gates is None or not all(name in GATES and isinstance(passed, bool) for name, passed in gates.items()):
        raise ValueError(f'"gates" is {_shown(written)}; allowed: true or false for each of {", ".join(GATES)}')
    return tuple(gate for gate in GATES if gates.get(gate) is False)


def _lowered(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(name).strip().lower(): value for name, value in fields.items()}


def _shown(value: Any) -> str:
    return "missing" if value is None else shorten(redact(repr(value)), 60)


def _choice(value: Any, name: str, allowed: tuple[str, ...]) -> Any:
    wanted = re.sub(r"[ -]", "_", value.strip().lower()) if isinstance(value, str) else ""
    for option in allowed:
        if option.lower() == wanted:
            return option
    raise ValueError(f'"{name}" is {_shown(value)}; allowed: {", ".join(allowed)}')


def _text(value: Any, name: str) -> str:
    if value is not None and not isinstance(value, str):
        raise ValueError(f'"{name}" is {_shown(value)}; allowed: a string')
    if len(value or "") > LONGEST_TEXT:
        raise ValueError(f'"{name}" is too long; allowed: up to {LONGEST_TEXT} characters')
    return one_line(redact(value or ""))


def _lines(value: Any, name: str) -> tuple[str, ...]:
    return tuple(filter(None, (_text(line, name) for line in (value if isinstance(value, list) else [value]))))
