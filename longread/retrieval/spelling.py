"""Mends a query's typos with the words that the sources use."""

import re
import string
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from longread.corpus.passages import Corpus
from longread.corpus.postings import term_hashes

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_WORD = re.compile(r"\b[A-Za-z][a-z]{4,24}\b")  # a shorter one is a letter away from too many others


def respelled(query: str, corpus: Corpus) -> str:
    """A word changes only if neither the sources nor the dictionary have it, and the sources have one a slip away."""

    def mend(match: re.Match[str]) -> str:
        word = match[0]
        if not len(term_hashes(word)) or _holders([word], corpus)[0]:
            return word
        options = [option for option in _slips(word) if len(term_hashes(option))]
        counts = _holders(options, corpus)
        if not counts.any() or word in _dictionary():
            return word
        held = [(_dictionary()[option], count, option) for option, count in zip(options, counts, strict=True) if count]
        return max(held)[2]

    return _WORD.sub(mend, query)


def _slips(word: str) -> list[str]:
    found = set()
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        found |= {head + letter + rest for letter in string.ascii_lowercase for rest in (tail, tail[1:])}
    return sorted(found)


def _holders(words: list[str], corpus: Corpus) -> np.ndarray:
    """How many chunks hold each word's stem."""
    stems = np.array([term_hashes(word)[0] for word in words], np.uint32)
    indexes = (file.postings.terms for file in corpus.files)
    return np.sum([terms.searchsorted(stems, "right") - terms.searchsorted(stems) for terms in indexes], axis=0)


@cache
def _dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker()
