"""What a project's past says of its guards: how often a new one would have fired, and which have been outgrown."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from session_close.agents.conversation import ToolInputs
from session_close.agents.entry import Entry
from session_close.agents.fields import Record, first, table
from session_close.base import fs
from session_close.base.text import shorten
from session_close.context import Context
from session_close.deliver import snapshots
from session_close.deliver.lines import file_kind
from session_close.hook import actions, guards, told
from session_close.hook.guards import ASK, BEFORE, NEVER, Edit, Guard
from session_close.hook.hosts import Call
from session_close.hook.matching import Action
from session_close.memory.project_memory import ProjectMemory
from session_close.merging.pending import doubted
from session_close.model.project import Project
from session_close.model.proposal import FIRES_TOO_OFTEN, Change, GuardTrial, Proposal
from session_close.model.session import Turn
from session_close.sessions import intake, open_sessions

_MOST_SESSIONS = 100
# No older session is begun after this much work. By the clock, a busy machine would give other figures.
_SECONDS = 1.5
_TRANSCRIPTS = intake.Budget(largest=64 * fs.MB)
_FEWEST_TO_JUDGE_BY = 6  # sessions
_MOST_EXAMPLES = 5
_LONGEST_EXAMPLE = 160
_OVERRIDES_IN_A_ROW = 3

_Past = list[tuple[str, list[Action]]]  # a session's calls: each in redacted words, and as the hook sees it


def tried(context: Context, proposal: Proposal) -> Proposal:
    """Add to each change that makes a guard how often that would have fired."""
    changes = {change.n: change for change in proposal.changes}
    for project in () if context.store.is_tenant else proposal.projects:
        own = [one for one in proposal.changes if one.project == project.key and not one.is_verbatim]
        in_a_form = [one for one in own if guards.guards_of(one.after or "")]
        if not in_a_form:
            continue
        memory = ProjectMemory(context, project, [])
        new = [one for one in in_a_form if _is_new_guard(memory, one)]
        history = list(_history(context, project)) if new else []
        for change in new:
            named = guards.guards_of(change.text)
            trial = _trial(named, history)
            is_too_often = trial.of >= _FEWEST_TO_JUDGE_BY and trial.sessions > trial.of / 2
            # What the user typed is theirs to judge, and a "Before" costs only the agent a step.
            if is_too_often and named[0].form in (NEVER, ASK) and proposal.origin not in ("remember", "browse"):
                change = doubted(change, FIRES_TOO_OFTEN)
            changes[change.n] = replace(change, guard=trial)
    return replace(proposal, changes=tuple(changes.values()))


def outgrown(context: Context, project: Project) -> list[str]:
    """List the project's "Never" lines whose last three stops the user has all overridden."""
    stops: dict[str, list[tuple[str, str] | None]] = defaultdict(list)  # by rule: a call that stayed stopped, or None
    for log, row in told.recent(str(context.store.home), project.key, context.now()):
        for rule in row["texts"] if "call" in row else ():
            call = (log, row["call"])
            # One call is refused, then asked about, and then runs: only the last of these counts.
            stops[rule] = [earlier for earlier in stops[rule] if earlier != call]
            stops[rule].append(None if row["event"] == "went-ahead" else call)
    overridden = [rule for rule, own in stops.items() if own[-_OVERRIDES_IN_A_ROW:] == [None] * _OVERRIDES_IN_A_ROW]
    standing = snapshots.current(context, project).header["guards"] if overridden else []
    return list(dict.fromkeys(rule for rule, guard in standing if rule in overridden and guard["form"] == NEVER))


def _is_new_guard(memory: ProjectMemory, change: Change) -> bool:
    def holds_guards(place: str, section: str) -> bool:
        document = next((one for one in memory.documents if one.place == place), memory.main)
        return memory.section_in(document, section)[0] == "rules" and file_kind(memory, document) != "host"

    before, after = (list(map(vars, guards.guards_of(text or ""))) for text in (change.before, change.after))
    if before == after and holds_guards(change.file, change.section):
        return False
    return holds_guards(change.final_file, change.to_section or change.section)


def _trial(named: list[Guard], history: list[tuple[_Past, bool]]) -> GuardTrial:
    by_session = []
    for calls, has_written_text in history:
        if has_written_text or not named[0].text:
            met = [text for text, parts in calls if any(_meets(part, named) for part in parts)]
            by_session.append(met[:1] if named[0].form == BEFORE else met)  # it has its say once
    stopped = [text for met in by_session for text in met]
    examples = [shorten(text, _LONGEST_EXAMPLE) for text in list(dict.fromkeys(stopped))[:_MOST_EXAMPLES]]
    return GuardTrial(len(stopped), sum(map(bool, by_session)), len(by_session), tuple(examples))


def _meets(action: Action, named: list[Guard]) -> bool:
    return any(guard.is_met(action.commands, action.edits, action.cwd, action.folder) for guard in named)


def _history(context: Context, project: Project) -> Iterator[tuple[_Past, bool]]:
    """Yield the calls of a project's sessions, newest first, and whether they have the text that was written."""
    deadline = time.thread_time() + _SECONDS
    folders = tuple(os.path.join(os.path.realpath(folder), "") for folder in open_sessions.folders_of(project))

    def is_own(folder: str) -> bool:
        """A folder that is gone, or was on another machine, cannot be told from the project's."""
        return os.path.join(os.path.realpath(folder), "").startswith(folders) or not os.path.isdir(folder)

    counted: set[tuple[float, str]] = set()
    for candidate in open_sessions.candidates_of(context, project, only_open=False)[:_MOST_SESSIONS]:
        if time.thread_time() > deadline:
            return
        inputs: ToolInputs = []
        is_barred = context.store.sessions.may_hold_erased_text(candidate.transcript)
        transcript = candidate.transcript if _TRANSCRIPTS.allows(candidate.transcript) and not is_barred else ""
        session = open_sessions.load(context, candidate.id, transcript, 0, inputs)
        if session is None:
            continue
        # A stored conversation has the start of each command, and of an edit only the paths.
        stored = [(turn, {"command": turn.text}) for turn in session.turns if turn.kind in ("shell", "write")]
        made = stored if session.condensed else inputs
        calls = []
        for turn, arguments in made:
            if not turn.at or (turn.at, turn.text) not in counted:  # a fork has its parent's calls
                parts = [part for part in _parts(turn, arguments, session.cwd) if is_own(part.folder)]
                calls.append((turn.text, parts))
        counted.update((turn.at, turn.text) for turn, _ in made)
        # One that ran above the project's folder may have been about another project.
        if candidate.is_tracked or is_own(session.cwd) or any(parts for _, parts in calls):
            yield calls, not session.condensed


def _parts(turn: Entry | Turn, arguments: Record, cwd: str) -> list[Action]:
    """Read a call as the hook reads one that has run, in each project that it acts on."""
    payload = {"hook_event_name": "PostToolUse", "cwd": turn.cwd or cwd, "tool_input": arguments}
    action = actions.of_tool_call(Call("tool", "", payload))
    if turn.paths:
        action.commands = []
        changes = table(arguments.get("changes"))
        action.edits += [_reported(path, table(changes.get(path))) for path in turn.paths]
    return actions.by_project(action)


def _reported(path: str, change: Record) -> Edit:
    """Of a patch that a script applied, Codex keeps only a report: a new file's content, or a diff."""
    if change.get("type") == "add":
        return Edit(path, first(change, "content"))
    return actions.patched(path, first(change, "unified_diff").splitlines())
