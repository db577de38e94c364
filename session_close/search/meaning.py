"""Matching by meaning, with a small local model."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from session_close.base.errors import SessionCloseError
from session_close.base.text import count, shorten
from session_close.search import index, scores
from session_close.search.index import Filters

Vectors = NDArray[np.float32]
_WEIGHTS = "onnx/model_quantized.onnx"
_PLAIN_WEIGHTS = "model.onnx"
_TOKENIZER = "tokenizer.json"
_MOST_TOKENS = 256
_MOST_CHARACTERS = 8 * _MOST_TOKENS
_SAME_MEANING = 0.75


_BATCH = 256
_MOST_HITS = 2000
# Below this cosine, an entry that no word has found is unrelated, however it compares with the rest.
_RELATED = 0.2


class Encoder:
    """A model that turns texts into vectors."""

    def __init__(self, name: str, weights: Path, tokenizer: Path) -> None:
        self.name = name
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding = None
        settings.truncation = None
        self._tokenizer = settings.compile()
        self._model = onnxruntime.InferenceSession(str(weights), providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._model.get_inputs()]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Make a unit vector for each text."""
        # One text a run, because an int8 model scales by its whole batch, which would shift each vector.
        return np.stack([self._vector(text) for text in texts])

    def paraphrases(self, texts: Sequence[str]) -> list[tuple[int, int]]:
        """List the pairs of positions whose texts say the same."""
        if not texts:
            return []
        vectors = self.encode(texts)
        cosines = np.triu(vectors @ vectors.T, 1)
        pairs = np.argwhere(cosines >= _SAME_MEANING)
        return [(int(first), int(second)) for first, second in pairs]

    def _vector(self, text: str) -> Vectors:
        valid_text = text[:_MOST_CHARACTERS].encode("utf-8", "replace").decode()
        *body, end_mark = self._tokenizer.encode(valid_text).ids
        tokens = np.array([[*body[: _MOST_TOKENS - 1], end_mark]], dtype=np.int64)
        available = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        inputs = {name: available[name] for name in self._inputs}
        token_vectors = self._model.run(None, inputs)[0][0]
        mean: Vectors = token_vectors.mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


@cache
def load(model: str) -> Encoder:
    """Load a model from a folder or by its hub id. The hub is asked only for files that are not in its cache yet."""
    folder = Path(model).expanduser()
    try:
        if folder.is_absolute() or model.startswith(".") or os.path.isdir(folder):
            encoder = Encoder(model, _weights_in(folder), folder / _TOKENIZER)
        else:
            encoder = Encoder(model, _fetched(model, _WEIGHTS), _fetched(model, _TOKENIZER))
        encoder.encode(["test"])
    except ImportError:
        raise
    except Exception as error:  # the hub, the tokenizer and onnxruntime share no narrower one
        raise SessionCloseError(
            f"The model {model} is unavailable: {shorten(str(error), 200).rstrip('.')}.",
            "Check semantic_model in config.toml, and the network if it is a hub id.",
        ) from None
    return encoder


def _weights_in(folder: Path) -> Path:
    for name in (_WEIGHTS, _PLAIN_WEIGHTS):
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(f"it has no {_WEIGHTS} and no {_PLAIN_WEIGHTS}")


def _fetched(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    if isinstance(cached, str):
        return Path(cached)
    return Path(hf_hub_download(model, name))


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
        texts = [index.load_entry(entries[digest]).text for digest in batch]
        vectors = encoder.encode(texts).astype(np.float16)
        db.execute("BEGIN IMMEDIATE")
        for digest, vector in zip(batch, vectors, strict=True):
            db.execute("REPLACE INTO vectors VALUES (?, ?, ?)", [digest, encoder.name, vector.tobytes()])
        db.execute("COMMIT")
