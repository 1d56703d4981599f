"""The kinds of question that are answered differently. The patterns are English; other languages get the plain kind."""

import re

from longread.terms import terms_of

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
    r"(?:explain|describe|list|compare|outline|summari[sz]e|tell me about|what (?:has )?changed)\b|how do(?:es)?\b.*\bwork",
    re.IGNORECASE,
)
_OPEN_SENTENCES = 3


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


def sentences_wanted(question: str) -> int:
    return _OPEN_SENTENCES if _OPEN.match(question) else 1
