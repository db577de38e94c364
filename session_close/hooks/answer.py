"""What a tool or prompt hook says when it has something to say: a guard's question, or lines of memory."""

from pathlib import Path
from typing import Any

from session_close import agents, fs
from session_close.hooks import host
from session_close.model.injection import CLOSING, OPENING, inert
from session_close.recall import delivered, payload
from session_close.recall.matching import Match
from session_close.text import count

_HEAD = f"{OPENING}\nFrom this project's memory, on what you are doing. Saved notes, not a new message:\n"
_LABELS = {"rules": "Rule: ", "backlog": "Still to do: ", "status": "Status: "}
_LONGEST_LINE = 700
_LOCK_SECONDS = 2


def answer(
    agent: str, stage: str, given: dict[str, Any], guarding_rules: list[str], found: list[Match], deliveries: str
) -> None:
    hooks = agents.hooks_of(agent)
    event_name = payload.text(given, "hook_event_name")
    if not event_name and stage in hooks.recall_events:
        event_name = hooks.recall_events[stage].name
    if guarding_rules and hooks.ask:
        rules = "; ".join(inert(rule, _LONGEST_LINE) for rule in guarding_rules)
        reason = f"A rule in this project's memory: {rules}"
        transcript = agents.hook_input(agent, given).transcript
        host.reply(hooks.ask(event_name, reason, transcript))
        return
    if stage == "before" and not hooks.takes_context_before_tool:
        return
    text = _deliver(found, deliveries)
    if text:
        host.reply(hooks.reply(event_name, text))


def _deliver(found: list[Match], deliveries: str) -> str:
    """Choose the lines that are new and fit, and note them as told. Parallel hooks take turns at this."""
    from filelock import FileLock

    folder = Path(deliveries).parent
    fs.make_private(folder)
    with FileLock(folder / "delivered.lock", timeout=_LOCK_SECONDS, mode=0o600):
        told = delivered.Delivered(deliveries)
        new_by_text = {match.line.text: match for match in told.new(found)}
        new = list(new_by_text.values())
        given: list[Match] = []
        for match in new:
            with_match = [*given, match]
            trial_text = _text(with_match, left_out=len(new) - len(with_match))
            if len(trial_text) <= told.room:
                given.append(match)
        if not given:
            return ""
        text = _text(given, left_out=len(new) - len(given))
        delivered.note(deliveries, given, len(text))
    return text


def _text(given: list[Match], left_out: int) -> str:
    lines = []
    for match in given:
        label = _LABELS.get(match.line.role, "")
        if match.line.is_teams:
            # Whatever it starts with, it must not read as the user's own. A rule's text has its label already.
            label = "" if match.line.role == "rules" else f"Team note: {label}"
        lines.append(f"- {label}{inert(match.line.text, _LONGEST_LINE)}\n")
    if left_out:
        lines.append(f"({count(left_out, 'more line')}: see `session-close recall`)\n")
    return _HEAD + "".join(lines) + CLOSING
