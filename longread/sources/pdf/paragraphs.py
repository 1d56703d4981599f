"""Groups a region's lines into paragraphs, and tells a soft wrap from a real line break."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import regex

from longread.sources.pdf.geometry import Span, same_size
from longread.sources.pdf.lines import BULLET, ITEM_NUMBER, Line
from longread.sources.typeset import LINE, PARAGRAPH, is_unspaced

WRAP = ""
CAPTION = regex.compile(r"(fig(ure|ura)?|table|tab|tabelle|tableau|abb(ildung)?|図|图|表)\.? ?\d", regex.IGNORECASE)

_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\p{Pi}\"']*(?:(?<=\D\.)\d{1,3}|[⁰¹²³⁴-⁹,⁻]+)?$")
_STATEMENT_END = regex.compile(r"[;{}]$")
_BROKEN_WORD = regex.compile(r"\p{L}[-‐]$")
_RULE = regex.compile(r"(?:[-_=*—─] ?){5,}\S?")
_BULLETED = regex.compile(BULLET)
_NUMBERED = regex.compile(rf"(?:{ITEM_NUMBER}|[-–*])\s")
_INITIAL = regex.compile(r"[A-Z]\. ")  # of a name that runs over a line end
_WIDEST_PITCH = 2.8  # in ems, between the baselines of a double-spaced paragraph


@dataclass
class Paragraph:
    lines: list[Line]
    joints: list[str] = field(default_factory=list)  # WRAP or LINE, between each line and the next
    is_cut_off: bool = False  # its last line is full, and ends no sentence
    is_aside: bool = False

    @property
    def size(self) -> float:
        return max(self.lines, key=lambda line: len(line.text)).span.size

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    def add(self, joint: str, line: Line) -> None:
        self.joints.append(joint)
        self.lines.append(line)


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-8:]))


def starts_mid_sentence(text: str) -> bool:
    return text[0].islower() and not _NUMBERED.match(text)


def starts_item(text: str) -> bool:
    return bool(_BULLETED.match(text) or _NUMBERED.match(text))


class _Measure(NamedTuple):
    """The room that the lines of a block had."""

    left: float
    right: float
    is_ragged: bool  # most lines stop early in mid-sentence, as in verse, an index or code


def paragraphs_of(lines: list[Line], body_size: float) -> Iterator[Paragraph]:
    left, right = min(line.span.left for line in lines), max(line.span.right for line in lines)
    for block in _blocks(lines):
        measure = _measure([line.span for line in block], left, right)
        paragraph = Paragraph(block[:1])
        for line in block[1:]:
            joint = _joint(paragraph, line.span, measure, body_size)
            if joint == PARAGRAPH:
                yield paragraph
                paragraph = Paragraph([line])
            else:
                paragraph.add(joint, line)
        last = paragraph.lines[-1]
        is_full = last.span.width > max(0.7 * (measure.right - measure.left), 6 * last.span.size)
        paragraph.is_cut_off = not last.is_table and not ends_sentence(last.text) and (is_full or _is_broken(last.text))
        yield paragraph


def _is_broken(text: str) -> bool:
    return bool(_BROKEN_WORD.search(text[-2:]))


def _blocks(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of lines in one font with no extra space between them."""
    pitches: dict[int, list[float]] = {}
    for above, line in pairwise(lines):
        pitch = line.span.baseline - above.span.baseline
        if (
            not above.is_table
            and not line.is_table
            and same_size(above.span.size, line.span.size)
            and pitch > 0.9 * line.span.size
        ):
            pitches.setdefault(round(line.span.size), []).append(pitch)
    usual = {size: sorted(found)[len(found) // 4] for size, found in pitches.items()}
    block = lines[:1]
    for above, line in pairwise(lines):
        if _is_set_off(above, line, usual.get(round(line.span.size), 1.2 * line.span.size)):
            yield block
            block = []
        block.append(line)
    yield block


def _is_set_off(above: Line, line: Line, usual_pitch: float) -> bool:
    upper, lower = above.span, line.span
    pitch = lower.baseline - upper.baseline
    if above.is_table or line.is_table or pitch > _WIDEST_PITCH * lower.size:
        return True
    # A formula or a phrase in another font can change a line's height in mid-sentence.
    if starts_mid_sentence(lower.text) and not ends_sentence(upper.text) and upper.width > 0.7 * lower.width:
        return pitch > 1.8 * usual_pitch or abs(upper.size - lower.size) > 0.15 * upper.size
    # Latin letters within CJK text are set a little larger than the characters around them.
    is_same_font = same_size(upper.size, lower.size, 0.07 if (upper.text + lower.text).isascii() else 0.1)
    return pitch > 1.2 * usual_pitch or not is_same_font or upper.bold != lower.bold


def _measure(block: list[Span], region_left: float, region_right: float) -> _Measure:
    """A quotation or an abstract has a margin of its own. Verse and addresses are merely short."""
    left, right = min(span.left for span in block), max(span.right for span in block)
    is_flush = sum(right - span.right < 0.2 * span.size for span in block) >= 3
    runs_on = sum(starts_mid_sentence(span.text) for span in block) > len(block) / 3
    is_wide = right - left > 0.7 * (region_right - region_left)
    if len(block) == 1 or not (is_flush or runs_on or is_wide):
        right = region_right
    early = sum(_stops_early(*pair, right) and not ends_sentence(pair[0].text) for pair in pairwise(block))
    return _Measure(left, right, is_ragged=early >= max(3, 0.4 * len(block)))


def _stops_early(above: Span, line: Span, margin: float) -> bool:
    return margin - above.right > _first_word_width(line) + 0.12 * (margin - above.left)


def _joint(paragraph: Paragraph, line: Span, measure: _Measure, body_size: float) -> str:
    above, opening = paragraph.lines[-1].span, paragraph.lines[0].span
    finished, is_short = ends_sentence(above.text), _stops_early(above, line, measure.right)
    is_next_item = starts_item(opening.text) and line.left < opening.left + line.size
    may_start_list = is_short or (finished and not _INITIAL.match(line.text))
    if _BULLETED.match(line.text) or (_NUMBERED.match(line.text) and (may_start_list or is_next_item)):
        return PARAGRAPH
    if _is_broken(above.text):
        return WRAP
    if _RULE.fullmatch(above.text) or _RULE.fullmatch(line.text):
        return LINE
    runs_on = starts_mid_sentence(line.text) or (is_unspaced(line.text[0]) and is_unspaced(above.text[-1]))
    if is_short:
        if finished:
            return PARAGRAPH
        is_half_full = above.width > 0.55 * (measure.right - above.left) and not _STATEMENT_END.search(above.text)
        return WRAP if is_half_full and (runs_on or above.size > 1.15 * body_size) else LINE
    is_shifted = len(paragraph.lines) > 1 and abs(line.left - above.left) > 0.7 * line.size
    if finished and is_shifted and not starts_mid_sentence(line.text):
        return PARAGRAPH
    return LINE if measure.is_ragged and not runs_on else WRAP


def _first_word_width(line: Span) -> float:
    """With the space before it: had there been this much room, the word would have gone on the line above."""
    if is_unspaced(line.text[0]):
        return 2 * line.size
    return line.width * (len(line.text.split(" ", 1)[0]) + 1) / len(line.text)
