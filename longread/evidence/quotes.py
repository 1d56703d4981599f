"""Finds the source sentences that a claim rests on. The model never writes a quote or an offset."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from longread.corpus.code import blocks, enclosing, is_data
from longread.corpus.excerpts import body_of
from longread.corpus.passages import Passage, joined
from longread.corpus.tables import line_of, row_at
from longread.text.sentences import list_lead_in
from longread.text.terms import terms_of

_MOST_QUOTES = 3  # separate ones; a list's items adjoin, and count as one
_MOST_SENTENCES = 12
_ASKED = 0.5  # the weight of a term that the question supplied, against one that the answer adds
_WORTH_A_QUOTE = 0.12  # of a claim's weight
_RUNNER_UP = 0.7  # of the best sentence's weight
_SENTENCES_BEFORE, _SENTENCES_AFTER = 3, 1
_CONTEXT_CHARACTERS = 450


class Quotes:
    def __init__(self, passages: Iterable[Passage]) -> None:
        units = {unit for passage in passages for unit in _units(passage)}
        self._units = sorted(units, key=lambda unit: (*unit.position, unit.end))
        self._terms = [frozenset(terms_of(body_of(unit))) for unit in self._units]
        self._holders = Counter(term for terms in self._terms for term in terms)

    def candidates(self, claim: str, question: str = "") -> list[list[Passage]]:
        """Up to two sets of sentences that hold the claim's words. Each begins with the one that holds most."""
        asked, claimed = set(terms_of(question)), set(terms_of(claim))
        weights = {
            term: math.log(1 + len(self._units) / self._holders[term]) * (_ASKED if term in asked else 1)
            for term in claimed | asked
            if term in self._holders
        }
        worth = [math.fsum(weights.get(term, 0) for term in terms) for terms in self._terms]
        seeds = sorted(range(len(worth)), key=lambda index: -worth[index])[:3]
        weights = {term: weight for term, weight in weights.items() if term in claimed}
        chains: list[list[int]] = []
        for seed in seeds:
            if worth[seed] > _RUNNER_UP * worth[seeds[0]] and not any(seed in chain for chain in chains):
                chains.append(self._completed(seed, weights))
        return [[self._units[index] for index in chain] for chain in chains[:2]]

    def _completed(self, seed: int, weights: dict[str, float]) -> list[int]:
        """Adds whichever sentence covers most of what is left."""
        chain, least = [seed], _WORTH_A_QUOTE * math.fsum(weights.values())

        def gain(index: int) -> float:
            fresh = self._terms[index].difference(*(self._terms[other] for other in chain))
            # A pronoun's owner is usually a little way back.
            distance = min(other - index if index < other else 1.5 * (index - other) for other in chain)
            return math.fsum(weights.get(term, 0) for term in fresh) * (1 + 2 / (1 + distance))

        while len(chain) < _MOST_SENTENCES:
            addition = max(range(len(self._units)), key=gain)
            if gain(addition) <= least or len(joined([self._units[i] for i in (*chain, addition)])) > _MOST_QUOTES:
                break
            chain.append(addition)
        return chain


def in_context(evidence: Sequence[Passage]) -> list[Passage]:
    """With what leads into each quote and what follows it, which can reverse its meaning."""
    passages = list(evidence)
    for quote in joined(passages):
        if row_at(quote) or is_data(quote):
            continue
        first, last = quote.file.span
        before = quote.part(max(first, quote.start - _CONTEXT_CHARACTERS), quote.start).sentences()
        after = quote.part(quote.end, min(last, quote.end + _CONTEXT_CHARACTERS)).sentences()
        # The outermost of each may have been cut in two.
        passages += before[quote.start - _CONTEXT_CHARACTERS > first :][-_SENTENCES_BEFORE:]
        passages += after[: -1 if quote.end + _CONTEXT_CHARACTERS < last else None][:_SENTENCES_AFTER]
        if (lead_in := list_lead_in(quote.file.document.text, quote.start)) and lead_in[0] >= first:
            passages += quote.part(*lead_in).sentences()[-1:]
    return joined(passages)


def _units(passage: Passage) -> list[Passage]:
    if passage.is_code and not is_data(passage):
        return [*blocks(passage), *enclosing(passage)]
    return [line_of(each).trimmed() if row_at(each) else each for each in passage.sentences()]
