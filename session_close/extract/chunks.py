"""Asking a model about a session of any length. A long one goes in parts; nothing is cut."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from session_close.errors import SessionCloseError
from session_close.extract import calls, payload
from session_close.extract.brief import Brief, instructions
from session_close.extract.calls import Model, Reply
from session_close.extract.kept_answers import Answer, KeptAnswers
from session_close.extract.parts import latest_that_fit, plan
from session_close.model.event import Event, Extraction, Handoff
from session_close.redact import redact
from session_close.text import shorten

_LONGEST_COMPLAINT = 600


def extract(brief: Brief, model: Model, cache: Path, progress: Callable[[str], None]) -> Extraction:
    """Read the parts in order, each with what the earlier ones gave."""
    parts = plan(brief, model)
    context = redact(brief.context())
    kept = KeptAnswers(cache)
    found = Extraction(())
    replies: list[Reply] = []
    for number, part in enumerate(parts, 1):
        place = f"part {number} of {len(parts)}"
        answer = kept.get(part.key)
        if answer:
            progress(f"Using the answer to {place} from the last try.")
        else:
            progress(f"Reading {place} ({len(part.text):,} characters)…")
            heading = "# Conversation"
            if len(parts) > 1:
                heading += f", {place}"
            sections = [context, *_so_far(found, model), heading, part.text, "Answer with the events as JSON."]
            answer = _ask(model, "\n\n".join(sections), replies, progress)
            kept.keep(part.key, answer)
        found = _with_answer(found, answer)
    kept.discard(part.key for part in parts)
    return replace(
        found,
        input_tokens=sum(reply.input_tokens for reply in replies),
        output_tokens=sum(reply.output_tokens for reply in replies),
    )


def count_calls(brief: Brief, model: Model, cache: Path) -> int:
    kept = KeptAnswers(cache)
    return sum(kept.get(part.key) is None for part in plan(brief, model))


def _ask(model: Model, prompt: str, replies: list[Reply], progress: Callable[[str], None]) -> Answer:
    """Get one part's answer. Every reply is paid for, so each is added to `replies`."""
    may_retry = model.retries_malformed
    while True:
        reply = model.ask(instructions(), prompt)
        replies.append(reply)
        try:
            return _read_answer(reply.text)
        except SessionCloseError as error:
            if not may_retry:
                message = f"The model's reply cannot be used. {error.message}"
                raise SessionCloseError(message, calls.STILL_OPEN) from None
            complaint = shorten(error.message, _LONGEST_COMPLAINT)
        progress("The answer was malformed; asking once more…")
        prompt += f"\n\nYour last answer could not be used. {complaint}\nAnswer again, with only the JSON object."
        may_retry = False


def _read_answer(text: str) -> Answer:
    content = payload.load(text, "The answer")
    parsed = payload.parse(content)
    withdrawn = calls.field(content, "withdrawn")
    if not isinstance(withdrawn, list):
        withdrawn = []
    numbers = tuple(number for number in withdrawn if type(number) is int)
    return Answer(parsed.events, parsed.handoff, numbers)


def _with_answer(found: Extraction, answer: Answer) -> Extraction:
    """Add a part's answer to what the earlier parts gave."""
    events = []
    for number, event in enumerate(found.events, 1):
        if number not in answer.withdrawn:
            events.append(event)
    events += [event for event in answer.events if event not in events]
    handoff = answer.handoff if answer.handoff else found.handoff
    return Extraction(tuple(events), handoff)


def _so_far(found: Extraction, model: Model) -> Iterator[str]:
    """Tell the model what the earlier parts gave."""
    if found.events:
        yield "# Events from earlier parts"
        yield _numbered(found.events, model)
        yield 'Do not repeat them. If this part reverses or outdates one, put its number in "withdrawn".'
    if found.handoff != Handoff():
        yield "# Handoff from earlier parts"
        yield json.dumps(asdict(found.handoff), ensure_ascii=False)
        yield "Yours replaces it, so carry over what still holds."


def _numbered(events: Iterable[Event], model: Model) -> str:
    """List the events. A model with a small context sees only the latest; the others are still proposed."""
    lines = []
    for number, event in enumerate(events, 1):
        lines.append(f"{number}. {event.op} {event.target} {event.claim}")
    return "\n".join(latest_that_fit(lines, model))
