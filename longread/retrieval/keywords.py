"""BM25 over the files of one command. Its statistics come from those files alone, whatever else is cached."""

import math
from typing import NamedTuple

import numpy as np

from longread.corpus.passages import Corpus, Passage
from longread.corpus.postings import term_hashes

_K1, _B = 1.2, 0.6
_SEARCHED_BY_SENTENCE = 150  # chunks
_TITLE_WEIGHT = 0.7  # of a term in a file's path, against one mention in the chunk


class Matches(NamedTuple):
    scores: np.ndarray  # one for each chunk of the corpus
    rarity: dict[int, float]  # of each of the query's terms

    def sentences(self, corpus: Corpus, count: int) -> list[tuple[int, Passage]]:
        """The sentences of prose that hold most of the query, with their chunks' numbers."""

        def worth(sentence: Passage) -> float:
            return math.fsum(self.rarity.get(term, 0) for term in set(term_hashes(sentence.text).tolist()))

        best = np.argsort(-self.scores, kind="stable")[:_SEARCHED_BY_SENTENCE]
        chunks = {number: corpus.chunk(number) for number in best if self.scores[number]}
        found = [(number, each) for number, chunk in chunks.items() if not chunk.is_code for each in chunk.sentences()]
        return sorted(found, key=lambda pair: -worth(pair[1]))[:count]


def match_keywords(corpus: Corpus, query: str) -> Matches:
    terms = np.unique(term_hashes(query))
    matches: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in terms]  # (chunk numbers, counts)
    for file, first in zip(corpus.files, corpus.first_chunks, strict=False):
        postings = file.postings
        lefts, rights = postings.terms.searchsorted(terms), postings.terms.searchsorted(terms, "right")
        for index in np.flatnonzero(rights > lefts):
            rows = slice(lefts[index], rights[index])
            matches[index].append((postings.chunks[rows] + first, postings.counts[rows]))

    scores = np.zeros(len(corpus))
    damping = _K1 * (1 - _B + _B * corpus.tokens / max(corpus.tokens.mean(), 1))
    rarity = {}
    for term, found in zip(terms.tolist(), matches, strict=True):
        holders = sum(len(chunks) for chunks, _ in found)
        rarity[term] = np.log1p((len(corpus) - holders + 0.5) / (holders + 0.5))
        if found:
            chunks, counts = map(np.concatenate, zip(*found, strict=True))
            scores[chunks] += rarity[term] * counts * (_K1 + 1) / (counts + damping[chunks])
    if len(corpus.files) > 1:
        named = [sum(rarity.get(term, 0) for term in set(term_hashes(file.title).tolist())) for file in corpus.files]
        scores += _TITLE_WEIGHT * np.repeat(named, np.diff(corpus.first_chunks))
    return Matches(scores, rarity)
