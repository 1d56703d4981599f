"""Makes a follow-up question stand alone, so that ranking and checking need no conversation.

Its first pronoun is replaced by what the last exchange was about. The result is shown, so a wrong guess can be seen.
"""

import re

from longread.text.terms import FUNCTION_WORDS, words_of

_PRONOUN = re.compile(r"\b(?:(?P<person>he|she|him|his|her)|it|its|they|them|their|that(?=\W*$))\b", re.IGNORECASE)
_NAME = re.compile(r"\b[A-Z][\w-]+(?: [A-Z][\w-]+)*")
_THING = re.compile(r"\b(?:[Tt]he|[Aa]n?) \w[\w-]*")
_ASKS_FOR_A_NAME = re.compile(r"[Ww]hich\b|.*\b(?:called|name|named)\b")
_ASKS_FOR_A_PERSON = re.compile(rf"[Ww]ho(?:m|se)?\b(?! (?:is|was) [A-Z])|{_ASKS_FOR_A_NAME.pattern}")
_FRAGMENT = re.compile(r"(?:and |but )?(?:why|when|where|how|who|how so)\W*", re.IGNORECASE)
_LONGEST_CONTEXT = 300  # characters


def resolve(question: str, last_question: str, last_answer: str) -> str:
    if _FRAGMENT.fullmatch(question):
        return f"{last_answer[:_LONGEST_CONTEXT]} {question}".strip()
    pronoun = _PRONOUN.search(question)
    if not pronoun or _names(before := question[: pronoun.start()]) or _THING.search(before):
        return question  # it has no pronoun, or holds what its pronoun refers to
    asked, answered = _names(last_question), [n for n in _names(last_answer) if n not in last_question]
    things = [] if pronoun["person"] else [thing[0].lower() + thing[1:] for thing in _THING.findall(last_question)]
    turns_to_the_answer = (_ASKS_FOR_A_PERSON if pronoun["person"] else _ASKS_FOR_A_NAME).match(last_question)
    subjects = answered + asked + things if turns_to_the_answer else asked + things + answered
    if not subjects:
        return question
    word, following = pronoun[0].lower(), words_of(question[pronoun.end() :].lower())[:1]
    possessive = word in ("his", "its", "their") or (word == "her" and following and following[0] not in FUNCTION_WORDS)
    return question[: pronoun.start()] + subjects[0] + "'s" * bool(possessive) + question[pronoun.end() :]


def _names(text: str) -> list[str]:
    runs = ([word for word in run.split() if word.lower() not in FUNCTION_WORDS] for run in _NAME.findall(text))
    return [" ".join(words) for words in runs if words]
