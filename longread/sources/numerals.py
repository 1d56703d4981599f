"""The numbers of lists and clauses, which documents leave to the program that shows them."""

from string import ascii_lowercase

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LARGEST_SPELLED = 3999


def numeral(number: int, style: str, doubled_letters: bool = False) -> str:
    """`style` is how the first number looks: 1, 01, 1st, a, A, i or I. After z come aa and ab, or aa and bb."""
    if style == "01":
        return f"{number:02}"
    if style == "1st":
        return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    if style not in ("a", "A", "i", "I") or not 0 < number <= _LARGEST_SPELLED:
        return str(number)
    spelled = _roman(number) if style in "iI" else _letters(number, doubled_letters)
    return spelled.upper() if style.isupper() else spelled


def _roman(number: int) -> str:
    spelled = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        spelled += letters * count
    return spelled


def _letters(number: int, doubled: bool) -> str:
    rounds, index = divmod(number - 1, len(ascii_lowercase))
    letter = ascii_lowercase[index]
    return letter * (rounds + 1) if doubled or not rounds else _letters(rounds, doubled) + letter
