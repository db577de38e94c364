"""CLEANUP: what can go, offered unticked, and warnings about a file that has grown, gone stale or has rival lines."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import claude_paths
from session_close.base import fs
from session_close.base.text import DAY, age, count, short_id, shorten
from session_close.context import Context
from session_close.markdown import bullet
from session_close.memory import likeness, privacy
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import consolidate
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, Evidence, Proposal
from session_close.model.session import Session
from session_close.projects.touched import has_commit
from session_close.review import proposals
from session_close.review.preview import over_budget
from session_close.sessions import open_sessions

_OPEN_STEP = r"(?m)^\s*(?:[-*+]|\d+[.)]) \[ \]"
_FINISHED = r"(?im)^\s*(?:[-*+]|\d+[.)]) \[x\]|^\W*status\W+(?:done|completed?|finished|implemented)\b"


_ROLES = ("decisions", "rules", "stack")
_SHOWN_CHARACTERS = 80


_MOST_RIVAL_PAIRS = 3  # in one close, so that they do not bury its own changes


class FinishedFile(Struct, frozen=True):
    path: str
    label: str
    contents: dict[str, bytes]
    reason: str


def _finished_plans(project: Project, session: Session | None) -> Iterator[FinishedFile]:
    """Find the project's finished plans.

    All projects share one folder of plans. Ours are those that the session wrote, or that name the project.
    """
    turns = session.turns if session else ()
    written_at = {}
    last_commit = -1
    for position, turn in enumerate(turns):
        written_at.update(dict.fromkeys(turn.paths, position))
        if has_commit(turn):
            last_commit = position

    folder = claude_paths.config_dir() / "plans"
    for name in fs.names_in(folder, ".md"):
        path = str(folder / name)
        data = fs.peek(folder / name)
        text = fs.readable(data)
        is_ours = path in written_at or _names_project(text, project)
        if not is_ours or re.search(_OPEN_STEP, text):
            continue
        if re.search(_FINISHED, text):
            yield FinishedFile(path, f"plan {name}", {path: data}, "a finished plan")
        elif path in written_at and written_at[path] < last_commit:
            yield FinishedFile(path, f"plan {name}", {path: data}, "a plan whose work this session committed")


def _finished_task_lists(session_ids: Collection[str]) -> Iterator[FinishedFile]:
    """Find the sessions' task lists in which every task is completed. A list is a folder with a file for each task."""
    tasks_folder = claude_paths.config_dir() / "tasks"
    for session_id in fs.names_in(tasks_folder):
        if session_id not in session_ids:
            continue
        folder = tasks_folder / session_id
        contents = {}
        for name in fs.names_in(folder, ".json"):
            contents[str(folder / name)] = fs.peek(folder / name)
        if contents and all(_completed(data) for data in contents.values()):
            label = f"{count(len(contents), 'task')} of session {short_id(session_id)}"
            yield FinishedFile(str(folder), label, contents, "every task is completed")


def _names_project(plan: str, project: Project) -> bool:
    """Whether a plan has the project's path anywhere, or its name in the title."""
    path = rf"{re.escape(project.root)}(?![\w.-])"
    title = rf"\s*#[^\n]*(?<![\w-]){re.escape(project.name)}(?![\w-])"
    if project.root and re.search(path, plan):
        return True
    return bool(re.match(title, plan))


def _completed(data: bytes) -> bool:
    try:
        return bool(json.loads(data)["status"] == "completed")
    except (ValueError, KeyError, TypeError):
        return False


class RivalPair(Struct, frozen=True):
    warning: str
    removals: tuple[Change, Change]  # unticked, since only the team knows which line holds


def _rivals(memory: ProjectMemory, changes: Sequence[Change]) -> list[RivalPair]:
    """List the pairs of shared lines that contradict each other, unless a ticked change edits one or both were kept."""
    edited = proposals.targets_of(change for change in changes if change.selected and change.op != "move")
    facts = []
    for fact in memory.editable_items:
        item = fact.item
        is_over = item.is_finished or item.section.closed
        is_choice = item.section.role in _ROLES and not is_over and not item.line.holds_verbatim
        if is_choice and memory.is_shared(fact.document):
            facts.append(fact)
    claims = [bullet.without_reason(fact.item.text) for fact in facts]

    found = []
    for first, second in sorted(consolidate.pairs_sharing_words(claims)):
        one = facts[first]
        other = facts[second]
        if not likeness.conflict(claims[first], claims[second]) or _written_together(memory, one, other):
            continue
        removals = (_removal(memory, one, other), _removal(memory, other, one))
        if edited.isdisjoint((one.item.id, other.item.id)) and not all(map(memory.history.settled, removals)):
            warning = f"Rival lines in the shared memory: {_described(memory, one)} and {_described(memory, other)}."
            found.append(RivalPair(warning, removals))
    return found


