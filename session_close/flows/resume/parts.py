"""All that a resume could tell, as titled parts in the order of need. `fitting.py` chooses among them."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.resume import cache, drift, relevance
from session_close.flows.resume.cache import CachedMemory
from session_close.flows.resume.fitting import Entry, Part
from session_close.model.known_line import KnownLine
from session_close.model.project import Project
from session_close.redact import redact
from session_close.store.records import Record
from session_close.text import age, count, iso_date

SESSIONS = 3
_NOTES_OF_A_KIND = 3  # the decisions, and the open threads, shown of one session
ALL = 200  # as a part's share: every entry
# A line about what is at hand goes first in its part. One outside the memory file waits until all of that is in.
_AT_HAND = 1
_IN_TOPIC_FILE = -1
_Groups = dict[str, list[Entry]]
T = TypeVar("T")


def summary_lines(summary: cache.Summary) -> list[str]:
    lines = [summary.pitch] if summary.pitch else []
    if summary.stack:
        languages = []
        for language, number in summary.stack.items():
            files = count(number, "file")
            languages.append(f"{language} ({files})")
        lines.append(f"Stack: {', '.join(languages)}")
    if summary.areas:
        lines.append(f"Recent areas: {', '.join(summary.areas)}")
    return lines


class Contents:
    """The entries of one resume. What is slow to find is found once, since `parts` may be called twice."""

    def __init__(
        self, context: Context, project: Project, memory: CachedMemory, records: list[Record], prompt: str
    ) -> None:
        now = context.now()
        self.memory = memory
        self._sessions = [Entry(_session(record, memory)) for record in records]

        # Every rule is told anyway.
        not_rules = [line.in_full for line in memory.lines if line.role != "rules"]
        self._relevant = relevance.for_prompt(prompt, not_rules)

        self._drift: list[str] = attempt(context, lambda: _drift(context, project, memory), [])
        self._summary: list[str] = []
        if records or memory.has_project_lines:
            self._summary = attempt(context, lambda: _summary(context, project, now), [])

        self._status_title = "Status"
        if memory.status_at:
            self._status_title += f" ({iso_date(memory.status_at)}, {age(memory.status_at, now)})"

    def parts(self, at_hand: re.Pattern[str] | None) -> list[Part]:
        """List the parts, the most needed first. `at_hand` finds the lines that go first within a part."""
        by_role, by_heading = self._grouped_lines(at_hand)
        sessions_title = "Previous session" if len(self._sessions) == 1 else "Previous sessions"
        parts = [
            Part("Warnings", _entries(self.memory.warnings), share=ALL),
            Part("Rules", by_role["rules"], share=ALL),
            Part("Relevant to the prompt", self._relevant_entries(), share=ALL),
            Part(self._status_title, by_role["status"], share=8),
            Part("Since the last close", _entries(self._drift), share=3),
            Part("Open backlog", by_role["backlog"], share=6),
            Part("Gotchas", by_role["gotchas"], share=6, newest_last=True),
            Part(sessions_title, self._sessions, share=SESSIONS),
            Part("Decisions", by_role["decisions"], share=6, newest_last=True),
            Part("Project", _entries(self._summary), share=3),
            Part("What it does", by_role["features"], share=3, newest_last=True),
            Part("Stack", by_role["stack"], share=3),
            Part("Claude Code's memory files", self._host_file_entries(), share=20),
        ]
        for title, entries in by_heading.items():
            parts.append(Part(title, entries, share=_share_at_hand(entries)))
        return parts

    def _grouped_lines(self, at_hand: re.Pattern[str] | None) -> tuple[_Groups, _Groups]:
        """Group the lines that have a role by it, and the others by their heading."""
        by_role: _Groups = defaultdict(list)
        by_heading: _Groups = defaultdict(list)
        for line in self.memory.lines:
            if line.in_full in self._relevant and line.role != "rules":
                continue
            entry = Entry(line.in_full, line.file, _urgency(line, at_hand))
            # Another file's "Status" is that of its own subject, and not the project's.
            if line.role == "rules" or (line.role and line.kind != "host"):
                by_role[line.role].append(entry)
            else:
                by_heading[_title_of(line)].append(entry)
        return by_role, by_heading

    def _relevant_entries(self) -> list[Entry]:
        files = {line.in_full: line.file for line in self.memory.lines}
        return [Entry(text, files[text]) for text in self._relevant]

    def _host_file_entries(self) -> list[Entry]:
        entries = []
        for file, about in self.memory.host_files:
            name = os.path.basename(file)
            entries.append(Entry(f"{name}: {about}", file))
        return entries


def _entries(texts: Sequence[str]) -> list[Entry]:
    return [Entry(text) for text in texts]


def _summary(context: Context, project: Project, now: float) -> list[str]:
    summary = cache.summary(context.store, project, now)
    return summary_lines(summary)


def _urgency(line: KnownLine, at_hand: re.Pattern[str] | None) -> int:
    if at_hand and not line.from_git and at_hand.search(line.text):
        return _AT_HAND
    if line.kind in ("topic", "shared-topic", "host") and line.role != "rules":
        return _IN_TOPIC_FILE
    return 0


def _share_at_hand(entries: list[Entry]) -> int:
    return sum(entry.urgency == _AT_HAND for entry in entries)


def _title_of(line: KnownLine) -> str:
    """Give a line that has no role the heading that it has in its file."""
    if line.kind != "host":
        return (line.heading or "Notes") + (" (the team's)" if line.is_teams else "")
    name = os.path.basename(line.file)
    return f"{name}: {line.heading}" if line.heading else name


def _session(record: Record, memory: CachedMemory) -> str:
    """Describe a session. A decision that went into memory is left to memory, where it may have been replaced."""
    handoff = record.handoff
    who = record.agent if record.reviewed else f"{record.agent}, unreviewed"
    decisions = [line for line in handoff.decisions if line not in memory.decided]
    lines = [f"{iso_date(record.at)}, {who}: {handoff.last_task}"]
    lines += [f"Decided: {line}" for line in decisions[:_NOTES_OF_A_KIND]]
    lines += [f"Open: {line}" for line in handoff.open_threads[:_NOTES_OF_A_KIND]]
    if handoff.next_action:
        lines.append(f"Next: {handoff.next_action}")
    return redact("\n".join(lines))


def _drift(context: Context, project: Project, memory: CachedMemory) -> list[str]:
    lines = drift.since_last_close(project, memory)
    still_open = context.store.sessions.count_open(project.key)
    if still_open:
        sessions = count(still_open, "session")
        command = shlex.join(["session-close", project.name])
        lines.append(f"{sessions} still open; the user can close with `{command}`")
    return lines


def attempt(context: Context, make: Callable[[], T], fallback: T) -> T:
    """Make one piece of a resume. If that fails, report it and go on with `fallback`."""
    try:
        return make()
    except (SessionCloseError, OSError) as error:
        context.report(str(error))
        return fallback
