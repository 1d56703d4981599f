"""Answers a question: choose the window and the memory, draft, and keep only what the source bears out."""

import re
from itertools import islice

from longread.corpus import Passage
from longread.models import Models
from longread.readers.reader import Reading
from longread.results import Answer
from longread.retrieval.ranking import Ranking
from longread.sentences import one_line
from longread.tasks import extracts, questions
from longread.tasks.extracts import Extract
from longread.tasks.merging import tidy
from longread.tasks.parts import within
from longread.tasks.reporting import Claim, hits, report
from longread.tasks.summarize import summarize
from longread.tasks.support import ENTAILED, Support, premise_of
from longread.terms import terms_of, words_of

_OFF_TOPIC = -5.0  # a reranker logit
_SEARCHED_FOR_SPANS = 4
_CPU_WINDOW_CHUNKS = 2  # a small model is both quicker and more often right with less to read
_GPU_WINDOW_CHUNKS = 6
_PROMPT_TOKENS = 450  # kept free for the instruction, the question and the answer
_MOST_QUOTES = 3
_NEAREST = 3
_OVERVIEW_WORDS = 60
_VERDICT = re.compile(r"^(?:yes|no)\b[\s,.:;!]*", re.IGNORECASE)
_DECLINES = re.compile(
    r"\b(?:text|passage|article)\b.*\b(?:not|no)\b|\bnot (?:\w+ )?(?:mentioned|specified|stated|provided)\b"
)


def answer(question: str, ranking: Ranking, models: Models) -> Answer:
    if questions.is_about_the_whole(question):
        overview = summarize(ranking.corpus, models, _OVERVIEW_WORDS, focus=None, full=False, by_section=False)
        return Answer(**vars(overview), question=question, nearest=[])
    claims: list[Claim] = []
    reading = Reading([])
    if not _is_off_topic(ranking, models):
        found = _find_extracts(question, ranking, models)
        sentences = questions.sentences_wanted(question)
        reading = _choose_reading(ranking, found, sentences, models)
        draft = models.reader.answer(question, reading, sentences)
        claims = _settle(question, draft, found[0] if found else None, reading, ranking, models)
    result = report(claims, [reading], ranking.corpus, models.name)
    return Answer(**vars(result), question=question, nearest=[] if claims else hits(ranking.best[:_NEAREST]))


def _is_off_topic(ranking: Ranking, models: Models) -> bool:
    """A memory may hold what ranking missed, and a source that fits the window is simply read."""
    can_read_all = models.has_memory or len(ranking.corpus) <= _CPU_WINDOW_CHUNKS
    return not can_read_all and all(hit.relevance < _OFF_TOPIC for hit in ranking.best)


def _find_extracts(question: str, ranking: Ranking, models: Models) -> list[Extract]:
    best = ranking.best[:_SEARCHED_FOR_SPANS]
    if not best or not ranking.english or best[0].passage.is_code:
        return []
    return extracts.find_extracts(question, [hit for hit in best if not hit.passage.is_code], models)


def _choose_reading(ranking: Ranking, found: list[Extract], sentences: int, models: Models) -> Reading:
    count = _GPU_WINDOW_CHUNKS if models.on_gpu else _CPU_WINDOW_CHUNKS + 2 * (sentences > 1)
    best = list(dict.fromkeys([*(extract.chunk for extract in found), *islice(ranking.chunks(), count)]))
    window = within(best[:count], models.reader.context_tokens - _PROMPT_TOKENS) or best[:1]
    others = (chunk for chunk in ranking.chunks() if chunk not in window)
    return Reading(window, within(others, models.options.memory_tokens) if models.has_memory else ())


def _settle(
    question: str, draft: list[str], extract: Extract | None, reading: Reading, ranking: Ranking, models: Models
) -> list[Claim]:
    english, statement = ranking.english, questions.as_statement(question)
    support = Support([*reading.window, *reading.memory], models.entailment(english), english, _MOST_QUOTES)
    texts = [text for sentence in draft if (text := _as_claim(sentence, question, bool(statement)))]
    drafted = [
        Claim(text, evidence) for text in dict.fromkeys(texts) if (evidence := support.evidence_for(text, question))
    ]
    if statement:
        return _yes_or_no(question, statement, drafted, reading.window, models, english)

    is_open = questions.sentences_wanted(question) > 1
    if drafted and (is_open or (extract and _holds(drafted[0].text, extract.words.text))):
        return drafted
    if extract and (claim := extracts.claim_from_extract(question, extract, models)):
        return [claim]
    if drafted and _responds(question, drafted[0], models, english):
        return drafted
    if extract and not is_open:
        return []
    if reading.window[0].is_code:
        relevant = any(hit.relevance >= _OFF_TOPIC for hit in ranking.best)
        return [extracts.claim_from_code(question, reading.window[0], models)] if relevant else []
    closest = extracts.closest_sentences(question, reading.window, models, english)
    return [Claim(one_line(each.text), [each]) for each in closest[: questions.sentences_wanted(question)]]


def _as_claim(sentence: str, question: str, yes_or_no: bool) -> str:
    """Nothing, if the sentence declines to answer or only repeats the question."""
    text = tidy(_VERDICT.sub("", sentence) if yes_or_no else sentence)
    if _DECLINES.search(text):
        return ""
    if yes_or_no:
        return text[:1].upper() + text[1:]
    return text if " or " in question or set(terms_of(text)) - set(terms_of(question)) else ""


def _holds(text: str, words: str) -> bool:
    whole, part = (" ".join(w for w in words_of(each.lower()) if w not in ("a", "an", "the")) for each in (text, words))
    return f" {part} " in f" {whole} "


def _responds(question: str, claim: Claim, models: Models, english: bool) -> bool:
    """A true sentence need not be an answer. One that restates most of the question is."""
    asked = set(terms_of(question))
    restates = len(asked & set(terms_of(claim.text))) >= 0.75 * len(asked)
    return restates or extracts.answers(question, claim.text, claim.evidence, models, english)


def _yes_or_no(
    question: str, statement: str, drafted: list[Claim], window: list[Passage], models: Models, english: bool
) -> list[Claim]:
    """A small model says yes to nearly anything, so the verdict comes from what a supported sentence entails."""
    closest = extracts.closest_sentences(question, window, models, english)[:3]
    options = drafted + [Claim(one_line(sentence.text), [sentence]) for sentence in closest]
    judge = models.entailment(english).judge
    of_texts = judge([(claim.text, statement) for claim in options])
    of_quotes = judge([(premise_of(claim.evidence), statement) for claim in options])
    for verdict, side in (("Yes", 0), ("No", 1)):
        for claim, *judgements in zip(options, of_texts, of_quotes, strict=True):
            if min(judgement[side] for judgement in judgements) >= ENTAILED:
                return [Claim(f"{verdict}: {claim.text}", claim.evidence)]
    return []
