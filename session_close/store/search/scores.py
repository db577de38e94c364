"""BM25, one term at a time, with each turn lifted by the turns around it."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from session_close.model.hit import Entry, Filters
from session_close.store.search import index, words

# Up to this many entries, every match is scored in full.
_SMALL_STORE = 10_000
# Beyond it, about this many are. The rarest terms choose them, and commoner ones only add to their scores.
_CANDIDATES = 1000
_COMMON = 6000
_MOST_TERMS = 32
_KINDS = tuple(pairwise((index.FIRST_FACT, index.FIRST_RECORD, index.FIRST_TURN, 2 * index.FIRST_TURN)))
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
    given = {name: index.storable(value) for name, value in filters._asdict().items() if value}
    return " AND ".join(_CONDITIONS[name] for name in given) or "1", given


def bm25(db: sqlite3.Connection, terms: list[str], filters: Filters) -> Matches:
    total = db.execute("SELECT size FROM state").fetchone()[0]
    phrases = (f'"{term}"' for term in terms)
    counted = ((db.execute("SELECT count(*) FROM words(?)", [phrase]).fetchone()[0], phrase) for phrase in phrases)
    rarest = sorted(pair for pair in counted if pair[0])[:_MOST_TERMS]
    is_large = total > _SMALL_STORE
    scope = _choose_candidates(db, [phrase for _, phrase in rarest], filters, _CANDIDATES if is_large else total)
    # FTS5's own IDF is nil for a word in half of the entries, which in a young store is most words. Lucene's is not.
    weights = [math.log(1 + (total - having + 0.5) / (having + 0.5)) for having, _ in rarest]
    scores: dict[int, float] = defaultdict(float)
    coverage: dict[int, float] = defaultdict(float)
    for place, ((having, phrase), weight) in enumerate(zip(rarest, weights, strict=True)):
        share = weight / sum(weights)
        is_common = is_large and place > 0 and having > _COMMON
        for number, part in _holders(db, phrase, scope) if is_common else _parts(db, phrase, having, total):
            scores[number] += part * weight
            coverage[number] += share
    return Matches(scores, coverage)


def _parts(db: sqlite3.Connection, phrase: str, having: int, total: int) -> Iterator[tuple[int, float]]:
    """BM25 without its IDF, for each candidate that has the term."""
    idf = max(math.log((total - having + 0.5) / (having + 0.5)), 1e-6)
    # The plus keeps SQLite from looking each candidate up by itself, which would work out the IDF again each time.
    return db.execute("SELECT rowid, -bm25(words) / ? FROM words(?) WHERE +rowid IN candidates", [idf, phrase])


def _holders(db: sqlite3.Connection, phrase: str, scope: str) -> Iterator[tuple[int, float]]:
    """As `_parts`, taking each to have the term once and to be of average length. That skips most of the work."""
    query = "SELECT rowid, 1.0 FROM words(?) WHERE +rowid IN candidates AND rowid"
    yield from db.execute(f"{query} < {index.FIRST_RECORD}", [phrase])
    earliest = f"SELECT min(id) FROM candidates WHERE id >= {index.FIRST_RECORD}"
    yield from db.execute(f"{query} >= coalesce(({earliest}), {_KINDS[-1][1]})", [f"{phrase} AND {scope}"])


def _choose_candidates(db: sqlite3.Connection, rarest: list[str], filters: Filters, most: int) -> str:
    """Every match or, in a large store, every fact and the latest entries that have the most of the rarest terms.

    Returns a query that all of them match, the facts aside.
    """
    where, values = condition(filters._replace(project_key=""))
    allowed = f"EXISTS (SELECT 1 FROM labels WHERE id = words.rowid AND {where})" if values else "1"
    within = f" AND {words.of_project(filters.project_key)}" if filters.project_key else ""

    def add(match: str, rest: str) -> int:
        insert = f"INSERT OR IGNORE INTO candidates SELECT rowid FROM words(:match) WHERE {allowed} {rest}"
        return db.execute(insert, values | {"match": f"({match}){within}"}).rowcount

    db.execute("CREATE TEMP TABLE candidates (id INTEGER PRIMARY KEY)")
    if rarest:
        add(" OR ".join(rarest), f"AND rowid < {index.FIRST_RECORD}")
    together = [" AND ".join(rarest[:size]) for size in (3, 2) if size <= len(rarest)]
    room, used = most, []
    for match in (*together, *rarest):
        if room > 0:
            room -= add(match, f"ORDER BY rowid DESC LIMIT {most}")
            used.append(match)
    # Each of the first three matches covers those before it.
    return f"({' OR '.join(used[len(together) :] or used[-1:])}){within}"


def in_context(own: dict[int, float], most: int) -> dict[int, float]:
    """An answer often has none of the question's words, while the turn before it does.

    This covers the ids around the `most` best turns. Past a conversation's ends, those belong to no entry.
    """
    best = sorted((n for n in own if n >= index.FIRST_TURN), key=own.__getitem__)[-most:]
    scores, get = dict(own), own.get
    for n in {number + step for number in best for step in range(-2, 3)}:
        near, far = max(get(n - 1, 0.0), get(n + 1, 0.0)), max(get(n - 2, 0.0), get(n + 2, 0.0))
        scores[n] = get(n, 0.0) + _ADJACENT * near + _NEXT * far
    return scores


def best(db: sqlite3.Connection, scores: dict[int, float], filters: Filters, most: int) -> dict[int, Entry]:
    """The best of facts, of records and of turns. They are taken apart, so that no number of one can hide another."""
    where, values = condition(filters)
    query = f"SELECT entry FROM labels JOIN entries USING (id) WHERE id = :id AND {where}"
    found: dict[int, Entry] = {}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    for first, end in _KINDS:
        rows = ((n, db.execute(query, values | {"id": n}).fetchone()) for n in ranked if first <= n < end)
        found.update(islice(((n, Entry(*json.loads(row[0]))) for n, row in rows if row), most))
    return found
