"""Answers in the source's own words, for when a draft fails its check or misses what the source plainly says."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from longread.corpus.code import as_words, dotted_name, enclosing
from longread.corpus.passages import Passage
from longread.models import Models
from longread.retrieval.ranking import Scored
from longread.tasks.questions import is_kind_asked_for, topic_of
from longread.tasks.reporting import Claim
from longread.tasks.support import ENTAILED, SHORTEST_SENTENCE, premise_of
from longread.text.sentences import count_words, one_line
from longread.text.terms import terms_of

SURE = 3.0  # the margin from which an extract is nearly always right
_RANK_WEIGHT = 0.7  # of a chunk's score, against its span's margin
_LEAST_MARGIN = -1.0
_RESTATED = 0.75  # a supported sentence with this share of the question's terms was checked as an answer to it
_ANSWERS_THE_QUESTION = 0.3  # the least entailment of a question followed by its answer
_LEAST_RELEVANCE = -2.0
_MOST_WORDS = 34
_CLAUSE_END = re.compile(r"[,;:]['\"’”]?\s+|\s*[—–]\s+|\s*(?:—|--)\s*")


class Extract(NamedTuple):
    """The words of a chunk that an extractive model takes for the answer."""

    chunk: Passage
    words: Passage
    margin: float

    def sentences(self, before: int = 0, after: int = 0) -> Passage:
        """The sentence that holds the words, with some of its neighbours in the chunk."""
        sentences = self.chunk.sentences()
        first = max(0, sum(each.start <= self.words.start for each in sentences) - 1)
        last = max(first, sum(each.start < self.words.end for each in sentences) - 1)
        return self.chunk.part(sentences[max(0, first - before)].start, sentences[: last + after + 1][-1].end)


def extracts_in(question: str, passages: Sequence[Passage], models: Models) -> list[Extract]:
    # White space is replaced one for one, so that offsets hold.
    spans = models.span_finder().find(question, [re.sub(r"\s", " ", passage.text) for passage in passages])
    return [
        Extract(passage.whole_chunk(), passage.part(passage.start + span.start, passage.start + span.end), span.margin)
        for passage, span in zip(passages, spans, strict=True)
    ]


def find_extracts(question: str, hits: Sequence[Scored], models: Models) -> list[Extract]:
    """One for each hit, the likeliest first."""
    pairs = zip(extracts_in(question, [hit.passage for hit in hits], models), hits, strict=True)
    return [extract for extract, _ in sorted(pairs, key=lambda pair: -pair[0].margin - _RANK_WEIGHT * pair[1].score)]


def _answers(question: str, answer: str, evidence: Sequence[Passage], models: Models) -> bool:
    """Whether the evidence bears out the words as an answer to this question."""
    [judgement] = models.entailment(True).judge([(premise_of(evidence), f"{question} {answer.rstrip('.')}.")])
    return judgement.entailment >= _ANSWERS_THE_QUESTION


def holds_an_answer(question: str, claim: Claim, models: Models) -> bool:
    if count_words(claim.text) < SHORTEST_SENTENCE:
        return True  # it was checked together with the question
    [span] = models.span_finder().find(question, [claim.text])
    words = claim.text[span.start : span.end]
    is_new = " or " in question or bool(set(terms_of(words)) - set(terms_of(question)))
    plausible = span.margin >= SURE and is_new and is_kind_asked_for(question, words)
    asked = set(terms_of(question))
    restates = len(asked.intersection(terms_of(claim.text))) >= _RESTATED * len(asked)
    return plausible and (restates or _answers(question, words, claim.evidence, models))


def own_words(sentence: Passage) -> Claim:
    """The sentence itself. A table's row is spelled out with the headings of its columns."""
    text, cells = sentence.file.document.text, sentence.text.split("\t")
    if len(cells) > 1:
        top = gap + 2 if (gap := text.rfind("\n\n", 0, sentence.start)) >= 0 else 0
        header = sentence.part(top, max(top, text.find("\n", top, sentence.start)))
        if top >= sentence.file.edges[0] and len(headings := header.text.split("\t")) == len(cells):
            return Claim("; ".join(map(": ".join, zip(headings, cells, strict=True))) + ".", [header, sentence])
    return Claim(one_line(sentence.text), [sentence])


def introduction(name: str, chunk: Passage) -> list[Claim]:
    return [own_words(next(sentence for sentence in chunk.sentences() if name in sentence.text))]


def sentences_with_keywords(question: str, chunks: Sequence[Passage], share: float) -> list[Passage]:
    """Those that hold such a share of the question's topic. The reranker makes little of logs and lists."""
    wanted = topic_of(question)
    held = {each: len(wanted.intersection(terms_of(each.text))) for chunk in chunks for each in chunk.sentences()}
    return sorted((each for each in held if held[each] >= max(1, share * len(wanted))), key=lambda each: -held[each])


def claim_from_extract(question: str, extract: Extract, models: Models) -> Claim | None:
    """The sentence around the extract, cut down to its nearest clauses if it is long."""
    words, sentence = one_line(extract.words.text), extract.sentences()
    if extract.margin < _LEAST_MARGIN or not _answers(question, words, [extract.sentences(before=2)], models):
        return None
    whole = one_line(sentence.text)
    if count_words(whole) > _MOST_WORDS:
        options = _clauses_around(extract.words, sentence)
        # Cutting can drop a "not" or an "if".
        for text, judgement in zip(options, models.entailment(True).judge([(whole, o) for o in options]), strict=True):
            if judgement.entailment >= ENTAILED:
                return Claim(text, [sentence])
    return own_words(sentence)


def _clauses_around(words: Passage, sentence: Passage) -> list[str]:
    """Short enough runs of clauses that hold the words: those from the sentence's opening first, then the longest."""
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
    scores = models.reranker(True).score(question, [as_words(line.text) for line in lines])
    line = lines[scores.index(max(scores))]
    owners = enclosing(line)
    names = dotted_name(owners)
    place = f"`{names}` in {chunk.file.title}" if names else chunk.file.title
    return Claim(f"{place} has: {one_line(line.text)}", [*owners, line])
