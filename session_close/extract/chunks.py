"""Asking a model about a session of any length. A long one goes in parts; nothing is cut."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.extract.brief import Brief, instructions
from session_close.model.event import Event, Extraction, Handoff
from session_close.redact import redact

PART_CHARACTERS = 160_000
STILL_OPEN = "The session stays open: try again, or use --extractor rules to work offline."


class Reply(NamedTuple):
    content: Any
    input_tokens: int
    output_tokens: int


Ask = Callable[[str, str], Reply]  # system prompt, prompt


def extract(brief: Brief, ask: Ask, progress: Callable[[str], None]) -> Extraction:
    parts = list(_parts(brief.turn_texts()))
    context = redact(brief.context())
    events: list[Event] = []
    handoff, tokens_in, tokens_out = Handoff(), 0, 0
    for number, part in enumerate(parts, 1):
        progress(f"Reading part {number} of {len(parts)} ({len(part):,} characters)…")
        heading = f"# Conversation, part {number} of {len(parts)}" if len(parts) > 1 else "# Conversation"
        prompt = [context, *_so_far(events, handoff), heading, part, "Answer with the events as JSON."]
        reply = ask(instructions(), "\n\n".join(prompt))
        try:
            found = payload.parse(reply.content)
        except SessionCloseError as error:
            raise SessionCloseError(f"The model's reply cannot be used. {error.message}", STILL_OPEN) from None
        withdrawn = reply.content.get("withdrawn") if isinstance(reply.content, dict) else None
        events = [event for n, event in enumerate(events, 1) if not (isinstance(withdrawn, list) and n in withdrawn)]
        events += [event for event in found.events if event not in events]
        handoff = found.handoff if any(found.handoff) else handoff
        tokens_in, tokens_out = tokens_in + reply.input_tokens, tokens_out + reply.output_tokens
    return Extraction(tuple(events), handoff, tokens_in, tokens_out)


def _so_far(events: list[Event], handoff: Handoff) -> Iterator[str]:
    if events:
        yield "# Events from earlier parts"
        yield "\n".join(f"{n}. {event.op} {event.target} {event.claim}" for n, event in enumerate(events, 1))
        yield 'Do not repeat them. If this part reverses or outdates one, put its number in "withdrawn".'
    if any(handoff):
        yield "# Handoff from earlier parts"
        yield json.dumps(handoff._asdict(), ensure_ascii=False)
        yield "Yours replaces it, so carry over what still holds."


def _parts(turns: Iterable[str]) -> Iterator[str]:
    """Split between turns or, in a turn too long for one part, between words."""
    part = ""
    for text in turns:
        if part and len(part) + len(text) > PART_CHARACTERS:
            yield part
            part = ""
        while len(text) > PART_CHARACTERS:
            cut = max(text.rfind(space, PART_CHARACTERS // 2, PART_CHARACTERS) for space in " \n") + 1
            yield text[: cut or PART_CHARACTERS]
            text = f"{text[: text.index(']') + 1]} {text[cut or PART_CHARACTERS :]}"
        part += text + "\n"
    if part:
        yield part
