"""`search`: one ranked list, in which kind and age count beside the words."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, iso_date
from session_close.context import Context, Report
from session_close.model.event import EventType
from session_close.search import index, scores, terms
from session_close.search.index import KINDS, Filters, Hit, Indexed
from session_close.search.sources import survey
from session_close.store.root import Store

if TYPE_CHECKING:
    from session_close.merging.consolidate import Paraphrases
    from session_close.search.meaning import Encoder

# A fact has no neighbours to lift it, so it gets what a turn gets from them at most.
_FACT_WEIGHT = 1.75
# Facts and records repeat their conversations, so each further one counts for less and they cannot fill the list.
_FURTHER_HIT_WEIGHTS = {"fact": 0.9, "superseded": 0.8, "record": 0.7, "conversation": 1.0}
_LEAST_WEIGHT = 0.55
# Age decides between like matches. It never puts a good match below a poor one.
_LEAST_DECAY = 0.7
# A current fact that holds this much of the query is the reviewed answer to it.
_ANSWER_COVERAGE = 0.6


TYPES = (*KINDS, *(name.lower() for name in get_args(EventType)))
# How many more than the limit are ranked, since age and kind still change the order.
_SPARE = 50
# For each turn that is ranked, how many have their neighbours scored.
_CONTEXT = 4
_NO_FILTERS = Filters()


class Scored(Struct, frozen=True):
    """An entry that a query found."""

    entry: Indexed
    score: float
    coverage: float  # the share of the query's weight that it holds

    def weighted(self, weight: float) -> "Scored":
        return replace(self, score=self.score * weight)


def rank(found: Iterable[Scored], config: Config, now: float) -> list[Scored]:
    """Put the best hit first, by score, age and kind."""
    aged = [hit.weighted(_decay(hit.entry.at, config, now)) for hit in found]
    distinct = _distinct(_best_first(aged))
    ranked = _best_first(_weighted_by_kind(distinct))
    return _answer_first(ranked)


def _decay(at: float, config: Config, now: float) -> float:
    days_old = (now - at) / DAY
    periods = max(0.0, days_old - config.decay_after_days) / config.decay_period_days
    return max(float(config.decay_factor**periods), _LEAST_DECAY)


def _best_first(hits: list[Scored]) -> list[Scored]:
    return sorted(hits, key=lambda hit: (-hit.score, -hit.entry.at))


def _distinct(hits: list[Scored]) -> list[Scored]:
    """Keep the first of each hit: a fork repeats turns, and two projects can share a topic file."""
    firsts: dict[tuple[str, str, str], Scored] = {}
    for hit in hits:
        entry = hit.entry
        firsts.setdefault((entry.kind, entry.text, entry.turn or entry.source), hit)
    return list(firsts.values())


def _weighted_by_kind(hits: list[Scored]) -> list[Scored]:
    weighted = []
    earlier: Counter[str] = Counter()
    for hit in hits:
        kind = hit.entry.kind
        weight = max(_FURTHER_HIT_WEIGHTS[kind] ** earlier[kind], _LEAST_WEIGHT)
        if kind == "fact":
            weight *= _FACT_WEIGHT
        weighted.append(hit.weighted(weight))
        earlier[kind] += 1
    return weighted


def _answer_first(hits: list[Scored]) -> list[Scored]:
    for hit in hits:
        if hit.entry.kind == "fact" and hit.coverage >= _ANSWER_COVERAGE:
            others = [other for other in hits if other is not hit]
            return [replace(hit, score=hits[0].score), *others]
    return hits


def search(
    context: Context, query: str, limit: int, project_name: str = "", filters: Filters = _NO_FILTERS
) -> list[Hit]:
    """Search one project or, if none is named, all of them. The best hit comes first."""
    if context.store.is_tenant and not context.store.home.exists():
        return []  # the index would create the tenant
    cwd = context.cwd
    if project_name:
        project = context.project(project_name)
        filters = replace(filters, project_key=project.key)
        cwd = Path(project.root) if project.root else cwd
    if limit < 1:
        raise SessionCloseError(f"The limit is {limit}.", "It must be a whole number from 1.")
    filters = _checked(filters)
    query_terms = terms.of_query(query)
    if not query_terms:
        return []

    store = context.store
    encoder = _encoder(store, context.report)
    most = limit + _SPARE

    def find(db: sqlite3.Connection) -> list[Scored]:
        matches = scores.bm25(db, query_terms, filters)
        by_id = scores.in_context(matches.scores, _CONTEXT * most)
        if encoder:
            from session_close.search import meaning

            by_id = meaning.blended(db, encoder, query, by_id, filters, context.report)
        found = []
        for entry_id, entry in scores.best(db, by_id, filters, most).items():
            coverage = matches.coverage.get(entry_id, 0.0)
            found.append(Scored(entry, by_id[entry_id], coverage))
        return found

    found = index.Index(store.cache).use(partial(survey, context, cwd), find, writes=encoder is not None)
    ranked = rank(found, store.config, context.now())
    return [_hit(store, scored) for scored in ranked[:limit]]


def paraphrases(store: Store, report: Report) -> "Paraphrases | None":
    """Return a finder of lines that say the same, if the semantic model is turned on and works."""
    encoder = _encoder(store, report)
    return encoder.paraphrases if encoder else None


def _encoder(store: Store, report: Report) -> "Encoder | None":
    if not store.config.semantic_model:
        return None
    try:
        from session_close.search import meaning

        return meaning.load(store.config.semantic_model)
    except ImportError as error:
        report(f"Matching by words only: {error.name} is missing. Install session-close's `semantic` extra.")
    except SessionCloseError as error:
        report(f"Matching by words only. {error}")
    return None


def _checked(filters: Filters) -> Filters:
    kind = filters.type.strip().lower().replace("-", "_")
    if kind and kind not in TYPES:
        raise SessionCloseError(f"There is no type {filters.type!r}.", f"The types are: {', '.join(TYPES)}.")
    since = _day(filters.since)
    until = _day(filters.until)
    if since and until and since > until:
        raise SessionCloseError(f"The first day, {since}, is after the last, {until}.", "Swap the two dates.")
    return Filters(filters.project_key, kind, filters.agent.strip().lower(), since, until)


def _day(written: str) -> str:
    if not written:
        return ""
    try:
        return date.fromisoformat(written.strip()).isoformat()
    except ValueError:
        raise SessionCloseError(f"{written!r} is not a date.", "Write it as YYYY-MM-DD.") from None


def _hit(store: Store, found: Scored) -> Hit:
    entry = found.entry
    metadata = {
        "kind": entry.kind,
        "type": entry.type or entry.kind,
        "project": ", ".join(dict.fromkeys(entry.projects.values())),
        "date": iso_date(entry.at),
        "agent": entry.agent,
        "session": entry.session,
        # A tenant is told nothing about this machine's folders.
        "source": Path(entry.source).name if store.is_tenant else entry.source,
        "role": entry.role,
        "section": entry.section,
        "superseded": entry.kind == "superseded",
    }
    return Hit(entry.text, round(found.score, 6), metadata)
