"""Gathers PDFium's characters into words, each with a place and a direction."""

import ctypes
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from longread.sources.pdf.drawings import lightness
from longread.sources.pdf.geometry import Box, Span, same_size, turned
from longread.sources.pdf.ligatures import UnnamedGlyphs
from longread.sources.pdf.spans import WIDE_GAP, has_right_to_left
from longread.sources.pdf.spelling import UNMAPPED, font_alphabet, in_reading_order, is_symbol_font, spelled
from longread.sources.typeset import UNSPACED

# A blank to fill in is a word of its own. TeX's ligatures have the codes of some white space.
_WORD = regex.compile(r"_{3,}|(?:[^\s\x02_]++|[\x0b\x0c\x1c-\x1f]|_{1,2}+(?!_))+\x02?|\x02")
_UNSPACED_PAIR = regex.compile(rf"{UNSPACED}\s*(?={UNSPACED})")
_BOLD_FONT = regex.compile(rb"bold|black|heavy|demi|-medi|cmbx|sfbx|sfsx", regex.IGNORECASE)

_DOWNWARDS = 3  # in quarter turns anticlockwise
_STEEPEST_SKEW = 8  # in degrees: a crooked scan's text layer stays within this
_PALE = 0.55


class Style(NamedTuple):
    """What the characters of one of PDFium's text objects share."""

    turn: int
    is_slanted: bool
    size: float
    font: bytes
    is_symbolic: bool
    is_bold: bool
    may_be_overlay: bool  # it is pale, or part of a stamp


@lru_cache(maxsize=1024)
def _style_of(matrix: tuple[float, float, float, float], font_size: float, font: bytes, may_be_overlay: bool) -> Style:
    a, b, c, d = matrix
    angle = math.degrees(math.atan2(b, a))
    return Style(
        turn=round(angle / 90) % 4,
        is_slanted=abs(math.remainder(angle, 90)) > _STEEPEST_SKEW,
        size=abs(font_size) * math.hypot(c, d),
        font=font,
        is_symbolic=is_symbol_font(font),
        is_bold=bool(_BOLD_FONT.search(font)),
        may_be_overlay=may_be_overlay,
    )


class Word(NamedTuple):
    span: Span  # whose order is the index of its first character
    stop: int
    style: Style


