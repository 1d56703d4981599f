"""Finds the fewest source sentences that entail a claim. The model never writes a quote or an offset."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from longread.corpus.code import blocks, enclosing
from longread.corpus.passages import Passage, joined
from longread.modeling.small_models import Entailment
from longread.tasks.reporting import Claim
from longread.text.sentences import count_words, one_line
from longread.text.terms import terms_of, words_of

ENTAILED = 0.7  # the least probability that counts as support
SHORTEST_SENTENCE = 4  # words
_MOST_QUOTES = 3
_LEAST_SHARED = 0.5  # of a claim's terms
_AFTERTHOUGHT = re.compile(r", (?:with|while|but|and they|[a-z]{3,}ing) ")
_FRONTED = re.compile(r"(?:After|Although|As|Because|Before|Despite|During|If|In|Since|Upon|When|While)\b[^,]*$")
_SHORTEST_HEAD = 6  # words
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905

Evidence = tuple[Passage, ...]


def premise_of(evidence: Sequence[Passage]) -> str:
    pieces, file = [], None
    for run in joined(list(evidence)):
        pieces += [f"In the file {run.file.title}:"] * (run.is_code and run.file is not file) + [one_line(run.text)]
        file = run.file
    return " ".join(pieces)


class Support:
    """Checks claims against the sentences of some chunks."""

    def __init__(self, chunks: Sequence[Passage], entailment: Entailment, english: bool) -> None:
        self._entailment, self._english = entailment, english
        sentences = {
            sentence for chunk in chunks for sentence in (blocks(chunk) if chunk.is_code else chunk.sentences())
        }
        sentences |= {line for chunk in chunks if chunk.is_code for line in enclosing(chunk)}
        self._sentences = sorted(sentences, key=lambda sentence: (*sentence.position, sentence.end))
        self._terms = [frozenset(terms_of(sentence.text)) for sentence in self._sentences]
        self._holders = Counter(term for terms in self._terms for term in terms)
        self._words = {word for sentence in self._sentences for word in words_of(sentence.text)}

    def claim_from(self, sentence: str, question: str = "") -> Claim | None:
        """The sentence with its evidence. A model often adds a flourish to a true statement, which is then cut off."""
        if question and count_words(sentence) < SHORTEST_SENTENCE:  # "In 1931." says nothing without its question
            evidence = self._evidence_for(f"{question} {sentence}")
            return Claim(sentence, evidence) if evidence else None
        heads = [sentence[: match.start()] for match in _AFTERTHOUGHT.finditer(sentence)]
        shortened = [head + "." for head in heads if count_words(head) >= _SHORTEST_HEAD and not _FRONTED.match(head)]
        for text in (sentence, *shortened[:1]):
            if evidence := self._evidence_for(text):
                return Claim(text, evidence)
        return None

    def _evidence_for(self, claim: str) -> list[Passage] | None:
        by_size: dict[int, list[Evidence]] = {}
        for evidence in self._candidates(claim):
            premise = premise_of(evidence)
            if premise == claim:
                return list(evidence)
            if self._is_plausible(premise, claim):
                by_size.setdefault(len(evidence), []).append(evidence)
        for size in sorted(by_size):
            if found := self._best(by_size[size], claim):
                return list(self._pruned(found, claim))
        return None

    def _is_plausible(self, premise: str, claim: str) -> bool:
        """An entailment model can overlook a changed name or number, or accept a claim for its familiar topic."""
        stated, claimed = set(terms_of(premise)), set(terms_of(claim))
        return (
            self._names_in(claim) <= stated
            and _numbers_in(claim) <= _numbers_in(premise, spelled=True)
            and len(claimed & stated) >= _LEAST_SHARED * len(claimed)
        )

    def _best(self, options: list[Evidence], claim: str) -> Evidence | None:
        judgements = self._entailment.judge([(premise_of(evidence), claim) for evidence in options])
        scores = [judgement.entailment for judgement in judgements]
        return options[scores.index(max(scores))] if scores and max(scores) >= ENTAILED else None

    def _pruned(self, evidence: Evidence, claim: str) -> Evidence:
        """Without the sentences between the first choice and the last that turned out to add nothing."""
        shorter = [evidence[:index] + evidence[index + 1 :] for index in range(1, len(evidence) - 1)]
        found = self._best([each for each in shorter if self._is_plausible(premise_of(each), claim)], claim)
        return self._pruned(found, claim) if found else evidence

    def _names_in(self, claim: str) -> set[str]:
        if not self._english:  # German capitalizes every noun
            return set()
        first, *others = words_of(claim) or [""]
        words = [first, *others] if first in self._words and first.lower() not in self._words else others
        return {term for word in words if word[:1].isupper() or "_" in word for term in terms_of(word)}

    def _candidates(self, claim: str) -> list[Evidence]:
        """Starts from the sentences most like the claim, and adds whichever covers most of what is left."""
        names = self._names_in(claim)
        weights = {
            term: math.log(1 + len(self._terms) / self._holders[term]) * (1 + (term in names))
            for term in set(terms_of(claim))
            if term in self._holders
        }

        def gain(index: int, chosen: list[int]) -> float:
            fresh = self._terms[index].difference(*(self._terms[other] for other in chosen))
            weight = math.fsum(weights.get(term, 0) for term in fresh)
            # A pronoun's owner is usually a little way back.
            distance = min((other - index if index < other else 2 * (index - other) for other in chosen), default=0)
            return weight * (1 + 1 / (1 + distance))

        indices = range(len(self._sentences))
        seeds = sorted(indices, key=lambda index: -gain(index, []))[:2]
        chains: list[list[int]] = []
        for rank, seed in enumerate(seeds):
            if not gain(seed, []) or gain(seed, []) < 0.6 * gain(seeds[0], []):
                break
            chain = [seed]
            chains.append(chain)
            while len(chain) < (2 if rank else _MOST_QUOTES):
                addition = max(indices, key=lambda index: gain(index, chain))
                if not gain(addition, chain):
                    break
                chain = [*chain, addition]
                chains.append(chain)
            if not rank and seed and len(chain) < _MOST_QUOTES and seed - 1 not in chain:
                chains.append([*chain, seed - 1])
        distinct = {frozenset(chain): chain for chain in reversed(chains)}
        return [tuple(self._sentences[index] for index in chain) for chain in reversed(distinct.values())]


def _numbers_in(text: str, spelled: bool = False) -> set[str]:
    numbers = {number.replace(",", "") for number in _NUMBER.findall(text)}
    if spelled:
        words = set(words_of(text.lower()))
        numbers |= {str(value) for value, word in enumerate(_NUMBER_WORDS) if word in words}
    return numbers
