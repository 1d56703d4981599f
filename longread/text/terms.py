"""The terms that keyword matching compares: stems, the parts of identifiers, and pairs of CJK characters."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer

FORMAT_VERSION = 1
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}ー"
_WORD = regex.compile(r"\w{1,200}")
_PART = regex.compile(
    rf"(?V1)(?P<run>[{_UNSPACED}]+)|\d+|\p{{Lu}}+s?(?!\p{{Ll}})|\p{{Lu}}?[[\p{{L}}\p{{M}}]--[\p{{Lu}}{_UNSPACED}]]+"
)
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_STEMMER = Stemmer.Stemmer("english", 0)

FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being but by can could did do does doing
    for from had has have having he her here hers him his how i if in into is it its me my of on or our s she should
    so some such t than that the their them then there these they this those to up us was we were what when where
    which while who whom whose why will with would you your""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


@lru_cache(maxsize=1 << 17)
def terms_of_word(word: str) -> tuple[str, ...]:
    """`maxRetries` gives max, retri and maxretries. Function words give nothing."""
    word = _ACCENTS.sub("", unicodedata.normalize("NFKD", word))
    terms: list[str] = []
    parts = list(_PART.finditer(unicodedata.normalize("NFC", word)))
    for part in parts:
        if run := part["run"]:
            terms += [*run, *(run[index : index + 2] for index in range(len(run) - 1))]
        elif (lower := part[0].casefold()) not in FUNCTION_WORDS:
            terms.append(_STEMMER.stemWord(lower))
    if len(parts) > 1 and word.isascii():
        terms.append(word.replace("_", "").lower())
    return tuple(terms)


def terms_of(text: str) -> list[str]:
    return [term for word in words_of(text) for term in terms_of_word(word)]
