"""The one proposal that a catch-up ends in: what all of its sessions together change in the real files."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.context import Context
from session_close.flows.catch_up.trial import Trial
from session_close.flows.close import cleanup, index, present, reconcile
from session_close.flows.review import Review
from session_close.model.proposal import Change, ClosedSession, Proposal, Source
from session_close.reconcile import offers
from session_close.reconcile.net_changes import LineKey, line_key
from session_close.reconcile.pending import doubted
from session_close.text import count


def proposal(context: Context, trial: Trial, closes: Sequence[Proposal]) -> Proposal:
    memories = list(trial.real.values())
    changes, dropped = trial.offers.combined_with(trial.net)
    changes = _within_budgets(context, trial, changes)
    latest = closes[-1].latest_source if closes else Source()
    changes = [_with_source(change, latest) for change in changes]

    by_rules = bool(closes) and all(close.origin == "rules" for close in closes)
    extractors = dict.fromkeys(close.extractor for close in closes)
    made = Proposal(
        id=present.new_id() if changes else "",
        created=context.now(),
        origin="rules" if by_rules else "model",
        extractor=", ".join(extractors),
        projects=tuple(memory.project for memory in memories),
        sessions=_sessions(closes, trial),
        changes=offers.numbered(changes),
        dropped=tuple(dropped),
        warnings=_warnings(closes),
        input_tokens=sum(close.input_tokens for close in closes),
        output_tokens=sum(close.output_tokens for close in closes),
    )
    made = index.index(made, memories)
    made = _without_conflicts(context, made)
    return cleanup.cleanup(context, made, memories, None)


def _within_budgets(context: Context, trial: Trial, changes: list[Change]) -> list[Change]:
    result = []
    for key, memory in trial.real.items():
        own = [change for change in changes if change.project == key]
        if own:
            result += reconcile.within_budget(context, memory, own)
    return result


def _with_source(change: Change, latest: Source) -> Change:
    """Credit a change that no session made, such as a move for the budget, to the latest one."""
    if change.source.id:
        return change
    return replace(change, source=latest)


def _sessions(closes: Sequence[Proposal], trial: Trial) -> tuple[ClosedSession, ...]:
    """List the sessions, each with only those of its confirmed Status lines that no later one replaced."""
    standing: set[LineKey] = set()
    for real in trial.real.values():
        on_trial = trial.memory(real.project, real.git)
        for document, item in on_trial.items:
            standing.add(line_key(real.project.key, document.place, item.text))
    sessions = []
    for close in closes:
        closed = close.sessions[-1]
        kept = [line for line in closed.kept if line_key(line.project, line.file, line.text) in standing]
        sessions.append(replace(closed, kept=tuple(kept)))
    return tuple(sessions)


def _warnings(closes: Sequence[Proposal]) -> tuple[str, ...]:
    warnings = []
    left_open = [close for close in closes if not close.sessions[-1].projects]
    if left_open:
        warnings.append(
            f"Nothing could be proved in {count(len(left_open), 'session')}, which will stay open. "
            "Try another --extractor, or close them unread with --dismiss."
        )
    for close in closes:
        warnings += [warning for warning in close.warnings if warning != present.RULES_FOUND_NOTHING]
    return tuple(dict.fromkeys(warnings))


def _without_conflicts(context: Context, made: Proposal) -> Proposal:
    """Untick what does not fit the real files, as when they were edited meanwhile, so that the rest can be written."""
    conflicts = Review(context).preview(made).conflicts
    changes = []
    for change in made.changes:
        if change.n in conflicts:
            change = doubted(change, conflicts[change.n])
        changes.append(change)
    return replace(made, changes=tuple(changes))
