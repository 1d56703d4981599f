"""Joins a line to the next: with a space, with nothing, or by dropping a hyphen."""

from functools import cached_property
from itertools import pairwise

import regex

from longread.sources.pdf.ligatures import words_of
from longread.sources.typeset import is_unspaced

_WORD = regex.compile(r"\p{L}+(?:-\p{L}+)*")
_BROKEN_WORD = regex.compile(r"(?<=\p{L})[-‐]\n\p{L}+")
_HEAD = regex.compile(r"(?r)(\p{L}-)?(\p{L}+)[-‐]$")
_TAIL = regex.compile(r"(\p{L}+)(-\p{L})?")
_CLOSED_END = regex.compile(r"\S[-‐–—/]$")
_OPEN_ADDRESS = regex.compile(r"\W?(https?://|www\.)(\S*[-._])?$")
_ADDRESS_REST = regex.compile(r"[\w-]+[./]\w")
_SUSPENDING = regex.compile(r"(and|und|oder|bzw|sowie)\b|(or|to) \p{L}+-")  # as in "pre- and post-war"


class Wraps:
    """Whether a hyphen is real is judged first by how the document spells the word elsewhere."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def join(self, before: str, after: str) -> str:
        """The first line with the ending that it needs in front of the second."""
        if is_unspaced(before[-1]) or is_unspaced(after[0]):
            return before
        if after[0].islower() and _OPEN_ADDRESS.match(before.rpartition(" ")[2]) and _ADDRESS_REST.match(after):
            return before
        if not _CLOSED_END.search(before[-2:]):
            return before + " "
        head, tail = _HEAD.search(before), _TAIL.match(after)
        if not head or not tail:
            return before
        if (head[2] + tail[1]).lower() in self._words:
            return before if f"{head[2]}-{tail[1]}".lower() in self._words else before[:-1]
        if _SUSPENDING.match(after) and not self._is_english(head[2] + tail[1]):
            return before + " "
        return before if self._is_real(head[2], tail[1], in_compound=bool(head[1] or tail[2])) else before[:-1]

    def _is_real(self, head: str, tail: str, in_compound: bool) -> bool:
        if f"{head}-{tail}".lower() in self._words or len(head) == 1 or head[-1].isupper() != tail[0].isupper():
            return True
        if self._is_english(head + tail):
            return False
        if self._is_english(head) and self._is_english(tail) and (in_compound or len(tail) > 3 or len(head) > 3):
            return True
        return in_compound and head.lower() in self._words and tail.lower() in self._words

    def _is_english(self, word: str) -> bool:
        return self._is_in_english and word.lower() in words_of("en")

    @cached_property
    def _words(self) -> set[str]:
        """Whole words, and each hyphenated pair, leaving out the tails of words broken at a line end."""
        found = set(_WORD.findall(_BROKEN_WORD.sub("0 ", "\n".join(self._lines).lower())))
        for parts in [word.split("-") for word in found if "-" in word]:
            found.update(parts, map("-".join, pairwise(parts)))
        return found

    @cached_property
    def _is_in_english(self) -> bool:
        """Other languages close their compounds, so two English words there say nothing about a hyphen."""
        sample = _WORD.findall(" ".join(self._lines[:: len(self._lines) // 300 + 1]).lower())
        words = [word for word in sample if len(word) > 2 and "-" not in word]
        return sum(word in words_of("en") for word in words) > 0.6 * len(words)
