"""A page's words and their places, from PDFium."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from itertools import pairwise

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from longread.sources.pdf.accents import with_accents_combined
from longread.sources.pdf.geometry import PageText, Span
from longread.sources.pdf.spans import WIDE_GAP, is_right_to_left, spans_from
from longread.sources.typeset import UNSPACED, clean

# PDFium puts U+0002 for a hyphen at a line end, and leaves the line break out.
_WORD = regex.compile(r"[^\s\x02]+\x02?|\x02")
_UNMAPPED = regex.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ufffd\p{Private_Use}]")
_UNSPACED_PAIR = regex.compile(rf"{UNSPACED}\s*(?={UNSPACED})")
_BOLD_FONT = regex.compile(rb"bold|black|heavy|demi|-medi|cmbx|sfbx|sfsx", regex.IGNORECASE)
# Symbol and Wingdings bullets, as word processors export them.
_PRIVATE_BULLET = regex.compile("^[\uf0b7\uf0a7\uf0d8\uf076\uf0fc]")
_BRACKET_PIECE = regex.compile("[\uf8e5-\uf8fe]")  # tall brackets in formulas are built from these

_DOWNWARDS = 3  # in quarter turns anticlockwise


def read_words(page: pypdfium2.PdfPage) -> PageText:
    text_page = page.get_textpage()
    try:
        glyphs = _Glyphs(text_page)
        is_garbled = _is_garbled(glyphs.text)
        by_turn = {} if is_garbled else glyphs.words()
    finally:
        text_page.close()
    turns = sorted(by_turn, key=lambda turn: -sum(len(word.text) for word in by_turn[turn]))
    _, _, top, bottom = _turned(turns[0] if turns else 0, *page.get_bbox())
    mirrored = is_right_to_left(glyphs.text)
    groups = [spans_from(by_turn[turn], mirrored) for turn in turns]
    return PageText(groups[0] if groups else [], top, bottom, groups[1:], is_garbled)


def _is_garbled(text: str) -> bool:
    """A font without a character map yields glyph numbers, which are as unreadable as a scan."""
    return len(_UNMAPPED.findall(text)) > max(0.3 * len(text), 10)


def _turned(turn: int, left: float, bottom: float, right: float, top: float) -> tuple[float, float, float, float]:
    """A box of the page as (left, right, top, bottom), seen along text that is turned so many quarters."""
    if turn == 0:
        return left, right, -top, -bottom
    if turn == 1:
        return bottom, top, left, right
    if turn == 2:
        return -right, -left, bottom, top
    return -top, -bottom, -right, -left


def _spelling(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    # PDFium gives a character outside the basic plane as two surrogates.
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").replace("\x02", "-")
    word = with_accents_combined(word)
    ending = "-" if word.endswith("\xad") else ""
    return unicodedata.normalize("NFC", clean(_PRIVATE_BULLET.sub("•", _BRACKET_PIECE.sub("", word)))) + ending


class _Glyphs:
    """Asks PDFium about a few characters of each word, since a call for every character would dominate the time."""

    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page = text_page.raw
        # Unlike the page's text as a whole, these line up with the indices that the other calls take.
        codes = (pdfium.FPDFText_GetUnicode(self._page, index) for index in range(text_page.count_chars()))
        self.text = "".join([chr(code) if code <= 0x10FFFF else "\0" for code in codes])
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(128)
        self._vertical = self._is_set_vertically()

    def words(self) -> dict[int, list[Span]]:
        """The words in drawing order, grouped by their direction."""
        by_turn = defaultdict(list)
        for match in _WORD.finditer(self.text):
            for turn, word in self._placed(*match.span()):
                if word.text and math.isfinite(word.left + word.right + word.baseline + word.size):
                    by_turn[turn].append(word)
        return by_turn

    def _placed(self, start: int, stop: int) -> list[tuple[int, Span]]:
        """PDFium runs table cells together when letter spacing makes the gap, or when they hold one character."""
        turn, word, drop = self._place(start, stop)
        widest = ((0.8 if word.text.isascii() else 1.05) * (stop - start) + 0.5) * word.size
        if word.width <= widest and abs(drop) < 0.9 * word.size:
            return [(turn, word)]
        boxes = pairwise(_turned(turn, *self._box(index)) for index in range(start, stop))
        cuts = [
            index
            for index, (before, box) in enumerate(boxes, start=start + 1)
            if max(box[0] - before[1], abs(box[3] - before[3])) > WIDE_GAP * word.size
        ]
        return [self._place(*part)[:2] for part in pairwise([start, *cuts, stop])]

    def _place(self, first: int, stop: int) -> tuple[int, Span, float]:
        """A word's direction, its span, and how much lower it ends than it starts."""
        text, last = _spelling(self.text[first:stop]), stop - 1
        middle = (first + last) // 2  # the ends may be a drop capital or a superscript
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, middle, matrix)
        turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
        size = abs(pdfium.FPDFText_GetFontSize(self._page, middle)) * math.hypot(matrix.c, matrix.d)
        upright_in_column = self._vertical and turn in (0, _DOWNWARDS)
        turn = _DOWNWARDS if upright_in_column else turn
        start, end = _turned(turn, *self._box(first)), _turned(turn, *self._box(last))
        if upright_in_column:
            baseline = (start[2] + start[3]) / 2
        else:
            x, y = self._origin(middle)
            baseline = _turned(turn, x, y, x, y)[2]
        if size < 1:  # a Type 3 font keeps its scale to itself
            size = max(start[3] - start[2], end[3] - end[2], 1.0)
        span = Span(text, min(start[0], end[0]), max(start[1], end[1]), baseline, size, first, self._is_bold(middle))
        return turn, span, end[3] - start[3]

    def _box(self, index: int) -> tuple[float, float, float, float]:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._page, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def _origin(self, index: int) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return self._x.value, self._y.value

    def _is_bold(self, index: int) -> bool:
        named = pdfium.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
        return bool(named and _BOLD_FONT.search(self._font.value))

    def _is_set_vertically(self) -> bool:
        """Vertical Japanese and Chinese have upright glyphs, so only the step between them shows the direction."""
        pairs = [] if self.text.isascii() else [match.span() for match in _UNSPACED_PAIR.finditer(self.text)]
        sample = pairs[:: len(pairs) // 40 + 1]
        steps = [step for pair in sample for step in pairwise(map(self._origin, pair))]
        downwards = sum(y0 - y1 > 2 * abs(x1 - x0) for (x0, y0), (x1, y1) in steps)
        return len(steps) >= 4 and downwards > 0.6 * len(steps)
