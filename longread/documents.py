"""Open sources, ready for questions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, cast

import torch

from longread import progress
from longread.corpus.indexing import index_file
from longread.corpus.ingest import OpenFile
from longread.corpus.passages import Corpus, IndexedFile, unread_pages
from longread.errors import LongreadError, ModelError
from longread.models import Models
from longread.options import DEFAULT_HITS, DEFAULT_WORDS
from longread.results import Answer, SearchResult, Summary
from longread.retrieval.dense import DenseIndex, embed_file
from longread.retrieval.ranking import Ranking, rank
from longread.tasks import reporting
from longread.tasks.ask import answer
from longread.tasks.followups import resolve
from longread.tasks.summarize import summarize
from longread.text.sentences import one_line

if TYPE_CHECKING:
    from longread.readers.autocompressor import AutoCompressorReader

_RERANKED = 16
_RERANKED_ON_GPU = 64
_LONGEST_QUESTION = 1000  # characters


@contextmanager
def _explaining_out_of_memory(models: Models) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        remedy = "try --precision 4bit, a lower --memory-tokens or --device cpu"
        raise ModelError(f"{models.name}: out of GPU memory; {remedy}") from error


def prepare(file: OpenFile, models: Models) -> IndexedFile:
    """Caches all that any later question about the file could need."""
    indexed = index_file(file, 0, models.tokenizer.count, models.checkpoint.revision)
    with _explaining_out_of_memory(models):
        if embedder := models.embedder():
            embed_file(indexed, embedder)
        if models.has_memory:
            models.reader.prepare(indexed)
    return indexed


class Documents:
    def __init__(self, files: list[OpenFile], models: Models) -> None:
        self._models = models
        indexed = []
        with progress.step("Indexing", len(files)) as advance:
            for order, file in enumerate(files):
                indexed.append(index_file(file, order, models.tokenizer.count, models.checkpoint.revision))
                advance(1)
        self._corpus = Corpus(indexed)

    def ask(self, question: str, after: Answer | None = None) -> Answer:
        """`after` is the previous answer of a conversation, which the question may refer to."""
        question = _checked(question)
        self._models.download()
        with _explaining_out_of_memory(self._models), progress.step("Answering"):
            if after is not None:
                question = resolve(question, after.question, after.text)
            return answer(question, self._corpus, self._rank, self._models)

    def search(self, query: str, k: int = DEFAULT_HITS) -> SearchResult:
        query = _checked(query)
        with _explaining_out_of_memory(self._models):
            best = self._rank(query, k).best[:k]
        return SearchResult(query, reporting.hits(best), unread_pages(self._corpus.files))

    def summarize(
        self, words: int = DEFAULT_WORDS, focus: str | None = None, full: bool = False, by_section: bool = False
    ) -> Summary:
        if words < 1:
            raise LongreadError("a summary needs a positive number of words")
        self._models.download()
        with _explaining_out_of_memory(self._models):
            return summarize(self._corpus, self._models, words, focus and _checked(focus), full, by_section)

    @cached_property
    def _dense(self) -> DenseIndex | None:
        embedder = self._models.embedder()
        return DenseIndex(self._corpus, embedder) if embedder else None

    def _rank(self, query: str, at_least: int = 0) -> Ranking:
        depth = max(at_least, _RERANKED_ON_GPU if self._models.on_gpu else _RERANKED)
        if len(self._corpus) <= 2 * depth:  # a short source is reranked whole, which catches reworded questions
            depth *= 2
        ranking = rank(self._corpus, query, depth, self._models.reranker, self._dense)
        if not self._models.options.rerank_by_likelihood:
            return ranking
        reader = cast("AutoCompressorReader", self._models.reader)  # `Models` refuses the option for any other
        return ranking.rescored(reader.likelihoods(query, [hit.passage for hit in ranking.best]))


def _checked(question: str) -> str:
    if not question.strip():
        raise LongreadError("the question is empty")
    if len(question) > _LONGEST_QUESTION:
        raise LongreadError(f"the question is longer than {_LONGEST_QUESTION} characters; pass long text as a source")
    return one_line(question.encode(errors="replace").decode())
