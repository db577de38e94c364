"""BM25, one term at a time, with each turn lifted by the turns around it."""

import heapq
import json
import math
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from session_close.model.hit import Filters
from session_close.store.search.index import storable

# How many matches are scored at most. The rarest terms choose them, and commoner ones only add to their scores.
_CANDIDATES = 4000
_MOST_TERMS = 32
_ADJACENT, _NEXT = 0.5, 0.25
_CONDITIONS = {
    "project_key": "instr(projects, '/' || :project_key || '/')",
    "type": ":type IN (kind, type)",
    "agent": "agent = :agent",
    "since": "date >= :since",
    "until": "date <= :until",
}


class Matches(NamedTuple):
    scores: dict[int, float]  # by entry id
    coverage: dict[int, float]  # the share of the query's weight that an entry holds


def condition(filters: Filters) -> tuple[str, dict[str, str]]:
    """SQL over the labels table, and its parameters."""
    given = {name: storable(value) for name, value in filters._asdict().items() if value}
    return " AND ".join(_CONDITIONS[name] for name in given) or "1", given


def bm25(db: sqlite3.Connection, terms: list[str], filters: Filters) -> Matches:
    total = db.execute("SELECT count(*) FROM words_docsize").fetchone()[0]
    phrases = (f'"{term}"' for term in terms)
    counted = ((db.execute("SELECT count(*) FROM words(?)", [phrase]).fetchone()[0], phrase) for phrase in phrases)
    rarest = sorted(pair for pair in counted if pair[0])[:_MOST_TERMS]
    among = json.dumps(_candidates(db, [phrase for _, phrase in rarest], filters))
    # FTS5's own IDF is nil for a word in half of the entries, which in a young store is most words. Lucene's is not.
    weights = [math.log(1 + (total - having + 0.5) / (having + 0.5)) for having, _ in rarest]
    found = Matches(defaultdict(float), defaultdict(float))
    # The plus keeps SQLite from looking each candidate up by itself, which would work out the IDF again each time.
    query = "SELECT rowid, bm25(words) FROM words(?) WHERE +rowid IN (SELECT value FROM json_each(?))"
    for (having, phrase), weight in zip(rarest, weights, strict=True):
        scale = -weight / max(math.log((total - having + 0.5) / (having + 0.5)), 1e-6)
        share = weight / sum(weights)
        for number, score in db.execute(query, [phrase, among]):
            found.scores[number] += score * scale
            found.coverage[number] += share
    return found


def _candidates(db: sqlite3.Connection, rarest: list[str], filters: Filters) -> list[int]:
    """Every match or, in a large store, those with several of the rarest terms first, and the latest of those."""
    where, values = condition(filters)
    allowed = f"WHERE EXISTS (SELECT 1 FROM labels WHERE id = words.rowid AND {where})" if values else ""
    query = f"SELECT rowid FROM words(:match) {allowed} ORDER BY rowid DESC LIMIT {_CANDIDATES}"
    found: set[int] = set()
    for match in (*(" AND ".join(rarest[:size]) for size in (3, 2) if size <= len(rarest)), *rarest):
        if len(found) < _CANDIDATES:
            found.update(row[0] for row in db.execute(query, values | {"match": match}))
    return sorted(found)


def in_context(db: sqlite3.Connection, own: dict[int, float], filters: Filters) -> dict[int, float]:
    """An answer often has none of the question's words, while the turn before it does."""
    query = "SELECT id FROM labels WHERE id IN (SELECT value FROM json_each(:ids)) AND "
    others = {row[0] for row in db.execute(query + "kind != 'conversation'", {"ids": json.dumps(list(own))})}
    best = heapq.nlargest(_CANDIDATES // 4, own.keys() - others, key=own.__getitem__)
    around = sorted({number + step for number in best for step in range(-2, 3)})
    where, values = condition(filters)
    scores, get = dict(own), own.get
    for (n,) in db.execute(query + where, values | {"ids": json.dumps(around)}):
        near, far = max(get(n - 1, 0.0), get(n + 1, 0.0)), max(get(n - 2, 0.0), get(n + 2, 0.0))
        scores[n] = get(n, 0.0) + _ADJACENT * near + _NEXT * far
    return scores
