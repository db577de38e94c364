"""Asking a model about a session of any length. A long one goes in parts, and no part is paid for twice."""

import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, digest, shorten
from session_close.close.extractors import calls
from session_close.close.extractors.brief import Brief, cut_point, instructions
from session_close.close.extractors.calls import Model, Reply
from session_close.model.event import Event, Extraction, Handoff, load, parse
from session_close.redact import redact

KEPT_DAYS = 7


PART_CHARACTERS = 160_000
# Part sizes are multiples of this, so that a line more or less in the memory or in git rarely moves the cuts.
_SMALLEST_PART = 1_000
# On the safe side for prose and code, and about right for Chinese and Japanese.
_BYTES_A_TOKEN = 3
# Of a small context, these shares stay free for the answer and for the list of earlier parts' events.
_ANSWER_SHARE = 1 / 4
_EARLIER_SHARE = 1 / 10


_LONGEST_COMPLAINT = 600


class Answer(Struct, frozen=True):
    """What a model found in one part, checked and redacted."""

    events: tuple[Event, ...]
    handoff: Handoff
    withdrawn: tuple[int, ...]  # the numbers of earlier parts' events that no longer hold
    also_shown: tuple[str, ...] = ()  # as in an Extraction


class KeptAnswers:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "parts"

    def get(self, key: str) -> Answer | None:
        path = self._path(key)
        try:
            if _has_expired(path):
                return None
            return msgspec.json.decode(path.read_bytes(), type=Answer)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def keep(self, key: str, answer: Answer) -> None:
        with contextlib.suppress(SessionCloseError):
            fs.write(self._path(key), msgspec.json.encode(answer), durable=False)

    def discard(self, keys: Iterable[str]) -> None:
        """Delete these answers, and any for which no second try came."""
        finished = {self._path(key) for key in keys}
        for path in list(self._folder.glob("*.json")):
            with contextlib.suppress(OSError):
                if path in finished or _has_expired(path):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"


def _has_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > KEPT_DAYS * DAY


class Part(Struct, frozen=True):
    text: str
    key: str  # names its kept answer


def plan(brief: Brief, model: Model) -> list[Part]:
    """Cut the conversation into parts.

    A part's key covers the model, the rubric, the memory and the conversation up to there. It leaves out ages and
    git's state, which change between two tries without changing what was said.
    """
    about = [model.name, instructions(), *Event.__struct_fields__]
    for memory in brief.memories:
        about.append(memory.project.key)
        about.extend(item.id for _, item in memory.items)
    key = digest(*about)
    parts = []
    for text in _fitting_parts(brief, model):
        key = digest(key, text, size=32)
        parts.append(Part(text, key))
    return parts


def latest_that_fit(lines: list[str], model: Model) -> list[str]:
    """Of the lines about earlier parts, those that a prompt has room for."""
    if not model.context_tokens:
        return lines
    room = model.context_tokens * _BYTES_A_TOKEN * _EARLIER_SHARE
    fitting: list[str] = []
    for line in reversed(lines):
        room -= _size(line)
        if room < 0:
            break
        fitting.insert(0, line)
    return fitting


def room_for_answer(prompt: str, context_tokens: int) -> int:
    """How many tokens of a context a prompt leaves."""
    return max(context_tokens - _size(prompt) // _BYTES_A_TOKEN, int(context_tokens * _ANSWER_SHARE))


def _fitting_parts(brief: Brief, model: Model) -> list[str]:
    turns = list(brief.turn_texts())
    if not model.context_tokens or not turns:
        return list(split(turns, PART_CHARACTERS))

    prompt_share = 1 - _ANSWER_SHARE - _EARLIER_SHARE
    fixed = _size(instructions()) + _size(brief.context())
    room = int(model.context_tokens * _BYTES_A_TOKEN * prompt_share) - fixed
    # Parts are cut by characters, and one character can be several bytes.
    characters = min(room, PART_CHARACTERS)
    while characters >= _SMALLEST_PART:
        characters -= characters % _SMALLEST_PART
        parts = list(split(turns, characters))
        largest = max(map(_size, parts))
        if largest <= room:
            return parts
        characters = characters * room // largest
    raise calls.failure(
        f"A context of {model.context_tokens:,} tokens leaves no room for the conversation: "
        f"the rubric and the memory take about {fixed // _BYTES_A_TOKEN:,}, and the answer needs some",
        "Give the model a larger context, and set openai_context_tokens to match.",
    )


def split(turns: Iterable[str], characters: int) -> Iterator[str]:
    """Split between turns or, in a turn too long for one part, between lines or words."""
    part = ""
    for text in turns:
        if part and len(part) + len(text) > characters:
            yield part
            part = ""
        while len(text) > characters:
            cut = cut_point(text, 0, characters)
            yield text[:cut]
            speaker = text[: text.index("]") + 1]
            text = f"{speaker} {text[cut:]}"
        part += text + "\n"
    if part:
        yield part


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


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
    content = load(text, "The answer")
    parsed = parse(content)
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
