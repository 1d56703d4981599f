"""TeX draws an accent as a character of its own. These put it back on its letter."""

import unicodedata

import regex

from longread.sources.pdf.geometry import Row, Span

_VOWELS = "aeiouyıAEIOUY"
# Each accent's combining form, and the letters that take it: in "don´t" it is an apostrophe.
_ACCENTS = {
    "¨": ("\u0308", _VOWELS),
    "´": ("\u0301", _VOWELS),
    "ˆ": ("\u0302", _VOWELS),
    "˜": ("\u0303", "anoANO"),
    "ˇ": ("\u030c", "cenrszCENRSZ"),
    "¸": ("\u0327", "csCS"),
}
_BEFORE_LETTER = regex.compile("|".join(f"{accent}[{letters}]" for accent, (_, letters) in _ACCENTS.items()))


def with_accents_combined(word: str) -> str:
    return _BEFORE_LETTER.sub(lambda pair: _accented(pair[0][1], pair[0][0]), word)


def without_loose_accents(words: Row) -> Row:
    """For accents that were drawn apart from their word, and that only their place ties to it."""
    return [word for word in words if word.text not in _ACCENTS or not _put_on_letter(word, words)]


def _put_on_letter(accent: Span, words: Row) -> bool:
    centre = (accent.left + accent.right) / 2
    for word in words:
        letters = [index for index, letter in enumerate(word.text) if letter in _ACCENTS[accent.text][1]]
        if letters and word.left < centre < word.right:
            place = (centre - word.left) / word.width * len(word.text) - 0.5
            _, index = min((abs(index - place), index) for index in letters)
            word.text = word.text[:index] + _accented(word.text[index], accent.text) + word.text[index + 1 :]
            return True
    return False


def _accented(letter: str, accent: str) -> str:
    return unicodedata.normalize("NFC", letter.replace("ı", "i") + _ACCENTS[accent][0])
