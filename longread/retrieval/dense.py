"""Ranking by meaning, with embeddings that the cache keeps."""

import numpy as np
import torch

from longread import progress
from longread.corpus.passages import Corpus, IndexedFile, Passage
from longread.modeling.small_models import Embedder
from longread.store.keys import key_of

_BLOCK = 128  # chunks in one cache record; an interrupted run resumes at a block


def embed_file(file: IndexedFile, embedder: Embedder) -> torch.Tensor:
    """[chunks, width]"""
    chunks = list(file.chunks())
    return torch.cat(
        [_embed_block(chunks[first : first + _BLOCK], embedder) for first in range(0, len(chunks), _BLOCK)]
    )


def _embed_block(chunks: list[Passage], embedder: Embedder) -> torch.Tensor:
    entry, texts = chunks[0].file.entry, [f"passage: {chunk.text}" for chunk in chunks]
    record = "embeddings-" + key_of(embedder.fingerprint, texts)
    stored = entry.get_tensors(record)
    if stored is None:
        stored = {"vectors": embedder.embed(texts)}
        entry.put_tensors(record, stored)
    return stored["vectors"]


class DenseIndex:
    def __init__(self, corpus: Corpus, embedder: Embedder) -> None:
        self._embedder = embedder
        parts = []
        with progress.step("Embedding", len(corpus)) as advance:
            for file in corpus.files:
                parts.append(embed_file(file, embedder))
                advance(len(file.tokens))
        self._vectors = torch.cat(parts)

    def scores(self, query: str) -> np.ndarray:
        return (self._vectors @ self._embedder.embed([f"query: {query}"])[0]).numpy()
