"""Orders every chunk for a query: by keywords, fused with embeddings if there are any, and the best few reranked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longread.corpus import Corpus, Passage
from longread.language import is_english
from longread.modeling.small_models import Reranker
from longread.retrieval.bm25 import bm25_scores
from longread.retrieval.dense import DenseIndex
from longread.sentences import one_line

_FUSION_OFFSET = 20
_KEYWORD_WEIGHT = 3.0  # reranker logits that the best keyword match is worth


class Scored(NamedTuple):
    passage: Passage
    score: float
    relevance: float  # the reranker's logit alone


@dataclass(frozen=True)
class Ranking:
    corpus: Corpus
    best: list[Scored]
    others: np.ndarray  # the remaining chunks' numbers, best first
    english: bool

    def chunks(self) -> Iterator[Passage]:
        yield from (hit.passage for hit in self.best)
        yield from map(self.corpus.chunk, self.others)


def rank(
    corpus: Corpus, query: str, depth: int, reranker_for: Callable[[bool], Reranker], dense: DenseIndex | None
) -> Ranking:
    """`depth` chunks are reranked. `reranker_for` is told whether the text is English."""
    scores = bm25_scores(corpus, query)
    if dense is not None:
        scores = _reciprocal_ranks(scores) * (scores > 0) + _reciprocal_ranks(dense.scores(query))
    order = np.argsort(-scores, kind="stable")
    candidates = [corpus.chunk(number) for number in order[:depth]]
    english = is_english([chunk.text for chunk in candidates[:4] if not chunk.is_code])
    texts = [one_line(f"{chunk.file.title}: {chunk.text}" if chunk.is_code else chunk.text) for chunk in candidates]
    relevance = reranker_for(english).score(query, texts)
    shares = scores[order[:depth]] / max(scores.max(), 1e-9)
    best = [
        Scored(chunk, logit + _KEYWORD_WEIGHT * float(share), logit)
        for chunk, logit, share in zip(candidates, relevance, shares, strict=True)
        if chunk.text.strip()
    ]
    return Ranking(corpus, sorted(best, key=lambda hit: -hit.score), order[depth:], english)


def _reciprocal_ranks(scores: np.ndarray) -> np.ndarray:
    return 1 / (_FUSION_OFFSET + np.argsort(np.argsort(-scores, kind="stable")))
