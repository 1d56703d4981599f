"""One file's keyword index: which chunks hold each term, and how often."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import xxhash

from longread.text.terms import terms_of_word, words_of

_PREFIX = 6


@lru_cache(maxsize=1 << 17)
def _hashes_of_word(word: str) -> tuple[int, ...]:
    terms = terms_of_word(word)
    # A long word's first letters match its inflections and compounds in languages that the stemmer does not know.
    prefixes = [term[:_PREFIX] + "*" for term in terms if len(term) >= _PREFIX and term.isalpha()]
    return tuple(xxhash.xxh32_intdigest(term.encode()) for term in (*terms, *prefixes))


def term_hashes(text: str) -> np.ndarray:
    return np.fromiter(chain.from_iterable(map(_hashes_of_word, words_of(text))), np.uint32)


class Postings(NamedTuple):
    """Parallel arrays, sorted by term."""

    terms: np.ndarray
    chunks: np.ndarray
    counts: np.ndarray

    def holds(self, term: str) -> bool:
        hashed = np.uint32(xxhash.xxh32_intdigest(term.encode()))
        return bool(self.terms.searchsorted(hashed, "right") > self.terms.searchsorted(hashed))

    @classmethod
    def build(cls, chunk_texts: Iterable[str]) -> "Postings":
        keys = [term_hashes(text).astype(np.uint64) << 32 | chunk for chunk, text in enumerate(chunk_texts)]
        pairs, counts = np.unique(np.concatenate(keys), return_counts=True)
        return cls((pairs >> 32).astype(np.uint32), pairs.astype(np.uint32), counts.astype(np.uint16))
