"""From scores to one list of facts, records and turns."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from session_close.config import Config
from session_close.model.hit import Entry
from session_close.text import DAY

# A fact has no neighbours to lift it, so it gets what a turn gets from them at most.
_FACT_WEIGHT = 1.75
# Facts and records repeat their conversations, so each further one counts for less and they cannot fill the list.
_FURTHER_HIT_WEIGHTS = {"fact": 0.9, "superseded": 0.8, "record": 0.7, "conversation": 1.0}
_LEAST_WEIGHT = 0.55
# Age decides between like matches. It never puts a good match below a poor one.
_LEAST_DECAY = 0.7
# A current fact that holds this much of the query is the reviewed answer to it.
_ANSWER_COVERAGE = 0.6


class Scored(Struct, frozen=True):
    """An entry that a query found."""

    entry: Entry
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
