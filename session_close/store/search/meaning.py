"""Adding closeness in meaning to the word scores. Needs the `semantic` extra."""

import sqlite3
from collections.abc import Callable

import numpy as np

from session_close.model.hit import Filters
from session_close.store.search import scores, tables
from session_close.store.search.encoder import Encoder, Vectors
from session_close.text import count

_BATCH = 256
_MOST_HITS = 2000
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
    """Score each entry by the sum of two z-scores, for its words and for its meaning."""
    _embed_new(db, encoder, report)
    ids, vectors = _stored_vectors(db, filters)
    if len(ids) < 2:
        return by_words
    matrix = np.frombuffer(vectors, np.float16).reshape(len(ids), -1)
    cosines = matrix.astype(np.float32) @ encoder.encode([query])[0]
    word_scores = np.array([by_words.get(entry_id, 0.0) for entry_id in ids], np.float32)

    total = _z_scores(word_scores) + _z_scores(cosines)
    # The least becomes zero, so that weights can multiply a score.
    total -= total.min()

    related = np.flatnonzero((word_scores > 0) | (cosines >= _RELATED))
    best_first = related[np.argsort(-total[related])]
    return {ids[row]: float(total[row]) for row in best_first[:_MOST_HITS]}


def _stored_vectors(db: sqlite3.Connection, filters: Filters) -> tuple[list[int], bytes]:
    """Return the ids of the entries that pass the filters, and their vectors end to end."""
    where, values = scores.condition(filters)
    query = f"SELECT id, vector FROM labels JOIN entries USING (id) JOIN vectors USING (digest) WHERE {where}"
    by_id = dict(db.execute(query, values))
    return list(by_id), b"".join(by_id.values())


def _z_scores(values: Vectors) -> Vectors:
    spread = values.std() or 1
    scaled: Vectors = (values - values.mean()) / spread
    return scaled


def _embed_new(db: sqlite3.Connection, encoder: Encoder, report: Callable[[str], None]) -> None:
    """Store a vector for each text that has none.

    They are kept by the text's digest and saved batch by batch, so neither a longer session nor Ctrl-C repeats work.
    """
    embedded = "SELECT 1 FROM vectors WHERE vectors.digest = entries.digest AND model = ?"
    query = f"SELECT digest, entry FROM entries WHERE NOT EXISTS ({embedded})"
    entries = dict(db.execute(query, [encoder.name]))
    digests = list(entries)
    if len(digests) > _BATCH:
        report(f"Embedding {count(len(digests), 'new text')}; later searches reuse them.")
    for start in range(0, len(digests), _BATCH):
        batch = digests[start : start + _BATCH]
        texts = [tables.load_entry(entries[digest]).text for digest in batch]
        vectors = encoder.encode(texts).astype(np.float16)
        db.execute("BEGIN IMMEDIATE")
        for digest, vector in zip(batch, vectors, strict=True):
            db.execute("REPLACE INTO vectors VALUES (?, ?, ?)", [digest, encoder.name, vector.tobytes()])
        db.execute("COMMIT")
