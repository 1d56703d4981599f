"""Text drawn on top of other text: copies that fake bold or a shadow, and watermarks."""

from collections import defaultdict
from itertools import pairwise

from longread.sources.pdf.geometry import Span, collide, overlap, same_size, usual_size
from longread.sources.pdf.glyphs import Word

_CELL = 8  # in points: words are compared only with those at about the same height
_HUGE = 2.5  # times the usual size


def without_copies(words: list[Word]) -> list[Word]:
    seen: dict[tuple[str, int, int], list[Span]] = defaultdict(list)
    kept = []
    for word in words:
        span, cell = word.span, int(word.span.baseline // _CELL)
        nearby = (other for step in (-1, 0, 1) for other in seen.get((span.text, word.style.turn, cell + step), ()))
        if not any(_is_copy(span, other) for other in nearby):
            seen[span.text, word.style.turn, cell].append(span)
            kept.append(word)
    return kept


def _is_copy(span: Span, other: Span) -> bool:
    is_level = abs(span.baseline - other.baseline) < 0.25 * span.size
    return is_level and overlap(span, other) > 0.65 * span.width and same_size(span.size, other.size, 0.3)


def apart_from_watermarks(words: list[Word]) -> tuple[list[Word], list[str]]:
    """A watermark is slanted, or else it is pale, huge or stamped, and lies across ordinary text."""
    if not words:
        return [], []
    huge = _HUGE * usual_size(word.span for word in words if not word.style.may_be_overlay) or float("inf")
    plain = [
        word for word in words if not (word.style.is_slanted or word.style.may_be_overlay or word.span.size > huge)
    ]
    if len(plain) == len(words):
        return words, []
    by_height = defaultdict(list)
    for word in plain:
        if word.span.text.strip("_."):  # what lies on a blank is its answer
            by_height[word.style.turn, int(word.span.centre[1] // _CELL)].append(word.span)

    def covers_text(word: Word) -> bool:
        box = word.span.box._replace(bottom=word.span.baseline)
        cells = range(int(box.top // _CELL), int(min(box.bottom, box.top + 1000) // _CELL) + 1)
        under = (span for cell in cells for span in by_height.get((word.style.turn, cell), ()))
        return any(collide(box, span.box) and overlap(box, span) > min(span.size, span.width / 2) for span in under)

    ordinary = {word.span.order for word in plain}
    phrases = _phrases([word for word in words if word.span.order not in ordinary])
    texts = [_text(phrase) for phrase in phrases]
    # Some tiles of a tiled watermark fall on empty paper.
    marks = dict.fromkeys(
        text
        for phrase, text in zip(phrases, texts, strict=True)
        if phrase[0].style.is_slanted or (len(text) > 2 and any(map(covers_text, phrase)))
    )
    marked = {word.span.order for phrase, text in zip(phrases, texts, strict=True) if text in marks for word in phrase}
    return [word for word in words if word.span.order not in marked], list(marks)


def _phrases(words: list[Word]) -> list[list[Word]]:
    phrases = [words[:1]]
    for before, word in pairwise(words):
        first, second = before.span, word.span
        rise = abs(first.baseline - second.baseline)
        is_in_line = rise < (first.width + second.width + first.size if word.style.is_slanted else first.size / 2)
        is_next = second.order - before.stop <= 2 and -overlap(first, second) < 1.5 * first.size
        if not (is_in_line and is_next and before.style[:2] == word.style[:2] and same_size(first.size, second.size)):
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def _text(phrase: list[Word]) -> str:
    """PDFium takes each letter of slanted text for a line of its own when they are placed one by one."""
    texts = [word.span.text for word in phrase]
    return ("" if max(map(len, texts)) == 1 else " ").join(texts)
