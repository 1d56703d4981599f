"""The numbers of chapters and sections, in digits or Roman numerals."""

import re

Number = tuple[int, ...]  # (3, 2) for section 3.2

_NUMERAL = r"\d{1,4}(?:\.\d{1,3})*|[IVXLC]+"
_LEADING = re.compile(
    rf"(?i:(?P<word>chapter|section|part|book|article|act|slide|§)\s*(?P<named>{_NUMERAL}))\b"
    r"|(?P<bare>\d{1,4}(?:\.\d{1,3})*\b|[IVXLC]+(?=$|[.:]))"
)
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


def leading_number(title: str) -> tuple[str, Number] | None:
    """With the word before it, in lower case: ("chapter", (7,)) for "CHAPTER VII. The Debt"."""
    match = _LEADING.match(title)
    return ((match["word"] or "").lower(), _value(match["named"] or match["bare"])) if match else None


def first_number(text: str) -> Number | None:
    match = re.search(rf"\b(?:{_NUMERAL})\b", text)
    return _value(match[0]) if match else None


def _value(numeral: str) -> Number:
    if numeral[0].isdigit():
        return tuple(map(int, numeral.split(".")))
    values = [_ROMAN[letter] for letter in numeral.upper()]
    return (sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)),)