class Glyphs:
    """Asks PDFium about a few characters of each word, since a call for every character would dominate the time."""

    def __init__(self, text_page: pypdfium2.PdfTextPage, unnamed: UnnamedGlyphs, stamped: set[bytes]) -> None:
        self._page, self._unnamed, self._stamped = text_page.raw, unnamed, stamped
        # Unlike the page's text as a whole, these line up with the indices that the other calls take.
        codes = (pdfium.FPDFText_GetUnicode(self._page, index) for index in range(text_page.count_chars()))
        self.text = "".join([chr(code) if code <= 0x10FFFF else "\0" for code in codes])
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(128)
        self._styles: dict[bytes, Style] = {}
        self._vertical = self._is_set_vertically()

    @property
    def is_garbled(self) -> bool:
        """A font without a character map yields glyph numbers, which are as unreadable as a scan."""
        unmapped = [match.start() for match in UNMAPPED.finditer(self.text)]
        most = max(0.3 * len(self.text), 10)
        return len(unmapped) > most and sum(bool(UNMAPPED.match(self._character(at))) for at in unmapped) > most

    def words(self) -> list[Word]:
        """In drawing order."""
        words: list[Word] = []
        for match in _WORD.finditer(self.text):
            start, stop = match.span()
            owner = self._owner(start)
            is_uniform = stop - start == 1 or owner == self._owner(stop - 1)
            shared = self._style(start, owner) if is_uniform else None
            for first, end in pairwise([start, *([] if shared else self._shifts(start, stop)), stop]):
                for word in self._placed(first, end, shared):
                    span = word.span
                    span.is_attached = span.order == first > start
                    if span.text and math.isfinite(span.left + span.right + span.baseline + span.size):
                        words.append(word)
        return words

    def split(self, word: Word, left: float, right: float) -> Iterator[tuple[Word, bool]]:
        """The parts of a word, and whether each lies between two places along its line."""
        indices = range(word.span.order, word.stop)
        for is_between, group in groupby(indices, lambda at: left < self._box(word.style.turn, at).centre[0] < right):
            run = list(group)
            part, _ = self._place(run[0], run[-1] + 1, None)
            part.span.is_attached = word.span.is_attached or run[0] > indices[0]
            if part.span.text:
                yield part, is_between

    def _shifts(self, start: int, stop: int) -> Iterator[int]:
        """Where a word steps up or down to a script, goes back to draw a copy, or runs into a watermark."""
        if self._vertical or has_right_to_left(self.text[start:stop]):
            return
        for index, (earlier, owner) in enumerate(pairwise(map(self._owner, range(start, stop))), start=start + 1):
            if earlier == owner:
                continue
            before, style = self._style(index - 1, earlier), self._style(index, owner)
            if (before.turn, before.is_slanted, before.may_be_overlay) != (
                style.turn,
                style.is_slanted,
                style.may_be_overlay,
            ):
                yield index
                continue
            (x0, y0), (x1, y1) = self._origin(style.turn, index - 1), self._origin(style.turn, index)
            step, pair = abs(y1 - y0) / max(style.size, before.size, 1), self.text[index - 1 : index + 1]
            is_script = step > 0.08 and not same_size(before.size, style.size)
            is_raised_figure = step > 0.2 and any(map(str.isdigit, pair))
            if is_script or is_raised_figure or (x0 - x1 > 0.9 * style.size and not style.is_slanted):
                yield index

    def _placed(self, start: int, stop: int, shared: Style | None) -> list[Word]:
        """PDFium runs table cells together when letter spacing makes the gap, or when they hold one character."""
        word, drop = self._place(start, stop, shared)
        span = word.span
        widest = ((0.8 if span.text.isascii() else 1.05) * (stop - start) + 0.5) * span.size
        if word.style.is_slanted or (span.width <= widest and abs(drop) < 0.9 * span.size):
            return [word]
        boxes = pairwise(self._box(word.style.turn, index) for index in range(start, stop))
        cuts = [
            index
            for index, (before, box) in enumerate(boxes, start=start + 1)
            if max(box.left - before.right, abs(box.bottom - before.bottom)) > WIDE_GAP * span.size
        ]
        return [self._place(first, end, shared)[0] for first, end in pairwise([start, *cuts, stop])]

    def _place(self, first: int, stop: int, shared: Style | None) -> tuple[Word, float]:
        """A word, and how much lower it ends than it starts."""
        middle = (first + stop - 1) // 2
        style = shared or self._style(middle)
        upright_in_column = self._vertical and style.turn in (0, _DOWNWARDS)
        style = style._replace(turn=_DOWNWARDS) if upright_in_column else style
        start = self._box(style.turn, first)
        end = start if stop - first == 1 else self._box(style.turn, stop - 1)
        baseline = start.centre[1] if upright_in_column else self._origin(style.turn, middle)[1]
        # A Type 3 font keeps its scale to itself.
        size = style.size if style.size >= 1 else max(start.height, end.height, 1.0)
        text = self.text[first:stop]
        if not (shared and text.isascii() and text.isprintable() and not style.is_symbolic):
            text = spelled(self._letters(first, stop, shared))
        span = Span(text, min(start.left, end.left), max(start.right, end.right), baseline, size, first, style.is_bold)
        return Word(span, stop, style), end.bottom - start.bottom

    def _letters(self, first: int, stop: int, shared: Style | None) -> str:
        letters = [self._character(index, shared) for index in range(first, stop)]
        is_word = any(map(str.isalnum, letters))
        for at, letter in enumerate(letters):
            if letter == "\xad" and self._ink(first + at)[0] > 0:
                letters[at] = "-"
            elif not letter.isprintable() or letter == "\ufffd":
                if is_word and UNMAPPED.match(letter) and (ink := self._ink(first + at))[0] > 0:
                    letters[at] = self._unnamed.stand_in((letter, self._style(first + at).font, ink))
            elif at and not shared and letter == letters[at - 1] and self._is_copy(first + at):
                letters[at - 1] = ""
        if has_right_to_left(self.text[first:stop]):
            glyphs = groupby(enumerate(letters, start=first), lambda pair: self._box(0, pair[0]))
            letters = ["".join(letter for _, letter in glyph) for _, glyph in glyphs]
            letters = [in_reading_order(glyph) if glyph.isalpha() else glyph for glyph in letters]
        return "".join(letters)

    def _is_copy(self, index: int) -> bool:
        """Bold is faked by drawing a letter again, a hair to the side."""
        style = self._style(index)
        near = math.dist(self._origin(0, index), self._origin(0, index - 1)) < 0.15 * style.size
        return near and self._owner(index) != self._owner(index - 1)

    def _character(self, index: int, shared: Style | None = None) -> str:
        return self.text[index].translate(font_alphabet((shared or self._style(index)).font))

    def _owner(self, index: int) -> bytes:
        """The address of the text object that draws a character."""
        return bytes(pdfium.FPDFText_GetTextObject(self._page, index))

    def _style(self, index: int, owner: bytes | None = None) -> Style:
        key = owner or self._owner(index)
        if (style := self._styles.get(key)) is None:
            matrix = self._matrix
            pdfium.FPDFText_GetMatrix(self._page, index, matrix)
            named = pdfium.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
            style = self._styles[key] = _style_of(
                (matrix.a, matrix.b, matrix.c, matrix.d),
                pdfium.FPDFText_GetFontSize(self._page, index),
                self._font.value if named else b"",
                key in self._stamped or lightness(pdfium.FPDFText_GetFillColor, self._page, index) > _PALE,
            )
        return style

    def _box(self, turn: int, index: int) -> Box:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._page, index, rect)
        return turned(turn, rect.left, rect.bottom, rect.right, rect.top)

    def _ink(self, index: int) -> tuple[float, float]:
        """The width and height of what a character draws, in ems."""
        left, right, bottom, top = (ctypes.c_double() for _ in range(4))
        pdfium.FPDFText_GetCharBox(self._page, index, left, right, bottom, top)
        size = max(self._style(index).size, 1)
        width, height = (right.value - left.value) / size, (top.value - bottom.value) / size
        return (round(width, 3), round(height, 3)) if min(width, height) > 0.02 else (0.0, 0.0)

    def _origin(self, turn: int, index: int) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        return turned(turn, x, y, x, y)[::2] if turn else (x, -y)

    def _is_set_vertically(self) -> bool:
        """Vertical Japanese and Chinese have upright glyphs, so only the step between them shows the direction."""
        pairs = [] if self.text.isascii() else [match.span() for match in _UNSPACED_PAIR.finditer(self.text)]
        steps = [(self._origin(0, start), self._origin(0, end)) for start, end in pairs[:: len(pairs) // 40 + 1]]
        downwards = sum(y1 - y0 > 2 * abs(x1 - x0) for (x0, y0), (x1, y1) in steps)
        return len(steps) >= 4 and downwards > 0.6 * len(steps)
