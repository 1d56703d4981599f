"""A reader whose memory is one encoder state for each token of a chunk."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from longread import progress
from longread.chunking import CHUNK_TOKENS
from longread.corpus import IndexedFile, Passage
from longread.keys import key_of
from longread.modeling.llama_engine import LlamaEngine
from longread.modeling.tokenizer import Tokenizer
from longread.readers.reader import Prompts, Reader

_FORMAT_VERSION = 1
_DECODER_TOKENS = 2048  # the window that the released model was trained with
_GPU_BATCH = 32


class CepeReader(Reader):
    def __init__(self, engine: LlamaEngine, tokenizer: Tokenizer, prompts: Prompts, fingerprint: str) -> None:
        super().__init__(engine, tokenizer, prompts, fingerprint)
        self.context_tokens = min(self.context_tokens, _DECODER_TOKENS)
        self.model = engine.model
        self._batch = _GPU_BATCH if self.model.device.type == "cuda" else 1

    def prepare(self, file: IndexedFile) -> None:
        chunks = list(file.chunks())
        for first in range(0, len(chunks), 16 * _GPU_BATCH):  # in parts, to keep memory flat
            self.recall(chunks[first : first + 16 * _GPU_BATCH])

    def recall(self, chunks: Sequence[Passage]) -> list[Tensor]:
        """Each chunk's states [tokens, encoder width]. Only chunks that the cache lacks are encoded."""
        records = {chunk: "states-" + key_of(_FORMAT_VERSION, self.fingerprint, chunk.text) for chunk in chunks}
        states = {
            chunk: stored["states"]
            for chunk, record in records.items()
            if (stored := chunk.file.entry.get_tensors(record))
        }
        if missing := [chunk for chunk in records if chunk not in states]:
            with progress.step("Encoding", len(missing)) as advance:
                for chunk, encoded in self._encode(missing):
                    chunk.file.entry.put_tensors(records[chunk], {"states": encoded})
                    states[chunk] = encoded
                    advance(1)
        return [states[chunk] for chunk in chunks]

    def _encode(self, chunks: Sequence[Passage]) -> Iterator[tuple[Passage, Tensor]]:
        """A batch is started before the previous one is yielded, so a GPU works while the caller writes to disk."""
        ready: list[tuple[Passage, Tensor]] = []
        for first in range(0, len(chunks), self._batch):
            batch = chunks[first : first + self._batch]
            running, lengths = self._start(batch)
            yield from ready
            states = running.cpu()
            ready = [(chunk, states[row, : lengths[row]]) for row, chunk in enumerate(batch)]
        yield from ready

    @torch.inference_mode()
    def _start(self, chunks: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        # Always the same shape, so that a chunk's states do not depend on which others happened to be missing.
        ids = torch.zeros(self._batch, CHUNK_TOKENS, dtype=torch.long)
        lengths = torch.ones(self._batch, dtype=torch.long)
        for row, chunk in enumerate(chunks):
            tokens = self._tokenizer.encode(chunk.text)
            ids[row, : len(tokens)], lengths[row] = torch.tensor(tokens), len(tokens)
        real = torch.arange(CHUNK_TOKENS) < lengths[:, None]
        return self.model.encode(ids.to(self.model.device), real.to(self.model.device)), lengths
