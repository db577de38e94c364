"""Cutting a conversation into parts that fit a model's context. Nothing is left out."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from session_close.extract import calls
from session_close.extract.brief import Brief, instructions
from session_close.extract.calls import Model
from session_close.model.event import Event
from session_close.text import digest

PART_CHARACTERS = 160_000
# Part sizes are multiples of this, so that a line more or less in the memory or in git rarely moves the cuts.
_SMALLEST_PART = 1_000
# On the safe side for prose and code, and about right for Chinese and Japanese.
_BYTES_A_TOKEN = 3
# Of a small context, these shares stay free for the answer and for the list of earlier parts' events.
_ANSWER_SHARE = 1 / 4
_EARLIER_SHARE = 1 / 10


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
    """Split between turns or, in a turn too long for one part, between words."""
    part = ""
    for text in turns:
        if part and len(part) + len(text) > characters:
            yield part
            part = ""
        while len(text) > characters:
            cut = _end_of_last_word(text, characters)
            yield text[:cut]
            speaker = text[: text.index("]") + 1]
            text = f"{speaker} {text[cut:]}"
        part += text + "\n"
    if part:
        yield part


def _end_of_last_word(text: str, limit: int) -> int:
    """Where to cut: after the last space before the limit, unless that would leave the part half empty."""
    space = max(text.rfind(" ", limit // 2, limit), text.rfind("\n", limit // 2, limit))
    return space + 1 if space >= 0 else limit


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))
