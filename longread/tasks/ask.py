"""Answers a question: read, draft, and keep only what the source bears out."""

import re
from collections.abc import Callable

from longread.corpus.passages import Corpus
from longread.models import Models
from longread.readers.reader import Reading
from longread.results import Answer
from longread.retrieval.ranking import Ranking, Scored
from longread.tasks import extracts, questions, window, yes_no
from longread.tasks.bridges import find_bridge
from longread.tasks.drafts import tidy
from longread.tasks.extracts import Extract
from longread.tasks.followups import resolve
from longread.tasks.pinpoint import closer_extract
from longread.tasks.reporting import Claim, hits, report
from longread.tasks.summarize import summarize
from longread.tasks.support import Support
from longread.text.terms import terms_of, words_of

# Reranker logits.
_OFF_TOPIC = -8.0
_ON_TOPIC = -4.0

_SEARCHED_FOR_SPANS = 3
_MOST_READINGS = 4
_NEAREST = 3
_OVERVIEW_WORDS = 60
_VERDICT = re.compile(r"^(?:yes|no)\b[,.:;!]+\s*", re.IGNORECASE)
_DECLINES = re.compile(r"\b(?:text|passage)\b.*\b(?:not|no)\b|\bnot (?:\w+ )?(?:mentioned|specified|stated|provided)\b")


def answer(question: str, corpus: Corpus, rank: Callable[[str], Ranking], models: Models) -> Answer:
    if questions.is_about_the_whole(question):
        overview = summarize(corpus, models, _OVERVIEW_WORDS, focus=None, full=False, by_section=False)
        return Answer(**vars(overview), question=question, nearest=[])
    readings: list[Reading] = []
    claims: list[Claim] = []
    nearest: list[Scored] = []
    previous = None
    for part in questions.parts_of(question):
        inquiry = _Inquiry(resolve(part, *previous) if previous else part, rank, models, readings)
        found = inquiry.run()
        claims += [claim for claim in found if claim not in claims]
        nearest = nearest or inquiry.ranking.best[:_NEAREST]
        previous = inquiry.question, " ".join(claim.text for claim in found)
    result = report(claims, readings, corpus, models)
    return Answer(**vars(result), question=question, nearest=[] if claims else hits(nearest))


