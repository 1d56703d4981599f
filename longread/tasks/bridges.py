"""Questions that need two passages: one says who "the girl who fell asleep" is, and another what became of her."""

import re
from typing import NamedTuple

from longread.corpus.passages import Passage
from longread.models import Models
from longread.tasks.extracts import extracts_in, own_words
from longread.tasks.reporting import Claim
from longread.text.sentences import one_line
from longread.text.terms import terms_of

_DESCRIPTION = re.compile(r"\bthe (?P<noun>\w+) (?P<link>who|whose|that|which|with) ")
_VERB_FOR = {"whose": "'s", "with": " has"}
_MOST_WORDS = 5


class Bridge(NamedTuple):
    question: str  # with the description replaced by what it describes
    claim: Claim  # the source's words that justify the replacement


def find_bridge(question: str, chunk: Passage, models: Models) -> Bridge | None:
    description = _DESCRIPTION.search(question)
    if not description:
        return None
    following = list(re.finditer(r"[\w'’-]+", question[description.end() :]))
    wanted = set(terms_of(question[description.end() :]))
    sentences = chunk.sentences()
    best = max(range(len(sentences)), key=lambda index: len(wanted.intersection(terms_of(sentences[index].text))))
    # The description ends with its last word that the source's sentence holds.
    stated = set(terms_of(sentences[best].text))
    shared = [word for word in following if stated.intersection(terms_of(word[0]))]
    if len(shared) < 2:
        return None
    end = description.end() + shared[-1].end()
    which = f"Which {description['noun']}{_VERB_FOR.get(description['link'], '')} {question[description.end() : end]}?"
    context = chunk.part(sentences[max(0, best - 1)].start, sentences[best].end)
    [extract] = extracts_in(which, [context], models)
    name = one_line(extract.words.text)
    if extract.margin < 0 or len(name.split()) > _MOST_WORDS or set(terms_of(name)) <= set(terms_of(question)):
        return None
    if name.islower():
        name = "the " + name.removeprefix("the ").removesuffix(f" {description['noun']}") + f" {description['noun']}"
    named_here = extract.words.start >= sentences[best].start
    return Bridge(
        question[: description.start()] + name + question[end:], own_words(sentences[best] if named_here else context)
    )