def _written_together(memory: ProjectMemory, one: Fact, other: Fact) -> bool:
    """Whether both came in one commit, or in one close. Then their author has seen them side by side."""
    committed = memory.authors.get(one.item.id)
    if committed is not None:
        return committed == memory.authors.get(other.item.id)
    origin = memory.history.of(one.item.text).origin
    other_origin = memory.history.of(other.item.text).origin
    return origin is not None and other_origin is not None and origin.source == other_origin.source


def _removal(memory: ProjectMemory, fact: Fact, rival: Fact) -> Change:
    # The rival is the evidence, so keeping a line beside one rival does not settle the next.
    return memory.change(
        "retire",
        fact.document,
        fact.item,
        origin="cleanup",
        selected=False,
        evidence=Evidence(rival.item.text, "git"),
        warnings=("it may contradict that line; tick the one that no longer holds",),
    )


def _described(memory: ProjectMemory, fact: Fact) -> str:
    text = shorten(fact.item.text, _SHOWN_CHARACTERS)
    committed = memory.authors.get(fact.item.id)
    if committed is None:
        return f'"{text}"'
    return f'"{text}" ({committed.author}, {short_id(committed.commit)})'


def cleanup(
    context: Context, proposal: Proposal, memories: Sequence[ProjectMemory], session: Session | None
) -> Proposal:
    changes = list(proposal.changes)
    all_warnings = list(proposal.warnings)
    for memory in memories:
        own = [change for change in proposal.changes if change.project == memory.project.key]
        all_warnings += warnings(context, memory, own)
        removals: list[Change] = []
        pairs = _rivals(memory, own)
        for pair in pairs[:_MOST_RIVAL_PAIRS]:
            all_warnings.append(pair.warning)
            removals += pair.removals
        postponed = len(pairs) - _MOST_RIVAL_PAIRS
        if postponed > 0:
            all_warnings.append(f"Pairs of rival lines left for later closes: {postponed}.")
        # Cleanup alone never makes a proposal.
        if not own:
            continue
        # Ticked by themselves, these would make `--yes` close the session and leave out all of its facts.
        is_ticked = any(change.selected for change in own)
        removals += [replace(move, selected=is_ticked) for move in privacy.moves_of_strays(memory)]
        removals += finished_work(context, memory, session)
        for offer in proposals.new_offers(memory, own, removals):
            changes.append(replace(offer, source=proposal.latest_source))
    return replace(proposal, changes=proposals.numbered(changes), warnings=tuple(all_warnings))


def finished_work(context: Context, memory: ProjectMemory, session: Session | None) -> list[Change]:
    """Offer what every close can remove: old finished items, merged dumps, finished plans and task lists."""
    project = memory.project
    found = list(consolidate.finished(memory, context.config, context.now(), undated=False))
    found += consolidate.merged_dumps(memory)
    if project.root:
        plans = _finished_plans(project, session)
        task_lists = _finished_task_lists(_session_ids(memory, session))
        for file in (*plans, *task_lists):
            found.append(consolidate.deletion(memory, file.path, file.label, file.contents, file.reason))
    return [offer for offer in found if not _deletes_a_link(memory, offer)]


def _session_ids(memory: ProjectMemory, session: Session | None) -> set[str]:
    """List the sessions whose task lists can go: the closed ones, and this one or, in `tidy`, all on disk."""
    ids = {closed.source.id for closed in memory.history.sessions}
    if session:
        ids.add(session.id)
    else:
        for transcript in open_sessions.on_disk(memory.project):
            ids.add(transcript.id)
    return ids


def warnings(context: Context, memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    main = memory.main
    to_write = [change for change in changes if change.file == main.place and change.selected]
    # A file that is about to change is measured afterwards, in the preview.
    found = []
    if not to_write:
        found += over_budget(main, context.config_for(memory.project))
    changes_status = any(change.strategy == "REPLACE" for change in to_write)
    if not changes_status:
        found += _stale_status(context, memory)
    return found


def _stale_status(context: Context, memory: ProjectMemory) -> list[str]:
    latest = memory.main.status_date
    for item in memory.main.items_in("status"):
        latest = max(latest, memory.time_of(item))
    now = context.now()
    if latest and now - latest > context.config.stale_status_days * DAY:
        return [f"The Status of {memory.project.name} is stale: {age(latest, now)}."]
    return []


def _deletes_a_link(memory: ProjectMemory, offer: Change) -> bool:
    paths = [places.path_of(memory.project, place) for place, _ in offer.deletes]
    return any(os.path.islink(path) for path in paths)
