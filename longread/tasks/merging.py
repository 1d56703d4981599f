"""Chooses the sentences of a summary: the most ground covered in the words allowed, in order and without repeats."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from longread.evidence.claims import Claim, leans_on_previous
from longread.tasks.parts import Part
from longread.tasks.salience import Salience, content_terms
from longread.text.sentences import count_words, one_line

_WHOLE_SENTENCE = re.compile(r"[^\W\d_a-z].*[^.][.。।]", re.DOTALL)
_SPOKEN = re.compile(r"[\"“”{]|\b(?:I|[Mm]y|me|[Yy]our?)\b")
_OWN_WORDS_DISCOUNT = 0.35  # a sentence lifted from its context reads worse than one written for the summary
_OPENING_BONUS = 2.0  # a document's first sentences say what it is about
_OPENING_CHARACTERS = 1500
_SAID_AGAIN = 0.75  # the worth of a term, each time that it comes up again
_REPEAT = 0.7  # the share of a sentence's terms that makes it a repeat of another


@dataclass(eq=False)
class _Candidate:
    claim: Claim
    part: int
    merit: float
    follows: "_Candidate | None" = None  # the sentence without which this one makes no sense

    def __post_init__(self) -> None:
        self.terms = sorted(content_terms(self.claim.text))
        self.words = count_words(self.claim.text)

    @property
    def place(self) -> tuple[int, ...]:
        return (*self.follows.place, 0) if self.follows else self.claim.evidence[0].position

    @property
    def is_heading(self) -> bool:
        source = self.claim.evidence[0]
        return self.claim.text == source.file.document.section_at(source.start)

    def repeats(self, other: "_Candidate") -> bool:
        return len(set(self.terms).intersection(other.terms)) >= _REPEAT * min(len(self.terms), len(other.terms))


def merge(
    parts: Sequence[Part], drafts: Sequence[list[Claim]], salience: Salience, words: int, every_heading: bool
) -> list[Claim]:
    remaining: list[_Candidate] = []
    for number, (part, draft) in enumerate(zip(parts, drafts, strict=True)):
        for claim in draft:
            follows = remaining[-1] if leans_on_previous(claim.text) else None
            remaining.append(_Candidate(claim._replace(heading=part.heading), number, 1.0, follows))
        remaining += _own_words(part, number, salience, max(100, 3 * words // len(parts)))
    remaining = [candidate for candidate in remaining if candidate.terms and not candidate.is_heading] or remaining
    chosen: list[_Candidate] = []
    said: Counter[str] = Counter()
    spent: Counter[int] = Counter()  # words, by part

    def region(candidate: _Candidate) -> object:
        """Each gets a sentence before any gets a second: every heading, or the beginning, the middle and the end."""
        return candidate.claim.heading if every_heading else 3 * candidate.part // len(parts)

    def gain(candidate: _Candidate) -> tuple[bool, float]:
        novelty = sum(
            salience.weight(term) * (1 if term in salience.focus else _SAID_AGAIN ** said[term])
            for term in candidate.terms
        )
        crowding = 1 + (spent[candidate.part] * len(parts) / words) ** 2
        opening = _OPENING_BONUS if candidate.claim.evidence[0].start < _OPENING_CHARACTERS else 1
        is_wanted = all(region(other) != region(candidate) for other in chosen)
        return is_wanted, candidate.merit * opening * novelty / (candidate.words + 8) / crowding

    while remaining and spent.total() < (1.2 if every_heading else 0.95) * words:
        possible = [each for each in remaining if each.follows is None or each.follows in chosen]
        fitting = [each for each in possible if spent.total() + each.words <= 1.2 * words]
        if not fitting and (chosen or not possible):
            break
        best = max(fitting, key=gain) if fitting else min(possible, key=lambda each: each.words)
        chosen.append(best)
        said.update(best.terms)
        spent[best.part] += best.words
        remaining = [each for each in remaining if not each.repeats(best)]
    return [candidate.claim for candidate in sorted(chosen, key=lambda candidate: candidate.place)]


def _own_words(part: Part, number: int, salience: Salience, words: int) -> list[_Candidate]:
    """The part's sentences that best stand alone, to make up for drafted ones that failed the check."""
    candidates = []
    for sentence in (sentence for chunk in part.chunks for sentence in chunk.sentences()):
        text = one_line(sentence.text)
        is_whole = _WHOLE_SENTENCE.fullmatch(text) and 6 <= count_words(text) <= 45
        merit = (
            (1 if is_whole else 0.1) * (0.5 if _SPOKEN.search(text) else 1) * (0.4 if leans_on_previous(text) else 1)
        )
        candidates.append(_Candidate(Claim(text, [sentence], part.heading), number, _OWN_WORDS_DISCOUNT * merit))
    candidates.sort(key=lambda candidate: -candidate.merit * salience.density(candidate.claim.text))
    kept = []
    for candidate in candidates:
        if words > 0:
            kept.append(candidate)
            words -= candidate.words
    return kept
