"""What every memory does, and the one that holds nothing."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from longread.corpus.passages import IndexedFile, Passage

if TYPE_CHECKING:
    from longread.modeling.engine import Request


class Memory(Protocol):
    capacity: int  # tokens of the source

    def prepare(self, file: IndexedFile) -> None:
        """Caches whatever reading this file needs."""
        ...

    def choose(self, ranked: Iterable[Passage], window: Sequence[Passage], limit: int) -> list[Passage]:
        """The chunks to remember for a question, best first, in at most `limit` tokens."""
        ...

    def attach(self, request: "Request", chunks: Sequence[Passage], in_order: bool) -> "Request":
        """For the backend. The chunks are those of `choose`, or else any that are to be read in order."""
        ...


class NoMemory:
    capacity = 0

    def prepare(self, file: IndexedFile) -> None:
        pass

    def choose(self, ranked: Iterable[Passage], window: Sequence[Passage], limit: int) -> list[Passage]:
        return []

    def attach(self, request: "Request", chunks: Sequence[Passage], in_order: bool) -> "Request":
        return request
