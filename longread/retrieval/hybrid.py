"""Ranks by keywords and reranks the best few. Where none of those is a good match, it ranks by meaning too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from longread.corpus.code import is_identifier, is_peripheral, is_repository
from longread.corpus.excerpts import search_text
from longread.corpus.passages import Corpus, IndexedFile, Passage, in_english
from longread.modeling.encoders import Embedder, Reranker
from longread.modeling.loading import Loader
from longread.retrieval.embeddings import Embeddings
from longread.retrieval.keywords import bm25_scores
from longread.retrieval.ranking import Ranking, Scored
from longread.retrieval.spelling import respelled
from longread.text.terms import words_of

_ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_ENGLISH_EMBEDDER = "intfloat/e5-small-v2"

_FUSION_OFFSET = 20
_FEWEST_LEADERS = 2  # a clear lead is often a chunk that repeats the question and does not answer it
_PERIPHERAL_SHARE = 0.6
_EMBEDDED_ON_A_CPU = 150_000  # tokens; a longer source would keep a question waiting for over a minute
# Reranker logits.
_FIRST_STAGE_WEIGHT = 5.0  # what the best match by keywords or meaning is worth
_PERIPHERAL_LOGITS = 4.0  # the reranker, trained on prose, favours a repository's docs over its code
_VERBATIM_LOGITS = 10.0  # it also sees little difference between one identifier and the next
_GOOD_MATCH = 1.0
_CLEAR_LEAD = 4.0
_OFF_TOPIC = -8.0

Rescore = Callable[[str, Sequence[Passage]], list[float]]


class HybridRetriever:
    def __init__(self, loader: Loader, dense: bool | None, rescore: Rescore | None = None) -> None:
        """`rescore` has the last word on the order of the best chunks."""
        on_gpu = loader.device.type == "cuda"
        self._dense, self._depth = (dense is not False, 64) if on_gpu else (dense, 16)
        self._rescore = rescore
        self._reranker = Reranker(_ENGLISH_RERANKER, loader)
        self._other_reranker = Reranker(_MULTILINGUAL_RERANKER, loader)
        self._embedder = Embedder(_ENGLISH_EMBEDDER, loader)
        self._embeddings: WeakKeyDictionary[Corpus, Embeddings] = WeakKeyDictionary()

    def download(self) -> None:
        self._reranker.download()
        if self._dense is not False:
            self._embedder.download()

    def warm_up(self) -> None:
        self._reranker.warm_up()
        if self._dense is not False:
            self._embedder.warm_up()

    def prepared(self, files: Iterable[IndexedFile]) -> Iterator[IndexedFile]:
        held: list[IndexedFile] = []  # until it is known whether all the files together are short enough
        tokens = 0
        for file in files:
            held.append(file)
            tokens += int(file.tokens.sum())
            if self._dense:
                self._embed(Corpus(held))
            if self._dense or not self._may_embed(tokens):
                yield from held
                held = []
        if held and not self._is_short(corpus := Corpus(held)):
            self._embed(corpus)
        yield from held

    def rank(self, corpus: Corpus, query: str, at_least: int = 0) -> Ranking:
        query, depth = respelled(query, corpus), max(at_least, self._depth)
        if self._is_short(corpus):
            depth = len(corpus)
        demoted = np.repeat(_demoted(corpus, query), np.diff(corpus.first_chunks))
        keywords = bm25_scores(corpus, query)
        english = in_english(map(corpus.chunk, np.argsort(-keywords, kind="stable")[:4]))
        reranker = self._reranker if english else self._other_reranker
        relevance: dict[int, float] = {}

        def rerank(scores: np.ndarray) -> np.ndarray:
            scores = scores * np.where(demoted, _PERIPHERAL_SHARE, 1)
            order = (number for number in np.argsort(-scores, kind="stable") if corpus.chunk(number).text.strip())
            fresh = [number for number, _ in zip(order, range(depth), strict=False) if number not in relevance]
            logits = reranker.score(query, [search_text(corpus.chunk(number)) for number in fresh])
            relevance.update(zip(fresh, logits, strict=True))
            return scores / max(scores.max(), 1e-9)

        shares = rerank(keywords)
        in_doubt = max(relevance.values()) < _GOOD_MATCH and not self._is_short(corpus)
        if english and (self._dense or in_doubt) and (embeddings := self._embed(corpus)):
            shares = rerank(_reciprocal_ranks(keywords) * (keywords > 0) + _reciprocal_ranks(embeddings.scores(query)))

        chunks, identifiers = list(map(corpus.chunk, relevance)), set(filter(is_identifier, words_of(query)))
        scores = [
            logit
            + _FIRST_STAGE_WEIGHT * float(shares[number])
            + _VERBATIM_LOGITS * (chunk.is_code and bool(identifiers.intersection(words_of(chunk.text))))
            - _PERIPHERAL_LOGITS * bool(demoted[number])
            for chunk, (number, logit) in zip(chunks, relevance.items(), strict=True)
        ]
        best = sorted(map(Scored, chunks, scores), key=lambda hit: -hit.score)
        top = max(relevance.values())
        close = sum(score > best[0].score - _CLEAR_LEAD for score in scores)
        leaders = max(close, _FEWEST_LEADERS) if top >= _GOOD_MATCH else len(best)
        if self._rescore:
            chunks = [hit.passage for hit in best]
            best = sorted(map(Scored, chunks, self._rescore(query, chunks)), key=lambda hit: -hit.score)
        order = np.argsort(-shares, kind="stable")
        return Ranking(corpus, best, order[~np.isin(order, list(relevance))], leaders, top > _OFF_TOPIC)

    def _is_short(self, corpus: Corpus) -> bool:
        """Such a source is reranked whole."""
        return len(corpus) <= 2 * self._depth

    def _may_embed(self, tokens: int) -> bool:
        return tokens <= _EMBEDDED_ON_A_CPU if self._dense is None else self._dense

    def _embed(self, corpus: Corpus) -> Embeddings | None:
        if corpus not in self._embeddings and self._may_embed(int(corpus.tokens.sum())):
            sample = np.linspace(0, len(corpus) - 1, 4, dtype=int)
            if in_english(map(corpus.chunk, sample)):
                self._embeddings[corpus] = Embeddings(corpus, self._embedder)
        return self._embeddings.get(corpus)


def _demoted(corpus: Corpus, query: str) -> list[bool]:
    """For each file: in a repository, tests, docs and the like, unless the query asks about them."""
    applies = is_repository(corpus) and not any(is_peripheral(f"{word}/") for word in words_of(query))
    return [applies and is_peripheral(file.title) for file in corpus.files]


def _reciprocal_ranks(scores: np.ndarray) -> np.ndarray:
    return 1 / (_FUSION_OFFSET + np.argsort(np.argsort(-scores, kind="stable")))
