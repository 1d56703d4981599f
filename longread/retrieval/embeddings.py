"""Ranking by meaning, with embeddings that the cache keeps."""

from collections.abc import Callable

import numpy as np
import torch

from longread import progress
from longread.corpus.excerpts import search_text
from longread.corpus.passages import Corpus, IndexedFile, Passage
from longread.modeling.encoders import Embedder
from longread.store.entry import TENSORS
from longread.store.keys import key_of

_BLOCK = 64  # chunks in one cache record; an interrupted run resumes at a block


def embed_file(file: IndexedFile, embedder: Embedder, advance: Callable[[int], None]) -> torch.Tensor:
    """[chunks, width]"""
    chunks, parts = list(file.chunks()), []
    for first in range(0, len(chunks), _BLOCK):
        parts.append(_embed_block(chunks[first : first + _BLOCK], embedder))
        advance(len(parts[-1]))
    return torch.cat(parts)


def _embed_block(chunks: list[Passage], embedder: Embedder) -> torch.Tensor:
    texts = [f"passage: {search_text(chunk)}" for chunk in chunks]
    record = "embeddings-" + key_of(embedder.fingerprint, texts)
    return chunks[0].file.entry.cached(record, lambda: {"vectors": embedder.embed(texts)}, TENSORS)["vectors"]


class Embeddings:
    def __init__(self, corpus: Corpus, embedder: Embedder) -> None:
        self._embedder = embedder
        with progress.step("Embedding", len(corpus)) as advance:
            self._vectors = torch.cat([embed_file(file, embedder, advance) for file in corpus.files])

    def scores(self, query: str) -> np.ndarray:
        return (self._vectors @ self._embedder.embed([f"query: {query}"])[0]).numpy()
