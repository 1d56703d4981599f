"""Encodings of text, through the cache."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from torch import Tensor

from longread import progress
from longread.store.entry import TENSORS, Entry, cached_records

Text = TypeVar("Text", bound=Hashable)
_HELD_AT_ONCE = 512  # encodings, which keeps memory flat while indexing


def cached_encodings(
    texts: Sequence[Text],
    record_of: Callable[[Text], tuple[Entry, str]],
    encode: Callable[[Sequence[Text]], Sequence[Tensor]],
    batch: int,
) -> list[Tensor]:
    """Only the texts that the cache lacks are encoded, `batch` at a time."""
    distinct = list(dict.fromkeys(texts))

    def compute(missing: list[int]) -> Iterator[dict[str, Tensor]]:
        with progress.step("Encoding", len(missing)) as advance:
            for states in _overlapped([distinct[index] for index in missing], encode, batch):
                yield {"states": states}
                advance(1)

    found = dict(zip(distinct, cached_records(list(map(record_of, distinct)), compute, TENSORS), strict=True))
    return [found[text]["states"] for text in texts]


def fill_cache(texts: Sequence[Text], recall: Callable[[Sequence[Text]], object]) -> None:
    for first in range(0, len(texts), _HELD_AT_ONCE):
        recall(texts[first : first + _HELD_AT_ONCE])


def _overlapped(
    texts: Sequence[Text], encode: Callable[[Sequence[Text]], Sequence[Tensor]], batch: int
) -> Iterator[Tensor]:
    """A batch is started before the previous one is yielded, so a GPU works while the caller writes to disk."""
    ready: list[Tensor] = []
    for first in range(0, len(texts), batch):
        running = encode(texts[first : first + batch])
        yield from ready
        ready = [states.cpu() for states in running]
    yield from ready