class _Inquiry:
    """The search for one question's answer. What the model reads is added to `readings`."""

    def __init__(self, question: str, rank: Callable[[str], Ranking], models: Models, readings: list[Reading]) -> None:
        self.question, self.ranking = question, rank(question)
        self._rank, self._models, self._readings = rank, models, readings
        self._english = self.ranking.english
        self._sentences = questions.sentences_wanted(question)
        self._statement = questions.as_statement(question) if self._english else None
        self._relevance = max(hit.relevance for hit in self.ranking.best)

    def run(self) -> list[Claim]:
        question, ranking, models = self.question, self.ranking, self._models
        if self._is_off_topic():
            return []
        if (name := questions.name_to_identify(question)) and (opening := window.first_mention(name, ranking.corpus)):
            drafted = self._draft(window.reading_for(opening, ranking, models, wide=False))
            return drafted or extracts.introduction(name, opening[0])
        found = self._find_extracts()
        is_pinpointed = found and found[0].margin >= extracts.SURE and self._sentences == 1 and not self._statement
        if is_pinpointed and not models.on_gpu and not models.has_memory:
            reading = Reading([found[0].sentences(before=2, after=1)])  # a CPU's time goes into reading the prompt
        else:
            reading = window.reading_for((each.chunk for each in found), ranking, models, wide=self._sentences > 1)
        drafted = self._draft(reading)
        if self._statement:
            return yes_no.verdict(question, self._statement, drafted, reading.window, models)
        if self._sentences > 1 or not found:
            return self._responsive(drafted) or self._own_words(reading)
        return self._settle(drafted, found[0]) or self._cross_bridge()

    def _cross_bridge(self) -> list[Claim]:
        bridge = find_bridge(self.question, self.ranking.best[0].passage, self._models)
        if bridge is None or len(self._readings) >= _MOST_READINGS:
            return []
        claims = _Inquiry(bridge.question, self._rank, self._models, self._readings).run()
        return [bridge.claim, *claims] if claims and claims != [bridge.claim] else []

    def _is_off_topic(self) -> bool:
        """A memory may hold what ranking missed, and a source that fits the window is simply read."""
        if self._models.has_memory or len(self.ranking.corpus) <= window.CPU_CHUNKS or self._relevance >= _OFF_TOPIC:
            return False
        return not extracts.sentences_with_keywords(self.question, [self.ranking.best[0].passage], 1)

    def _find_extracts(self) -> list[Extract]:
        best = self.ranking.best[:_SEARCHED_FOR_SPANS]
        if not self._english or best[0].passage.is_code:  # the extractive model reads English prose
            return []
        found = extracts.find_extracts(self.question, [hit for hit in best if not hit.passage.is_code], self._models)
        closer = closer_extract(self.question, found[0], self.ranking, self._models)
        return [closer, *found] if closer else found

    def _draft(self, reading: Reading) -> list[Claim]:
        """The model's sentences that what it read supports."""
        self._readings.append(reading)
        draft = self._models.reader.answer(self.question, reading, self._sentences)
        entailment = self._models.entailment(self._english)
        chunks = [passage.whole_chunk() for passage in (*reading.window, *reading.memory)]
        support = Support(chunks, entailment, self._english)
        texts = dict.fromkeys(filter(None, map(self._as_claim, draft)))
        return [claim for text in texts if (claim := support.claim_from(text, self.question))]

    def _as_claim(self, sentence: str) -> str:
        """Nothing, if the sentence declines to answer or only repeats the question."""
        text = tidy(_VERDICT.sub("", sentence))
        if _DECLINES.search(text):
            return ""
        if self._statement:
            return text[:1].upper() + text[1:]
        return text if " or " in self.question or set(terms_of(text)) - set(terms_of(self.question)) else ""

    def _settle(self, drafted: list[Claim], extract: Extract) -> list[Claim]:
        """Two models that agree are nearly always right. Where they differ, the extractive one is more often so."""
        if questions.is_kind_asked_for(self.question, extract.words.text):
            if drafted and _holds(drafted[0].text, extract.words.text):
                return drafted
            if claim := extracts.claim_from_extract(self.question, extract, self._models):
                return [claim]
        return self._responsive(drafted)

    def _responsive(self, drafted: list[Claim]) -> list[Claim]:
        """A true sentence need not be an answer."""
        if not drafted:
            return []
        text = " ".join(claim.text for claim in drafted)
        if self._sentences > 1 or drafted[0].evidence[0].is_code:
            responds = not questions.topic_of(self.question).isdisjoint(terms_of(text))
        elif self._english:
            responds = extracts.holds_an_answer(self.question, drafted[0], self._models)
        else:
            responds = self._models.reranker(self._english).score(self.question, [text])[0] >= _ON_TOPIC
        return drafted if responds else []

    def _own_words(self, reading: Reading) -> list[Claim]:
        question, best = self.question, reading.window[0]
        if best.is_code:
            # A line of code can show where a thing is done, but answers little else unless it spells the question out.
            locates = self._relevance >= _ON_TOPIC and questions.asks_where(question)
            relevant = locates or extracts.sentences_with_keywords(question, [best], 0.6)
            return [extracts.claim_from_code(question, best, self._models)] if relevant else []
        sentences = extracts.closest_sentences(question, reading.window, self._models, self._english)
        if self._sentences > 1:
            sentences = list(dict.fromkeys(sentences + extracts.sentences_with_keywords(question, reading.window, 0.5)))
        return list(map(extracts.own_words, sorted(sentences[: self._sentences], key=lambda each: each.position)))


def _holds(text: str, words: str) -> bool:
    whole, part = (" ".join(w for w in words_of(each.lower()) if w not in ("a", "an", "the")) for each in (text, words))
    return f" {part} " in f" {whole} "
