"""All that the tasks know of retrieval."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from longread.corpus.passages import Corpus, IndexedFile, Passage


class Scored(NamedTuple):
    passage: Passage
    score: float


@dataclass(frozen=True)
class Ranking:
    corpus: Corpus
    best: list[Scored]
    others: np.ndarray  # the remaining chunks' numbers, best first
    leaders: int  # how many of the best stand out from the rest
    exact: bool  # whether those hold an identifier from the query, so that each of them matters
    on_topic: bool  # whether any chunk has to do with the query

    def chunks(self) -> Iterator[Passage]:
        yield from (hit.passage for hit in self.best)
        yield from (chunk for chunk in map(self.corpus.chunk, self.others) if chunk.text.strip())


class Retriever(Protocol):
    def download(self) -> None:
        """Fetches all that English needs, so that any later question can run offline."""
        ...

    def prepared(self, files: Iterable[IndexedFile]) -> Iterator[IndexedFile]:
        """The same files, each once the cache holds what ranking them together could need."""
        ...

    def rank(self, corpus: Corpus, query: str, at_least: int = 0) -> Ranking:
        """Every chunk in order, with at least so many of them scored."""
        ...
