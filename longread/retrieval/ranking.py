"""Orders every chunk for a query: by keywords, fused with embeddings if there are any, and the best few reranked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from longread.corpus.code import as_words, is_peripheral, is_repository, place_in_code
from longread.corpus.passages import Corpus, IndexedFile, Passage
from longread.modeling.small_models import Reranker
from longread.retrieval.bm25 import bm25_scores
from longread.retrieval.dense import DenseIndex
from longread.text.language import is_english
from longread.text.sentences import one_line
from longread.text.terms import words_of

_FUSION_OFFSET = 20
_KEYWORD_WEIGHT = 5.0  # reranker logits that the best keyword match is worth
_PERIPHERAL_SHARE = 0.6
_PERIPHERAL_LOGITS = 4.0  # the reranker, trained on prose, favours a repository's docs over its code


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

    def rescored(self, scores: list[float]) -> "Ranking":
        """With new scores for the best chunks. Equal ones keep their order."""
        best = [hit._replace(score=score) for hit, score in zip(self.best, scores, strict=True)]
        return replace(self, best=sorted(best, key=lambda hit: -hit.score))


def rank(
    corpus: Corpus, query: str, depth: int, reranker_for: Callable[[bool], Reranker], dense: DenseIndex | None
) -> Ranking:
    """`depth` chunks are reranked. `reranker_for` is told whether the text is English."""
    scores = bm25_scores(corpus, query)
    if dense is not None:
        scores = _reciprocal_ranks(scores) * (scores > 0) + _reciprocal_ranks(dense.scores(query))
    demoted = _demoted_files(corpus, query)
    scores *= np.repeat(
        [_PERIPHERAL_SHARE if file in demoted else 1 for file in corpus.files], np.diff(corpus.first_chunks)
    )
    order = np.argsort(-scores, kind="stable")
    order = order[next(index for index, number in enumerate(order) if corpus.chunk(number).text.strip()) :]
    candidates = [corpus.chunk(number) for number in order[:depth]]
    english = is_english([chunk.text for chunk in candidates[:4] if not chunk.is_code])
    texts = [
        one_line(as_words(f"{place_in_code(chunk)}: {chunk.text}") if chunk.is_code else chunk.text)
        for chunk in candidates
    ]
    relevance = reranker_for(english).score(query, texts)
    shares = scores[order[:depth]] / max(scores.max(), 1e-9)
    best = [
        Scored(chunk, logit + _KEYWORD_WEIGHT * float(share) - _PERIPHERAL_LOGITS * (chunk.file in demoted), logit)
        for chunk, logit, share in zip(candidates, relevance, shares, strict=True)
        if chunk.text.strip()
    ]
    return Ranking(corpus, sorted(best, key=lambda hit: -hit.score), order[depth:], english)


def _demoted_files(corpus: Corpus, query: str) -> set[IndexedFile]:
    """In a repository, tests, docs and the like, unless the query asks about them."""
    if not is_repository(corpus) or is_peripheral("_".join(words_of(query))):
        return set()
    return {file for file in corpus.files if is_peripheral(file.title)}


def _reciprocal_ranks(scores: np.ndarray) -> np.ndarray:
    return 1 / (_FUSION_OFFSET + np.argsort(np.argsort(-scores, kind="stable")))
