"""A memory that is a soft prompt: a few summary vectors for each segment, which is a run of chunks."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from longread.corpus.chunking import CHUNK_TOKENS
from longread.corpus.passages import IndexedFile, Passage, even_runs, tokens_in
from longread.memory.encodings import cached_encodings, fill_cache
from longread.modeling.autocompressor import Compressor, compress, logits_after
from longread.modeling.engine import Request
from longread.modeling.tokenizer import Tokenizer
from longread.store import Entry
from longread.store.keys import key_of

Segment = tuple[Passage, ...]

_FORMAT_VERSION = 1
_SEGMENT_CHUNKS = 6
_SEGMENT_TOKENS = _SEGMENT_CHUNKS * CHUNK_TOKENS  # the mean length of a segment in training
_LONGEST_SEGMENT = 1990  # tokens of the model's own; an OPT model has 2,048 positions
_QUESTION_CUE = "\nA question that this text answers:"
_GPU_BATCH = 8


def trained_segments(name: str, accumulates: bool) -> int:
    """The most segments whose summaries a release read in training. Its config does not say, so its name has to."""
    if re.fullmatch(r"(AutoCompressor|RMT)-[\d.]+b-30k", Path(name).name, re.IGNORECASE):
        return 19 if accumulates else 14
    return 3  # the fewest of any release


class AutoCompressorMemory:
    def __init__(self, model: Compressor, tokenizer: Tokenizer, fingerprint: str, name: str) -> None:
        self.model, self._tokenizer, self._fingerprint = model, tokenizer, fingerprint
        self._accumulates = getattr(model.config, "accumulate_summary", False)
        segments = trained_segments(name, self._accumulates)
        self.capacity = segments * _SEGMENT_TOKENS
        self._most_fused = segments if self._accumulates else 1
        self._batch = _GPU_BATCH if model.device.type == "cuda" else 1

    def prepare(self, file: IndexedFile) -> None:
        fill_cache(self.segments_of(file.chunks()), self.recall)

    def segment_of(self, chunk: Passage) -> Segment:
        first = chunk.chunk - chunk.chunk % _SEGMENT_CHUNKS
        six = tuple(map(chunk.file.chunk, range(first, min(first + _SEGMENT_CHUNKS, len(chunk.file.tokens)))))
        return next(segment for segment in self._fitted(six) if chunk.whole_chunk() in segment)

    def segments_of(self, chunks: Iterable[Passage]) -> list[Segment]:
        return list(dict.fromkeys(map(self.segment_of, chunks)))

    def _fitted(self, run: Segment) -> list[Segment]:
        """Halved as often as this model's tokenizer makes too much of it."""
        if len(run) == 1 or len(self._tokenizer.encode(_text_of(run))) <= _LONGEST_SEGMENT:
            return [run]
        return self._fitted(run[: len(run) // 2]) + self._fitted(run[len(run) // 2 :])

    def recall(self, segments: Sequence[Segment]) -> list[Tensor]:
        """The vectors [summary length, hidden] of each segment, compressed on its own."""
        return cached_encodings([(each,) for each in segments], self._record_of, self._compress_alone, self._batch)

    def choose(self, ranked: Iterable[Passage], window: Sequence[Passage], limit: int) -> list[Passage]:
        """Whole segments, since a segment's vectors cannot be divided."""
        chosen: list[Segment] = []
        for segment in map(self.segment_of, ranked):
            if segment not in chosen and not set(segment) <= set(window):
                limit -= tokens_in(segment)
                if limit < 0 or len(chosen) == self._most_fused:
                    break
                chosen.append(segment)
        return [chunk for segment in chosen for chunk in segment]

    def attach(self, request: Request, chunks: Sequence[Passage], in_order: bool) -> Request:
        if in_order:
            return replace(request, soft_prompt=self._accumulated(chunks))
        return replace(
            request, soft_prompt=torch.cat(self.recall(self.segments_of(chunks))[::-1])
        )  # the best comes last

    def likelihoods(self, question: str, chunks: Sequence[Passage]) -> list[float]:
        """The question's mean log-probability a token, given the vectors of each chunk's segment."""
        segments = self.segments_of(chunks)
        vectors, (cue, asked) = self.recall(segments), self.question_cue(question)
        means: list[float] = []
        for first in range(0, len(vectors), self._batch):
            logits = logits_after(self.model, vectors[first : first + self._batch], cue + asked)[:, len(cue) - 1 : -1]
            means += logits.float().log_softmax(-1)[:, range(len(asked)), asked].mean(1).tolist()
        by_segment = dict(zip(segments, means, strict=True))
        return [by_segment[self.segment_of(chunk)] for chunk in chunks]

    def question_cue(self, question: str) -> tuple[list[int], list[int]]:
        """Tokens that lead from a text to a question about it, and then the question's."""
        lead = self._tokenizer.encode(_QUESTION_CUE)
        return lead, self._tokenizer.encode(f"{_QUESTION_CUE} {question}")[len(lead) :]

    def _accumulated(self, chunks: Sequence[Passage]) -> Tensor | None:
        """Compresses the chunks in the document's order, each run of them after the vectors of those before."""
        ordered = sorted(chunks, key=lambda chunk: chunk.position)
        runs = even_runs(ordered, math.ceil(tokens_in(ordered) / _SEGMENT_TOKENS))
        segments = tuple(segment for run in runs for segment in self._fitted(tuple(run)))
        earlier = None
        for count in range(1, len(segments) + 1):
            [vectors] = cached_encodings([segments[:count]], self._record_of, partial(self._compress_after, earlier), 1)
            earlier = torch.cat([earlier, vectors]) if earlier is not None and self._accumulates else vectors
            earlier = earlier[-self._most_fused * len(vectors) :]
        return earlier

    def _record_of(self, chain: tuple[Segment, ...]) -> tuple[Entry, str]:
        """For the vectors of a chain's last segment. Those of several files could outlive `cache forget` of one."""
        [file, *others] = {chunk.file for segment in chain for chunk in segment}
        name = "vectors-" + key_of(_FORMAT_VERSION, self._fingerprint, *map(_text_of, chain))
        return (replace(file.entry, cache=None) if others else file.entry), name

    def _compress_alone(self, chains: Sequence[tuple[Segment, ...]]) -> list[Tensor]:
        rows = [self._tokens_of(segment) for [segment] in chains]
        # A batch always has the same shape, so that vectors do not depend on which others happened to be missing.
        filled = rows + rows[:1] * (self._batch - len(rows))
        return list(compress(self.model, filled, width=_LONGEST_SEGMENT if self._batch > 1 else 0)[: len(rows)])

    def _tokens_of(self, segment: Segment) -> list[int]:
        return self._tokenizer.encode(_text_of(segment))[:_LONGEST_SEGMENT]

    def _compress_after(self, earlier: Tensor | None, chains: Sequence[tuple[Segment, ...]]) -> list[Tensor]:
        if earlier is None:
            return self._compress_alone(chains)
        return list(compress(self.model, [self._tokens_of(chain[-1]) for chain in chains], earlier))


def _text_of(segment: Segment) -> str:
    return "".join(chunk.text for chunk in segment)
