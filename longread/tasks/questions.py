"""The kinds of question that are answered differently. The patterns are English; other languages get the plain kind."""

import re

from longread.text.terms import terms_of

_ABOUT_THE_WHOLE = frozenset(
    terms_of(
        """summarize summarise summary overview gist tldr main key central general overall whole topic subject theme
        point idea message purpose plot happen say cover discuss describe explain tell give short brief briefly please
        document text book story novel paper article report file pdf repo repository project code codebase meeting"""
    )
)
_YES_NO = re.compile(r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should|must)\s", re.IGNORECASE)
_POLITE = re.compile(r"(?:can|could|would|will|do) you\b", re.IGNORECASE)
_OPEN = re.compile(
    r"(?:explain|describe|list|compare|outline|summari[sz]e|tell me about|what (?:has )?changed)\b"
    r"|how do(?:es)?\b.*\bwork",
    re.IGNORECASE,
)
_OPEN_SENTENCES = 3
_ASKING_WORDS = frozenset(terms_of("explain describe list compare outline summarize tell changed work"))
_IDENTIFY = re.compile(r"[Ww]ho (?:is|was) ((?:[A-Z][\w.'’-]* ?){1,4})\??")
_NEXT_QUESTION = re.compile(r"(?:,? and|\?) (?=(?:who|what|when|where|why|how|which)\b(?: \S+){2})", re.IGNORECASE)
_LOCATING = re.compile(r"where\b|how does\b|wh(?:ich|at) (?:file|module|class|function|method)\b", re.IGNORECASE)
_WANTS_A_NAME = re.compile(r"what(?:'s| is| was) the name of", re.IGNORECASE)


def is_about_the_whole(question: str) -> bool:
    """Such as "What is this about?", which names nothing to search for."""
    opening = re.match(
        r"what|summar|describe|explain|give|tell|tl;?dr|overview|please|can you", question, re.IGNORECASE
    )
    return bool(opening) and set(terms_of(question)) <= _ABOUT_THE_WHOLE


def as_statement(question: str) -> str | None:
    """What a yes/no question asks about, in a word order that is loose but does for an entailment model."""
    match = _YES_NO.match(question)
    if not match or _POLITE.match(question) or " or " in question:
        return None
    auxiliary, words = match[0].strip().lower(), question[match.end() :].rstrip("? ").split()
    if auxiliary in ("do", "does", "did"):
        return " ".join(words) + "."
    subject = 2 if words[:1] in (["the"], ["a"], ["an"], ["this"]) else 1
    while subject < len(words) - 1 and words[subject][0].isupper():
        subject += 1
    return " ".join([*words[:subject], auxiliary, *words[subject:]]) + "."


def asks_where(question: str) -> bool:
    return bool(_LOCATING.match(question))


def sentences_wanted(question: str) -> int:
    return _OPEN_SENTENCES if _OPEN.match(question) else 1


def parts_of(question: str) -> list[str]:
    """Splits "Who runs the ferry, and where was he born?", whose two answers may lie far apart."""
    first, *others = _NEXT_QUESTION.split(question)
    if not others or len(first.split()) < 3:  # as in "When and where was he born?"
        return [question]
    return [part[0].upper() + part[1:].rstrip("?") + "?" for part in (first, *others)]


def topic_of(question: str) -> set[str]:
    return set(terms_of(question)) - _ASKING_WORDS


def name_to_identify(question: str) -> str | None:
    """The name in a question such as "Who is Weena?", but not in "Who is Weena's friend?"."""
    match = _IDENTIFY.fullmatch(question)
    return match[1].strip() if match else None


def is_kind_asked_for(question: str, answer: str) -> bool:
    """A description, such as "the outermost turbine", is no answer to a request for a name."""
    return not (_WANTS_A_NAME.match(question) and answer.islower())
