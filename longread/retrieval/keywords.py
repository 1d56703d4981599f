"""BM25 over the files of one command. Its statistics come from those files alone, whatever else is cached."""

import numpy as np

from longread.corpus.passages import Corpus
from longread.corpus.postings import term_hashes

_K1, _B = 1.2, 0.6
_TITLE_WEIGHT = 0.7  # of a term in a file's path, against one mention in the chunk


def bm25_scores(corpus: Corpus, query: str) -> np.ndarray:
    """One score for each chunk of the corpus."""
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
    return scores
