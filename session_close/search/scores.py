"""BM25, one term at a time, with each turn lifted by the turns around it."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from session_close.search import index, terms
from session_close.search.index import FIRST_FACT, FIRST_RECORD, FIRST_TURN, IDS_PER_KIND, Entry, Filters

# Up to this many entries, every match is scored in full.
_SMALL_STORE = 10_000
# Beyond it, about this many are. The rarest terms choose them, and commoner ones only add to their scores.
_CANDIDATES = 1000
# In a large store, a term that more entries than this have gets only a rough score.
_COMMON = 6000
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


class _Term(NamedTuple):
    entries: int  # how many have it
    phrase: str  # in FTS5's syntax


def condition(filters: Filters) -> tuple[str, dict[str, str]]:
    """Turn filters into SQL over the labels table, and its parameters."""
    given = {}
    for name, value in asdict(filters).items():
        if value:
            given[name] = index.storable(value)
    sql = " AND ".join(_CONDITIONS[name] for name in given)
    return sql or "1", given


def bm25(db: sqlite3.Connection, query_terms: list[str], filters: Filters) -> Matches:
    """Score the entries that have any of the terms."""
    total = db.execute("SELECT size FROM state").fetchone()[0]
    is_large = total > _SMALL_STORE
    rarest = _rarest_first(db, query_terms)
    phrases = [term.phrase for term in rarest]
    candidates_query = _choose_candidates(db, phrases, filters, _CANDIDATES if is_large else total)

    whole_weight = sum(_weight(term, total) for term in rarest)
    scores: dict[int, float] = defaultdict(float)
    coverage: dict[int, float] = defaultdict(float)
    for term in rarest:
        if is_large and term.entries > _COMMON and term is not rarest[0]:
            found = _rough_scores(db, term, candidates_query)
        else:
            found = _exact_scores(db, term, total)
        weight = _weight(term, total)
        share = weight / whole_weight
        for entry_id, score in found:
            scores[entry_id] += score * weight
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


def best(db: sqlite3.Connection, scores: dict[int, float], filters: Filters, most: int) -> dict[int, Entry]:
    """Load the best facts, records and turns: `most` of each, so that no number of one can hide another."""
    where, values = condition(filters)
    query = f"SELECT entry FROM labels JOIN entries USING (id) WHERE id = :id AND {where}"
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    found = {}
    for first in (FIRST_FACT, FIRST_RECORD, FIRST_TURN):
        room = most
        ids_of_kind = range(first, first + IDS_PER_KIND)
        for entry_id in filter(ids_of_kind.__contains__, ranked):
            row = db.execute(query, {**values, "id": entry_id}).fetchone()
            if row:
                found[entry_id] = index.load_entry(row[0])
                room -= 1
            if not room:
                break
    return found


def _rarest_first(db: sqlite3.Connection, query_terms: list[str]) -> list[_Term]:
    found = []
    for term in query_terms:
        phrase = f'"{term}"'
        entries = db.execute("SELECT count(*) FROM words(?)", [phrase]).fetchone()[0]
        if entries:
            found.append(_Term(entries, phrase))
    return sorted(found)[:_MOST_TERMS]


def _odds_against(term: _Term, total: int) -> float:
    return (total - term.entries + 0.5) / (term.entries + 0.5)


def _weight(term: _Term, total: int) -> float:
    """Return Lucene's IDF. FTS5's own is nil for a word in half the entries, which in a young store is most words."""
    return math.log(1 + _odds_against(term, total))


def _exact_scores(db: sqlite3.Connection, term: _Term, total: int) -> Iterator[tuple[int, float]]:
    """Give BM25 without its IDF, for each candidate that has the term."""
    idf = max(math.log(_odds_against(term, total)), _LEAST_FTS5_IDF)
    # The plus keeps SQLite from looking each candidate up by itself, which would work out the IDF again each time.
    query = "SELECT rowid, -bm25(words) / ? FROM words(?) WHERE +rowid IN candidates"
    return db.execute(query, [idf, term.phrase])


def _rough_scores(db: sqlite3.Connection, term: _Term, candidates_query: str) -> Iterator[tuple[int, float]]:
    """Score as if each candidate that has the term had it once and were of average length. That skips most work."""
    select = "SELECT rowid, 1.0 FROM words(?) WHERE +rowid IN candidates"
    yield from db.execute(f"{select} AND rowid < {FIRST_RECORD}", [term.phrase])

    earliest = db.execute(f"SELECT min(id) FROM candidates WHERE id >= {FIRST_RECORD}").fetchone()[0]
    if earliest is not None:
        yield from db.execute(f"{select} AND rowid >= ?", [f"{term.phrase} AND {candidates_query}", earliest])


def _choose_candidates(db: sqlite3.Connection, rarest: list[str], filters: Filters, most: int) -> str:
    """Fill the candidates table with every matching fact, and the latest entries that have most of the rarest terms.

    Returns a query that all of them match, the facts aside.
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
    used = []
    for query in combined + rarest:
        if room <= 0:
            break
        room -= add(query, f"ORDER BY rowid DESC LIMIT {most}")
        used.append(query)

    # What a combined query matches, the next query does too.
    covering = used[len(combined) :] or used[-1:]
    return f"({' OR '.join(covering)}){in_project}"
