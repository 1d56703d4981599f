"""Chooses what the model reads for a question."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from longread.corpus.passages import Corpus, Passage, within
from longread.models import Models
from longread.readers.reader import Reading
from longread.retrieval.bm25 import bm25_scores
from longread.retrieval.ranking import Ranking
from longread.tasks.parts import PROMPT_TOKENS
from longread.text.terms import words_of

CPU_CHUNKS = 2  # a small model is both quicker and more often right with less to read
_GPU_CHUNKS = 6


def reading_for(preferred: Iterable[Passage], ranking: Ranking, models: Models, wide: bool) -> Reading:
    """The preferred chunks and then the best-ranked in the window, and the rest in memory."""
    count = _GPU_CHUNKS if models.on_gpu else CPU_CHUNKS + 2 * wide
    best = list(dict.fromkeys(chain(preferred, islice(ranking.chunks(), count))))
    window = within(best[:count], models.reader.context_tokens - PROMPT_TOKENS) or best[:1]
    return Reading(window, models.reader.choose_memory(ranking.chunks(), window, models.memory_tokens))


def first_mention(name: str, corpus: Corpus) -> list[Passage]:
    """A text says who someone is where it brings them in, and ranking prefers places that merely repeat the name."""
    for number in np.flatnonzero(bm25_scores(corpus, name))[:200]:
        chunk = corpus.chunk(number)
        if not chunk.is_code and any(name in each.text and len(words_of(each.text)) > 6 for each in chunk.sentences()):
            before = chunk.text.index(name) < len(chunk.text) / 2
            beside = chunk.chunk + (-1 if before else 1)
            return [chunk, chunk.file.chunk(beside)] if 0 <= beside < len(chunk.file.tokens) else [chunk]
    return []
