"""Chooses the sentences of a summary: the most ground covered in the words allowed, without repeats."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from longread.sentences import count_words, one_line
from longread.tasks.parts import Part
from longread.tasks.reporting import Claim
from longread.tasks.salience import Salience, content_terms

_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_ABOUT_THE_TEXT = re.compile(r"^(?:The|This) (?:text|passage|excerpt) (?:also )?\w+s that (\w)")
_WHOLE_SENTENCE = re.compile(r"[^\W\d_a-z].*[.。।]", re.DOTALL)
_LEANS_ON_CONTEXT = re.compile(
    r"(?:He|She|It|They|This|These|That|Those|But|And|So|Then|However|Such|Thus)\b|.*[\"“”{]"
)
_OWN_WORDS_DISCOUNT = 0.35  # a sentence lifted from its context reads worse than one written for the summary
_REPEAT = 0.7  # the share of a sentence's terms that makes it a repeat of another


class Candidate(NamedTuple):
    claim: Claim
    part: int
    drafted: bool  # or else the source's own words


def tidy(sentence: str) -> str:
    """A drafted sentence without list marks or preamble, or nothing if it is only a heading."""
    text = _ABOUT_THE_TEXT.sub(lambda match: match[1].upper(), _LIST_MARK.sub("", one_line(sentence).replace("**", "")))
    return "" if text.endswith(":") else text


def own_words(part: Part, salience: Salience, words: int) -> list[Claim]:
    """The part's sentences that best stand alone, to make up for drafted ones that failed the check."""

    def merit(text: str) -> tuple[bool, float]:
        whole = bool(_WHOLE_SENTENCE.fullmatch(text)) and 6 <= count_words(text) <= 45
        return whole, salience.density(text) * (0.5 if _LEANS_ON_CONTEXT.match(text) else 1)

    claims = [Claim(one_line(s.text), [s], part.heading) for chunk in part.chunks for s in chunk.sentences()]
    kept, left = [], 3 * words
    for claim in sorted(claims, key=lambda claim: merit(claim.text), reverse=True):
        if left > 0 and (merit(claim.text)[0] or left > 2 * words):
            kept.append(claim)
            left -= count_words(claim.text)
    return kept


def merge(candidates: Sequence[Candidate], salience: Salience, words: int) -> list[Claim]:
    terms = [content_terms(candidate.claim.text) for candidate in candidates]
    lengths = [count_words(candidate.claim.text) for candidate in candidates]
    parts = len({candidate.part for candidate in candidates})
    chosen: list[int] = []
    said: Counter[str] = Counter()
    spent: Counter[int] = Counter()  # words, by part

    def gain(index: int) -> float:
        candidate = candidates[index]
        novelty = sum(salience.weight([term]) * 0.4 ** said[term] for term in sorted(terms[index]))
        crowding = 1 + spent[candidate.part] * parts / words
        return novelty / (lengths[index] + 8) / crowding * (1 if candidate.drafted else _OWN_WORDS_DISCOUNT)

    def repeats(index: int, other: int) -> bool:
        return len(terms[index] & terms[other]) >= _REPEAT * min(len(terms[index]), len(terms[other]))

    remaining = [index for index in range(len(candidates)) if terms[index]]
    while remaining and spent.total() < 0.95 * words:
        fitting = [index for index in remaining if spent.total() + lengths[index] <= 1.2 * words]
        if chosen and not fitting:
            break
        best = max(fitting, key=gain) if fitting else min(remaining, key=lengths.__getitem__)
        chosen.append(best)
        said.update(terms[best])
        spent[candidates[best].part] += lengths[best]
        remaining = [index for index in remaining if not repeats(index, best)]
    return sorted((candidates[index].claim for index in chosen), key=lambda claim: claim.evidence[0].position)
