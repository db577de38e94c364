"""BM25, one term at a time, with each turn lifted by the turns around it."""

import math
import sqlite3
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import asdict, replace

from session_close.base.text import storable
from session_close.search import index, terms
from session_close.search.index import FIRST_RECORD, FIRST_TURN, IDS_PER_KIND, Filters, Indexed

# Up to this many entries, every match is scored in full.
_SMALL_STORE = 10_000
# Beyond it, about this many are. The rarest terms choose them, and commoner ones only add to their scores.
_CANDIDATES = 1000
_MOST_TERMS = 32
# The share of a neighbour's score that a turn gets, from one turn away and from two.
_ONE_AWAY = 0.5
_TWO_AWAY = 0.25
# What FTS5 takes for an IDF that would be zero or less.
_LEAST_FTS5_IDF = 1e-6
_CONDITIONS = {
    "project_key": "instr(projects, '/' || :project_key || '/')",
    "type": ":type IN (kind, type)",
    "agent": "agent = :agent",
    "since": "date >= :since",
    "until": "date <= :until",
}


class Matches(Struct, frozen=True):
    """What a query's words found, by entry id."""

    scores: dict[int, float]
    coverage: dict[int, float]  # the share of the query's weight that an entry holds


def condition(filters: Filters) -> tuple[str, dict[str, str]]:
    """Turn filters into SQL over the labels table, and its parameters."""
    given = {}
    for name, value in asdict(filters).items():
        if value:
            given[name] = storable(value)
    sql = " AND ".join(_CONDITIONS[name] for name in given)
    return sql or "1", given


def bm25(db: sqlite3.Connection, query_terms: list[str], filters: Filters) -> Matches:
    """Score the entries that have any of the terms."""
    total = db.execute("SELECT size FROM state").fetchone()[0]
    counts = _rarest_first(db, query_terms)
    _choose_candidates(db, list(counts), filters, _CANDIDATES if total > _SMALL_STORE else total)

    odds_against = {phrase: (total - count + 0.5) / (count + 0.5) for phrase, count in counts.items()}
    whole_weight = sum(map(math.log1p, odds_against.values()))
    scores: dict[int, float] = defaultdict(float)
    coverage: dict[int, float] = defaultdict(float)
    # The plus keeps SQLite from looking each candidate up by itself, which would work out the IDF again each time.
    query = "SELECT rowid, -bm25(words) FROM words(?) WHERE +rowid IN candidates"
    for phrase, odds in odds_against.items():
        # Lucene's IDF replaces FTS5's, which is nil for a word in half the entries: in a young store, most words.
        weight = math.log1p(odds)
        fts5_weight = max(math.log(odds), _LEAST_FTS5_IDF)
        share = weight / whole_weight
        for entry_id, score in db.execute(query, [phrase]):
            scores[entry_id] += score / fts5_weight * weight
            coverage[entry_id] += share
    return Matches(scores, coverage)


def in_context(own: dict[int, float], most: int) -> dict[int, float]:
    """Add to each turn's score a share of its neighbours'. An answer often has none of its question's words.

    This covers the ids around the `most` best turns. Past a conversation's ends, those belong to no entry.
    """
    turns = [entry_id for entry_id in own if entry_id >= FIRST_TURN]
    turns.sort(key=own.__getitem__)
    around: set[int] = set()
    for turn in turns[-most:]:
        around.update(range(turn - 2, turn + 3))

    scores = dict(own)
    for turn in around:
        one_away = max(own.get(turn - 1, 0.0), own.get(turn + 1, 0.0))
        two_away = max(own.get(turn - 2, 0.0), own.get(turn + 2, 0.0))
        scores[turn] = own.get(turn, 0.0) + _ONE_AWAY * one_away + _TWO_AWAY * two_away
    return scores


def best(db: sqlite3.Connection, scores: dict[int, float], filters: Filters, most: int) -> dict[int, Indexed]:
    """Load the best facts, records and turns: `most` of each, so that no number of one can hide another."""
    where, values = condition(filters)
    query = f"SELECT entry FROM labels JOIN entries USING (id) WHERE id = :id AND {where}"
    room = [most, most, most]
    found = {}
    for entry_id in sorted(scores, key=scores.__getitem__, reverse=True):
        kind = entry_id // IDS_PER_KIND
        if room[kind] and (row := db.execute(query, {**values, "id": entry_id}).fetchone()):
            found[entry_id] = index.load_entry(row[0])
            room[kind] -= 1
    return found


def _rarest_first(db: sqlite3.Connection, query_terms: list[str]) -> dict[str, int]:
    """Count the entries of each term that has any, by the term's phrase in FTS5's syntax."""
    found = []
    for term in query_terms:
        phrase = f'"{term}"'
        count = db.execute("SELECT count(*) FROM words(?)", [phrase]).fetchone()[0]
        if count:
            found.append((count, phrase))
    return {phrase: count for count, phrase in sorted(found)[:_MOST_TERMS]}


def _choose_candidates(db: sqlite3.Connection, rarest: list[str], filters: Filters, most: int) -> None:
    """Fill the candidates table with every matching fact, and the latest entries that have most of the rarest terms.

    Scoring every match instead takes four times as long for a common word in 100,000 turns.
    """
    in_project = ""
    if filters.project_key:
        in_project = f" AND {terms.of_project(filters.project_key)}"
    where, values = condition(replace(filters, project_key=""))
    allowed = "1"
    if values:
        allowed = f"EXISTS (SELECT 1 FROM labels WHERE id = words.rowid AND {where})"

    def add(query: str, restriction: str) -> int:
        insert = f"INSERT OR IGNORE INTO candidates SELECT rowid FROM words(:query) WHERE {allowed} {restriction}"
        return db.execute(insert, {**values, "query": f"({query}){in_project}"}).rowcount

    db.execute("CREATE TEMP TABLE candidates (id INTEGER PRIMARY KEY)")
    if rarest:
        add(" OR ".join(rarest), f"AND rowid < {FIRST_RECORD}")

    # From the narrowest query to the broadest: the three rarest terms together, then two, then each by itself.
    combined = [" AND ".join(rarest[:size]) for size in (3, 2) if size <= len(rarest)]
    room = most
    for query in combined + rarest:
        if room <= 0:
            break
        room -= add(query, f"ORDER BY rowid DESC LIMIT {most}")
