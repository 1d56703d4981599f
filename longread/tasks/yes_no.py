"""Yes/no questions. A small model says yes to nearly anything, so the verdict comes from the entailment model."""

from longread.corpus.passages import Passage
from longread.models import Models
from longread.tasks.extracts import closest_sentences, own_words
from longread.tasks.reporting import Claim
from longread.tasks.support import ENTAILED, premise_of


def verdict(question: str, statement: str, drafted: list[Claim], window: list[Passage], models: Models) -> list[Claim]:
    closest = closest_sentences(question, window, models, english=True)[:3]
    if not closest and not drafted:
        return []
    judge = models.entailment(True).judge
    # One sentence alone can mislead, so the verdict is that of its whole chunk.
    [overall] = judge([(premise_of([(closest or drafted[0].evidence)[0].whole_chunk()]), statement)])
    if max(overall) < ENTAILED:
        return []
    side = overall.index(max(overall))
    options = [*drafted, *map(own_words, closest)]
    scores = [judgement[side] for judgement in judge([(claim.text, statement) for claim in options])]
    reason = next((claim for claim, score in zip(options, scores, strict=True) if score >= ENTAILED), None)
    if reason is None and not closest:
        return []
    reason = reason or own_words(closest[0])
    return [Claim(f"{('Yes', 'No')[side]}: {reason.text}", reason.evidence)]
