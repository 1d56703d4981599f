"""What matters in a document, judged by the terms that recur in it."""

import math
from collections import Counter
from collections.abc import Sequence

from longread.corpus.passages import Passage
from longread.text.terms import terms_of

# Frequent in speech and stories, and about nothing.
_FILLERS = frozenset(
    terms_of(
        """um uh mm hmm yeah yes no not oh okay ok well like just really very think know mean say said get got go going
        gonna thing things one now out more other see come came make way much even only don didn ll ve re m d right want
        maybe actually kind sort something little good look back down over again may must shall upon"""
    )
)
_FOCUS_WEIGHT = 4.0


def content_terms(text: str) -> set[str]:
    return set(terms_of(text)) - _FILLERS


class Salience:
    def __init__(self, chunks: Sequence[Passage], focus: str | None) -> None:
        holders = Counter(term for chunk in chunks for term in content_terms(chunk.text))
        # Rises with a term's spread, and levels off for terms that are everywhere.
        self._weights = {term: count * math.log(1 + len(chunks) / count) for term, count in holders.items()}
        self.focus = content_terms(focus or "") & set(self._weights)
        self._weights |= dict.fromkeys(self.focus, _FOCUS_WEIGHT * max(self._weights.values(), default=1))

    def weight(self, term: str) -> float:
        return self._weights.get(term, 0)

    def density(self, text: str) -> float:
        terms = content_terms(text)
        return math.fsum(map(self.weight, terms)) / math.sqrt(len(terms) + 8)
