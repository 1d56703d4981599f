"""Glyphs that their font does not name. Inside a word most are ligatures, which the words around them give away."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cache

import regex

from longread.sources.pdf.geometry import PageText, with_parts

_USUAL_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl")
_LIGATURES = (*_USUAL_LIGATURES, "ti", "tt", "ft", "tti", "tf", "Th", "st", "ct", "fj", "fb", "fk")
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
_UNKNOWN = "\ufffd"
_FIRST_STAND_IN = 0x100000  # the last private-use plane
_MOST_GLYPHS = 0xFFFD
_MOST_WORDS = 200  # asked about one glyph
_STAND_IN = regex.compile("[\U00100000-\U0010fffd]")
_WORD = regex.compile("[\\p{Latin}\U00100000-\U0010fffd]{2,}")
_IN_WORD = regex.compile(r"\p{Ll}.?\p{Ll}.?\p{Ll}|^\p{Co}\p{Ll}{2}")


@cache
def words_of(language: str) -> Mapping[str, int]:
    """With how often each is used."""
    from spellchecker import SpellChecker

    return SpellChecker(language=language).word_frequency.dictionary


class UnnamedGlyphs:
    """Each glyph gets a stand-in character while the pages are read, and its letters once all its words are known."""

    def __init__(self) -> None:
        self._stand_ins: dict[Hashable, str] = {}

    def stand_in(self, glyph: Hashable) -> str:
        if glyph not in self._stand_ins and len(self._stand_ins) < _MOST_GLYPHS:
            self._stand_ins[glyph] = chr(_FIRST_STAND_IN + len(self._stand_ins))
        return self._stand_ins.get(glyph, _UNKNOWN)

    def spell_out(self, pages: list[PageText]) -> None:
        if not self._stand_ins:
            return
        spans = [span for page in pages for group in (page.spans, *page.sideways) for span in group]
        letters = _letters_by_stand_in(" ".join(span.text for span in spans))
        table = {ord(stand_in): letters.get(stand_in, _UNKNOWN) for stand_in in self._stand_ins.values()}
        for span in with_parts(spans):
            span.text = span.text.translate(table)
        for page in pages:
            page.overlays = [overlay.translate(table) for overlay in page.overlays]


def _letters_by_stand_in(text: str) -> dict[str, str]:
    words = list(dict.fromkeys(_WORD.findall(text)))
    holders = defaultdict(list)
    for word in words:
        if len(stand_ins := set(_STAND_IN.findall(word))) == 1 and len(word.strip("".join(stand_ins))) > 0:
            holders[stand_ins.pop()].append(word)
    # The odd symbols of a formula are not worth loading a dictionary for.
    if not any(_IN_WORD.search(word) for found in holders.values() for word in found):
        return {}
    whole = {word.lower() for word in words if not _STAND_IN.search(word)}
    dictionary = _dictionary_for(sorted(whole))
    letters = {}
    for stand_in, found in holders.items():
        asked = found[:_MOST_WORDS]
        scores = {}
        for ligature in _LIGATURES:
            spellings = [word.replace(stand_in, ligature).lower() for word in asked]
            known = sum(spelling in whole or spelling in dictionary for spelling in spellings)
            scores[ligature] = known, ligature in _USUAL_LIGATURES, sum(dictionary.get(word, 0) for word in spellings)
        best = max(scores, key=scores.__getitem__)
        if scores[best][0] >= len(asked) / 2:
            letters[stand_in] = best
    return letters


def _dictionary_for(words: list[str]) -> Mapping[str, int]:
    if sum(word in words_of("en") for word in words) >= 0.7 * len(words):
        return words_of("en")
    import py3langid

    language = py3langid.classify(" ".join(words[:: len(words) // 500 + 1]))[0]
    return words_of(language if language in _LANGUAGES else "en")
