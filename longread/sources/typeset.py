"""Builds the text of a typeset document: a blank line between paragraphs, and a line break only where one is meant."""

import regex

from longread.text.document import Section

SPACE, CELL, LINE, PARAGRAPH = " ", "\t", "\n", "\n\n"
_STRENGTH = {"": 0, SPACE: 1, CELL: 2, LINE: 3, PARAGRAPH: 4}

# Scripts written without spaces between words. Korean has spaces, so it is not among them.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3001-\u303f\u30fb\u30fc\uff01-\uff9f]"
_UNSPACED = regex.compile(UNSPACED)
_SPACED_WRAP = regex.compile(rf"(?<={UNSPACED})[ \t]*+\n\s*+(?={UNSPACED})")
_WHITE_SPACE = regex.compile(r"\s+")

# Controls, lone surrogates, non-characters, soft hyphens, zero-width spaces and direction marks.
_INVISIBLE = regex.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
)
_LIGATURE = regex.compile("[ﬀ-ﬆ]")
_SPELLED_OUT = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ["ff", "fi", "fl", "ffi", "ffl", "st", "st"], strict=True))


def clean(text: str) -> str:
    """The characters that a reader sees."""
    return _LIGATURE.sub(lambda ligature: _SPELLED_OUT[ligature[0]], _INVISIBLE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


class TextBuilder:
    """Separators are held back until more text follows, so they never pile up, lead or trail."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._separator = ""
        self._wrapped = False  # the held-back space stands for a line end in the source
        self._tabs = 0
        self._waiting: list[object] = []
        self.offsets: dict[object, int] = {}

    def mark(self, key: object) -> None:
        """Records in `offsets` where the next text starts, if any follows."""
        self._waiting.append(key)

    def separate(self, separator: str) -> None:
        self._separator = max(self._separator, separator, key=_STRENGTH.__getitem__)

    def break_line(self) -> None:
        """A forced break. Two in a row end the paragraph."""
        self.separate(PARAGRAPH if self._separator == LINE else LINE)

    def next_cell(self) -> None:
        """An empty cell keeps its tab, so that the cells after it stay under their headings."""
        self.separate(CELL)
        self._tabs = self._tabs + 1 if self._separator == CELL else 0

    def write(self, text: str) -> None:
        """Appends text as it is."""
        if not text:
            return
        wraps_unspaced = self._wrapped and self._separator == SPACE and self._parts and is_unspaced(self._parts[-1][-1])
        if self._parts and not (wraps_unspaced and is_unspaced(text[0])):
            self._parts.append(CELL * max(self._tabs, 1) if self._separator == CELL else self._separator)
            self._length += len(self._parts[-1])
        for key in self._waiting:
            self.offsets.setdefault(key, self._length)
        self._parts.append(text)
        self._length += len(text)
        self._separator, self._wrapped, self._tabs, self._waiting = "", False, 0, []

    def flow(self, text: str) -> None:
        """Appends text whose white space only separates words."""
        text = clean(text)
        words = text.strip()
        self._space(text[: len(text) - len(text.lstrip())])
        if words:
            self.write(_WHITE_SPACE.sub(" ", _SPACED_WRAP.sub("", words)))
            self._space(text[len(text.rstrip()) :])

    def _space(self, white_space: str) -> None:
        if white_space:
            self.separate(SPACE)
            self._wrapped |= "\n" in white_space

    def text(self) -> str:
        return "".join(self._parts)

    def sections(self, titles: list[tuple[object, str]]) -> tuple[Section, ...]:
        """Sections for titled marks. Of those that start together, the last is the most specific."""
        by_start = {
            self.offsets[key]: one_line(title) for key, title in titles if key in self.offsets and title.strip()
        }
        return tuple(Section(start, title) for start, title in sorted(by_start.items()) if title)
