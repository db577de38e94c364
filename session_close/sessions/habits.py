"""What most of a project's recent sessions meet, such as paths and commands. Only checksums are kept."""

import os
from collections import Counter
from collections.abc import Iterator

from session_close.agents import failures
from session_close.base import shell
from session_close.context import Context
from session_close.hook import keys
from session_close.model.project import Project
from session_close.model.session import Session

_MOST_SESSIONS = 20
_FEWEST_SESSIONS = 5
_MOST_TURNS = 500
_LAST_LINES = 200  # of an output
_MOST_HARMLESS_LINES = 60

_Met = dict[str, tuple[float, set[int]]]  # by session: when it ended, and its marks


def note(context: Context, project: Project, session: Session) -> None:
    """Keep what a session that is being taken in has met. One without a tool call had no work to meet anything in."""
    if any(turn.role == "tool" for turn in session.turns):
        met = _met(context, project) | {session.key: (session.ended, set(map(keys.mark, _texts(session, project))))}
        latest = sorted(met.items(), key=lambda entry: entry[1][0])[-_MOST_SESSIONS:]
        context.store.keep_cached(f"met {project.key}", dict(latest))


def usual(context: Context, project: Project) -> list[int]:
    met = _met(context, project).values()
    sessions_with = Counter(mark for _, marks in met for mark in marks)
    needed = max(_FEWEST_SESSIONS, len(met) // 2 + 1)
    return sorted(mark for mark, number in sessions_with.items() if number >= needed)


def _met(context: Context, project: Project) -> _Met:
    return context.store.cached(f"met {project.key}", _Met) or {}


def _texts(session: Session, project: Project) -> Iterator[str]:
    tokens = set()
    harmless: dict[str, None] = {}  # lines that read like errors, from commands that passed
    for turn in session.turns[:_MOST_TURNS]:
        if turn.role == "assistant":
            continue
        text = turn.text[: keys.PROMPT_START]
        for words in shell.programs(text) if turn.kind == "shell" else ():
            yield from keys.pairs(words)
        if turn.kind == "shell" and not turn.failed and "|" not in turn.text and failures.job_of(turn.text):
            harmless |= dict.fromkeys(filter(keys.tells_of_failure, turn.output.splitlines()[-_LAST_LINES:]))
        error = turn.output[: keys.PROMPT_START] if turn.failed else ""
        tokens.update(keys.tokens(" ".join([text, *turn.paths, error]).replace(os.sep, "/")))
    for line in list(harmless)[:_MOST_HARMLESS_LINES]:
        yield from keys.neighbours(keys.plain_phrase(line[: keys.PROMPT_START]))
    for token in tokens:
        parts = token.removeprefix(project.checkout.replace(os.sep, "/")).rstrip(".").strip("/").split("/")
        for depth in range(1, len(parts) + 1):
            yield from keys.endings(parts[:depth])
        yield from parts[-1].split(".")
