"""A reader whose memory is one encoder state for each token of a chunk."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from longread.corpus.chunking import CHUNK_TOKENS
from longread.corpus.passages import IndexedFile, Passage
from longread.modeling.engine import Request
from longread.modeling.llama_engine import LlamaEngine
from longread.modeling.tokenizer import Tokenizer
from longread.readers.encodings import cached_encodings, fill_cache
from longread.readers.reader import Prompts, Reader
from longread.store import Entry
from longread.store.keys import key_of

_FORMAT_VERSION = 1
_DECODER_TOKENS = 2048  # the window that the released model was trained with
_GPU_BATCH = 32


class CepeReader(Reader):
    memory_capacity = sys.maxsize

    def __init__(self, engine: LlamaEngine, tokenizer: Tokenizer, prompts: Prompts, fingerprint: str) -> None:
        super().__init__(engine, tokenizer, prompts, fingerprint)
        self.context_tokens = min(self.context_tokens, _DECODER_TOKENS)
        self.model = engine.model
        self._batch = _GPU_BATCH if self.model.device.type == "cuda" else 1

    def prepare(self, file: IndexedFile) -> None:
        fill_cache(list(file.chunks()), self.recall)

    def recall(self, chunks: Sequence[Passage]) -> list[Tensor]:
        """Each chunk's states [tokens, encoder width]."""
        return cached_encodings(chunks, self._record_of, self._encode, self._batch)

    def with_memory(self, request: Request, chunks: Sequence[Passage], as_sequence: bool) -> Request:
        return replace(request, memory=self.recall(chunks))

    def _record_of(self, chunk: Passage) -> tuple[Entry, str]:
        return chunk.file.entry, "states-" + key_of(_FORMAT_VERSION, self.fingerprint, chunk.text)

    @torch.inference_mode()
    def _encode(self, chunks: Sequence[Passage]) -> list[Tensor]:
        # Always the same shape, so that a chunk's states do not depend on which others happened to be missing.
        ids = torch.zeros(self._batch, CHUNK_TOKENS, dtype=torch.long)
        lengths = torch.ones(self._batch, dtype=torch.long)
        for row, chunk in enumerate(chunks):
            tokens = self._tokenizer.encode(chunk.text)
            ids[row, : len(tokens)], lengths[row] = torch.tensor(tokens), len(tokens)
        real = torch.arange(CHUNK_TOKENS) < lengths[:, None]
        states = self.model.encode(ids.to(self.model.device), real.to(self.model.device))
        return [states[row, : lengths[row]] for row in range(len(chunks))]
