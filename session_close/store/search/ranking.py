"""From scores to one list of facts, records and turns."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from session_close.config import Config
from session_close.model.hit import Entry
from session_close.text import DAY

# For the best of a kind, and for each further one. A fact has no neighbours to lift it, so it gets what a turn gets
# at most. Facts and records repeat their conversations, so they thin out before they could fill the list.
_WEIGHTS = {"fact": (1.75, 0.9), "superseded": (1.0, 0.8), "record": (1.0, 0.7), "conversation": (1.0, 1.0)}
_LEAST_WEIGHT = 0.55
# Age decides between like matches. It never puts a good match below a poor one.
_LEAST_DECAY = 0.7
# A current fact that holds this much of the query is the reviewed answer to it.
_ANSWERS = 0.6


class Scored(NamedTuple):
    entry: Entry
    score: float
    coverage: float


def rank(found: Iterable[Scored], config: Config, now: float) -> list[Scored]:
    """Best first, and once each: a fork repeats turns, and two projects can share a topic file."""
    aged = _sorted(one._replace(score=one.score * _decay(one.entry.at, config, now)) for one in found)
    ranked: dict[tuple[str, ...], Scored] = {}
    earlier: Counter[str] = Counter()
    for one in aged:
        entry = one.entry
        if (identity := (entry.kind, entry.text, entry.turn or entry.source)) not in ranked:
            first, further = _WEIGHTS[entry.kind]
            weight = first * max(further ** earlier[entry.kind], _LEAST_WEIGHT)
            ranked[identity] = one._replace(score=one.score * weight)
            earlier[entry.kind] += 1
    hits = _sorted(ranked.values())
    answer = next((one for one in hits if one.entry.kind == "fact" and one.coverage >= _ANSWERS), None)
    if answer is None:
        return hits
    return [answer._replace(score=hits[0].score), *(one for one in hits if one is not answer)]


def _sorted(found: Iterable[Scored]) -> list[Scored]:
    return sorted(found, key=lambda one: (-one.score, -one.entry.at))


def _decay(at: float, config: Config, now: float) -> float:
    periods = max(0.0, (now - at) / DAY - config.decay_after_days) / config.decay_period_days
    return max(float(config.decay_factor**periods), _LEAST_DECAY)
