"""Sentence embeddings from all-MiniLM-L6-v2, or a model laid out like it. Needs the `semantic` extra."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from session_close.errors import SessionCloseError
from session_close.text import shorten

Vectors = NDArray[np.float32]
_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_MOST_TOKENS = 256
_SAME_MEANING = 0.75


class Encoder:
    def __init__(self, name: str, weights: Path, tokenizer: Path) -> None:
        self.name = name
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding = settings.truncation = None
        self._tokenizer = settings.compile()
        self._model = onnxruntime.InferenceSession(str(weights), providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._model.get_inputs()]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors. One text a run, because an int8 model scales by its whole batch, which would shift each."""
        return np.stack([self._vector(text) for text in texts])

    def paraphrases(self, texts: Sequence[str]) -> list[tuple[int, int]]:
        if not texts:
            return []
        vectors = self.encode(texts)
        return [(int(a), int(b)) for a, b in np.argwhere(np.triu(vectors @ vectors.T, 1) >= _SAME_MEANING)]

    def _vector(self, text: str) -> Vectors:
        ids = self._tokenizer.encode(text[: _MOST_TOKENS * 8].encode("utf-8", "replace").decode()).ids
        tokens = np.array([[*ids[:-1][: _MOST_TOKENS - 1], ids[-1]]], dtype=np.int64)
        fed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        mean: Vectors = self._model.run(None, {name: fed[name] for name in self._inputs})[0][0].mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


@cache
def load(model: str) -> Encoder:
    """`model` is a folder or a hub id. The hub is asked only for files that are not in its cache yet."""
    folder = Path(model).expanduser()
    try:
        if folder.is_absolute() or model.startswith(".") or os.path.isdir(folder):
            weights = next((folder / name for name in (_WEIGHTS, "model.onnx") if (folder / name).is_file()), None)
            if not weights:
                raise FileNotFoundError(f"it has no {_WEIGHTS} and no model.onnx")
            encoder = Encoder(model, weights, folder / _TOKENIZER)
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


def _fetched(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
