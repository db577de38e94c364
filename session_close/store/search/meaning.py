"""Adding closeness in meaning to the word scores. Needs the `semantic` extra."""

import json
import sqlite3
from collections.abc import Callable

import numpy as np

from session_close.model.hit import Entry, Filters
from session_close.store.search import scores
from session_close.store.search.encoder import Encoder, Vectors
from session_close.text import count

_BATCH = 256
_MOST = 2000
# Below this cosine, an entry that no word has found is unrelated, however it compares with the rest.
_RELATED = 0.2


def blended(
    db: sqlite3.Connection,
    encoder: Encoder,
    query: str,
    by_words: dict[int, float],
    filters: Filters,
    report: Callable[[str], None],
) -> dict[int, float]:
    """The sum of both z-scores, moved up so that the least is zero and weights can multiply it."""
    _embed_new(db, encoder, report)
    where, values = scores.condition(filters)
    tables = "labels JOIN entries USING (id) JOIN vectors USING (digest)"
    rows = db.execute(f"SELECT id, vector FROM {tables} WHERE {where}", values).fetchall()
    if len(rows) < 2:
        return by_words
    vectors = np.frombuffer(b"".join(vector for _, vector in rows), np.float16).reshape(len(rows), -1)
    cosines = vectors.astype(np.float32) @ encoder.encode([query])[0]
    lexical = np.array([by_words.get(number, 0.0) for number, _ in rows], np.float32)
    total = _z(lexical) + _z(cosines)
    total -= total.min()
    related = np.flatnonzero((lexical > 0) | (cosines >= _RELATED))
    return {rows[n][0]: float(total[n]) for n in related[np.argsort(-total[related])[:_MOST]]}


def _z(values: Vectors) -> Vectors:
    scaled: Vectors = (values - values.mean()) / (values.std() or 1)
    return scaled


def _embed_new(db: sqlite3.Connection, encoder: Encoder, report: Callable[[str], None]) -> None:
    """Kept by the text's digest and saved batch by batch, so neither a longer session nor Ctrl-C repeats work."""
    embedded = "SELECT 1 FROM vectors WHERE vectors.digest = entries.digest AND model = ?"
    query = f"SELECT digest, entry FROM entries WHERE NOT EXISTS ({embedded})"
    texts = [(key, Entry(*json.loads(e)).text) for key, e in dict(db.execute(query, [encoder.name])).items()]
    if len(texts) > _BATCH:
        report(f"Embedding {count(len(texts), 'new text')}; later searches reuse them.")
    for start in range(0, len(texts), _BATCH):
        keys, batch = zip(*texts[start : start + _BATCH], strict=True)
        vectors = encoder.encode(batch).astype(np.float16)
        rows = [(key, encoder.name, vector.tobytes()) for key, vector in zip(keys, vectors, strict=True)]
        db.execute("BEGIN IMMEDIATE")
        db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        db.execute("COMMIT")
