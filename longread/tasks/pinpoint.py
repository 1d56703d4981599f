"""Tells a fact from its near-copies.

Ranking sees whole chunks, so it cannot tell "the library in Coreford" from a chunk that has a library here and
Coreford there. This looks further down the ranking for one sentence that holds more of the question.
"""

from itertools import islice

from longread.models import Models
from longread.retrieval.ranking import Ranking
from longread.tasks.extracts import SURE, Extract, extracts_in
from longread.text.sentences import one_line
from longread.text.terms import terms_of

_CHUNKS = 200
_RERANKED = 48
_SEARCHED_FOR_SPANS = 3


def closer_extract(question: str, extract: Extract, ranking: Ranking, models: Models) -> Extract | None:
    asked, current = set(terms_of(question)), extract.sentences()
    held = asked.intersection(terms_of(current.text))
    rivals = {}
    for chunk in islice(ranking.chunks(), _CHUNKS):
        if not chunk.is_code and held <= asked.intersection(terms_of(chunk.text)):
            for sentence in chunk.sentences():
                terms = asked.intersection(terms_of(sentence.text))
                # The extract's own count of terms is enough only where the extract is in doubt.
                if len(terms) > 1 and sentence != current and _outdoes(terms, held, extract.margin < SURE):
                    rivals[sentence] = len(terms)
    if not rivals:
        return None
    sentences = [current, *sorted(rivals, key=lambda sentence: -rivals[sentence])[:_RERANKED]]
    scores = models.reranker(True).score(question, [one_line(sentence.text) for sentence in sentences])
    better = sorted(
        (index for index, score in enumerate(scores) if score > scores[0]), key=lambda index: -scores[index]
    )
    found = extracts_in(question, [sentences[index] for index in better[:_SEARCHED_FOR_SPANS]], models)
    return next((each for each in found if each.margin >= max(SURE, extract.margin)), None)


def _outdoes(terms: set[str], held: set[str], in_doubt: bool) -> bool:
    return terms >= held if in_doubt else terms > held
