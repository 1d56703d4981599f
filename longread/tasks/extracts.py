"""Answers in the source's own words, for when a draft fails its check or misses what the source plainly says."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from longread.code import defined_name, enclosing
from longread.corpus import Passage, joined
from longread.models import Models
from longread.retrieval.ranking import Scored
from longread.sentences import count_words, one_line
from longread.tasks.reporting import Claim
from longread.tasks.support import ENTAILED, premise_of

_RANK_WEIGHT = 0.7  # of a chunk's score, against its span's margin
_LEAST_MARGIN = -1.0
_ANSWERS_THE_QUESTION = 0.3  # the least entailment of a question followed by its answer
_LEAST_RELEVANCE = -2.0
_MOST_WORDS = 34
_CLAUSE_END = re.compile(r"[,;:]['\"’”]?\s+|\s*[—–]\s+|\s*(?:—|--)\s*")


class Extract(NamedTuple):
    """The words of a chunk that an extractive model takes for the answer."""

    chunk: Passage
    words: Passage
    margin: float


def find_extracts(question: str, hits: Sequence[Scored], models: Models) -> list[Extract]:
    """One for each hit, the likeliest first."""
    # White space is replaced one for one, so that offsets hold.
    spans = models.span_finder().find(question, [re.sub(r"\s", " ", hit.passage.text) for hit in hits])
    pairs = sorted(zip(hits, spans, strict=True), key=lambda pair: -pair[1].margin - _RANK_WEIGHT * pair[0].score)
    return [
        Extract(chunk, chunk.part(chunk.start + span.start, chunk.start + span.end), span.margin)
        for (chunk, *_), span in pairs
    ]


def answers(question: str, answer: str, evidence: Sequence[Passage], models: Models, english: bool = True) -> bool:
    """Whether the evidence bears out the answer as an answer to this question, and not merely as a statement."""
    [judgement] = models.entailment(english).judge([(premise_of(evidence), f"{question} {answer.rstrip('.')}.")])
    return judgement.entailment >= _ANSWERS_THE_QUESTION


def claim_from_extract(question: str, extract: Extract, models: Models) -> Claim | None:
    """The sentence around the extract, cut down to its nearest clauses if it is long."""
    sentences = extract.chunk.sentences()
    holders = [
        i for i, each in enumerate(sentences) if each.start < extract.words.end and extract.words.start < each.end
    ]
    if extract.margin < _LEAST_MARGIN or not holders:
        return None
    context = sentences[max(0, holders[0] - 2) : holders[-1] + 1]
    if not answers(question, one_line(extract.words.text), context, models):
        return None
    [sentence] = joined(sentences[holders[0] : holders[-1] + 1])
    whole = one_line(sentence.text)
    if count_words(whole) > _MOST_WORDS:
        options = _clauses_around(extract.words, sentence)
        # Cutting can drop a "not" or an "if".
        for text, judgement in zip(options, models.entailment(True).judge([(whole, o) for o in options]), strict=True):
            if judgement.entailment >= ENTAILED:
                return Claim(text, [sentence])
    return Claim(whole, [sentence])


def _clauses_around(words: Passage, sentence: Passage) -> list[str]:
    """Runs of clauses that hold the words and are short enough: longest first, but the sentence's opening before all."""
    text = sentence.file.document.text
    breaks = list(_CLAUSE_END.finditer(text, sentence.start, sentence.end))
    starts = [sentence.start, *(each.end() for each in breaks if each.end() <= words.start)]
    ends = [*(each.start() for each in breaks if each.start() >= words.end), sentence.end]
    runs = [(start, end) for start in starts for end in ends if count_words(text[start:end]) <= _MOST_WORDS]
    runs.sort(key=lambda run: (run[0] != sentence.start, run[0] - run[1]))
    return [
        "…" * (start > sentence.start) + one_line(text[start:end]) + "…" * (end < sentence.end)
        for start, end in runs[:3]
    ]


def closest_sentences(question: str, chunks: Sequence[Passage], models: Models, english: bool) -> list[Passage]:
    """The sentences of prose that the reranker finds relevant, best first."""
    sentences = [
        each for chunk in chunks if not chunk.is_code for each in chunk.sentences() if count_words(each.text) > 2
    ]
    scores = models.reranker(english).score(question, [one_line(each.text) for each in sentences])
    ranked = sorted(zip(scores, sentences, strict=True), key=lambda pair: -pair[0])
    return [sentence for score, sentence in ranked if score >= _LEAST_RELEVANCE]


def claim_from_code(question: str, chunk: Passage, models: Models) -> Claim:
    """The chunk's most relevant line, and where it stands."""
    lines = chunk.sentences()
    scores = models.reranker(True).score(question, [line.text for line in lines])
    line = lines[scores.index(max(scores))]
    owners = enclosing(line)
    names = ".".join(defined_name(owner.text) or "" for owner in owners)
    place = f"`{names}` in {chunk.file.title}" if names else chunk.file.title
    return Claim(f"{place} has: {one_line(line.text)}", [*owners, line])
