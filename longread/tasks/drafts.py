"""The habits of a model's sentences, which are dealt with before they are checked."""

import re

from longread.text.sentences import one_line

_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_ABOUT_THE_TEXT = re.compile(r"^(?:(?:The|This) (?:text|passage) (?:also )?\w+s that|In (?:the|this) passage,) (\w)")
_LEANING = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|These|Those|That|But|And|So|Then|However|Such|Thus)\b")


def tidy(sentence: str) -> str:
    """A drafted sentence without list marks or preamble, or nothing if it is only a heading."""
    text = _ABOUT_THE_TEXT.sub(lambda match: match[1].upper(), _LIST_MARK.sub("", one_line(sentence).replace("**", "")))
    return "" if text.endswith(":") else re.sub(r"^The passage\b", "The text", text)


def leans_on_previous(sentence: str) -> bool:
    return bool(_LEANING.match(sentence))
