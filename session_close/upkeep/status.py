"""`status`: what waits for the user, and what memory has done for them lately. It counts, and claims no savings."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from session_close import console
from session_close.base.text import DAY, count, iso_date, shorten
from session_close.close import guard_history
from session_close.console import json_option, project_argument
from session_close.context import Context
from session_close.hook import told
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import notes
from session_close.model.project import Project
from session_close.model.proposal import Change
from session_close.review.approval import Review
from session_close.sessions import errors, intake
from session_close.store.sessions import TrackedSession, key_of

_MOST_LISTED = 8
_MOST_SESSIONS_LISTED = 12
_NARROWEST = 60
_LONGEST_TITLE = 100
_MALFORMED = "it lacks a known kind, a claim or a quote"


class Status(Struct, frozen=True):
    project: Project
    notes: list[Change]
    ignored: list[tuple[str, str]]  # notes that lead to no change, each with the reason
    sessions: list[TrackedSession]
    proposals: list[str]
    told: Counter[str]
    stopped: Counter[str]
    went_ahead: Counter[str]
    outgrown: list[str]
    recurring: list[tuple[str, int]]  # an error, and how many sessions had it

    def data(self) -> dict[str, Any]:
        return {
            "project": self.project.name,
            "waiting": {"notes": len(self.notes), "sessions": len(self.sessions), "proposals": len(self.proposals)},
            "notes": [{"text": note.text, "session": note.source.id, "selected": note.selected} for note in self.notes],
            "ignored_notes": [{"text": text, "reason": reason} for text, reason in self.ignored],
            "sessions": [{"id": one.id, "title": one.title, "branch": one.branch} for one in self.sessions],
            "told": [{"text": text, "times": times} for text, times in self.told.most_common()],
            "stopped": [
                {"text": text, "times": times, "went_ahead": self.went_ahead[text]}
                for text, times in self.stopped.most_common()
            ],
            "outgrown": self.outgrown,
            "recurring": [{"error": error, "sessions": sessions} for error, sessions in self.recurring],
        }


def status_of(context: Context, project: Project) -> Status:
    store = context.store
    since = context.now() - told.KEPT_DAYS * DAY
    if not project.why_off:
        intake.take_in_unreported(context, project, since)
    memory = ProjectMemory(context, project, for_telling=True)
    changes, dropped = notes.merged(memory)
    malformed = [note for note in store.notes.all(project.key) if note.event is None and note.source.at > since]

    events: dict[str, Counter[str]] = defaultdict(Counter)
    for _, row in told.recent(str(store.home), project.key, context.now()):
        events[row["event"]].update(row["texts"])
    return Status(
        project=project,
        notes=[change for change in changes if change.note],
        ignored=[(one.written, _MALFORMED) for one in malformed] + [(one.claim, one.reason) for one in dropped],
        sessions=[_titled(context, one) for one in store.sessions.tracked(project.key, is_open=True)],
        proposals=[one.id for one in Review(context).waiting_in(project)],
        told=events["told"] + events["resumed"],
        stopped=events["refused"] + events["asked"],
        went_ahead=events["went-ahead"],
        outgrown=guard_history.outgrown(context, project),
        recurring=[(one.failure.line, one.sessions) for one in errors.recurring(context, project, since)],
    )


def _titled(context: Context, tracked: TrackedSession) -> TrackedSession:
    """Where the host gave a session no title, its first prompt stands in."""
    kept = None if tracked.title else context.store.sessions.conversations.find(key_of(tracked.agent, tracked.id))
    prompts = [turn.text for turn in kept.session.turns if turn.role == "user"] if kept else []
    return replace(tracked, title=shorten(prompts[0], _LONGEST_TITLE)) if prompts else tracked


def _lines(status: Status, width: int) -> Iterator[str]:
    def part(title: str, rows: list[tuple[str, str]], most: int = _MOST_LISTED) -> Iterator[str]:
        """Each row is a short label and a text, which is cut to fit."""
        room = max((len(label) for label, _ in rows[:most]), default=0)
        yield from ["", title] if rows else []
        for label, text in rows[:most]:
            yield f"  {label:<{room}}  {shorten(text, max(width - room - 4, _NARROWEST // 2))}"
        if len(rows) > most:
            yield f"  and {len(rows) - most} more"

    numbers = [(len(status.notes), "note"), (len(status.sessions), "open session"), (len(status.proposals), "proposal")]
    waiting = ", ".join(count(number, noun) for number, noun in numbers if number)
    yield f"{status.project.name}: {f'{waiting} to review' if waiting else 'nothing waits'}"
    yield from part("Notes", [("[x]" if note.selected else "[ ]", note.text) for note in status.notes])
    yield from part(
        "Notes that were ignored", [("!", f"{shorten(text, width // 2)}: {why}") for text, why in status.ignored]
    )
    sessions = [
        (f"{iso_date(one.at)}  {shorten(one.branch, 24)}".strip(), one.title or one.id) for one in status.sessions
    ]
    yield from part("Open sessions", sessions, _MOST_SESSIONS_LISTED)

    days = f"in the last {told.KEPT_DAYS} days"
    stopped = [
        (f"{times}×" + f", went ahead {status.went_ahead[text]}×" * bool(status.went_ahead[text]), text)
        for text, times in status.stopped.most_common()
    ]
    yield from part(f"Stopped {days}", stopped)
    outgrown = [("!", rule) for rule in status.outgrown]
    yield from part("Overridden three times in a row; `session-close browse` rewords or retires a rule", outgrown)
    yield from part(f"Told {days}", [(f"{times}×", text) for text, times in status.told.most_common()], 5)
    yield from part("Errors that came back", [(count(number, "session"), error) for error, number in status.recurring])
    yield f"\nNext: {_next(status)}"


def _next(status: Status) -> str:
    if status.proposals or (status.notes and not status.sessions):
        return "session-close review"
    if status.sessions:
        return shlex.join(["session-close", "catch-up", status.project.name])
    return "nothing to do."


@click.command()
@project_argument
@json_option
def status(project: str, as_json: bool) -> None:
    """Show what waits for review, and what was told, stopped and came back in the last 30 days."""
    context = console.context()
    found = context.project_if_any(project)
    if found is None:
        names = ", ".join(sorted(known.name for known in context.projects.known))
        raise click.UsageError(f"This folder is no project. Name one{f': {names}' if names else ''}.")
    made = status_of(context, found)
    if as_json:
        console.say_json(made.data())
    else:
        width = os.get_terminal_size().columns if console.has_terminal() else 0
        console.say("\n".join(_lines(made, max(width or 160, _NARROWEST))))
