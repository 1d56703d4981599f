"""Joins words into spans, in the order in which they are read."""

from itertools import groupby, pairwise

import regex

from longread.sources.pdf.accents import without_loose_accents
from longread.sources.pdf.geometry import (
    Row,
    Rule,
    Span,
    is_figure,
    merged,
    rules_between,
    runs_on_baselines,
    same_size,
    with_parts,
)
from longread.sources.pdf.notation import with_scripts_marked, with_struck_text_marked
from longread.sources.typeset import is_unspaced

WIDE_GAP = 0.9  # in ems: wider than a space, and no wider than a narrow gutter
_WIDEST_SPACE = 0.5
_NO_GAP = 0.13
_TOUCHING = 0.025
_UNSPACED_GAP = 0.4

# The halves of a character outside the basic plane would pass for right-to-left letters.
_RIGHT_TO_LEFT = regex.compile(r"(?!\p{Surrogate})[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")
_LEADING_PUNCTUATION = regex.compile(r"^([.,:;!?،؛؟]+)(.+)")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def is_right_to_left(text: str) -> bool:
    count = 0 if text.isascii() else len(_RIGHT_TO_LEFT.findall(text))
    return count > 0 and count > len(_LEFT_TO_RIGHT.findall(text))


def spans_from(words: list[Span], mirrored: bool, walls: list[Rule]) -> list[Span]:
    """Takes words in drawing order. A right-to-left page is mirrored, so that its first column comes first."""
    words = _with_drop_capitals_joined(words)
    cuts = [] if mirrored else [at for at, pair in enumerate(pairwise(words), start=1) if _goes_back(*pair)]
    rows = [row for start, end in pairwise([0, *cuts, len(words)]) for row in runs_on_baselines(words[start:end])]
    spans = [_span_with_parts(run) for row in rows for run in _split_at_gaps(row, walls)]
    if mirrored:
        for span in with_parts(spans):
            span.left, span.right, span.parts = -span.right, -span.left, span.parts[::-1]
    return spans


def _goes_back(before: Span, word: Span) -> bool:
    """A spreadsheet's cell is drawn over what overflows from the one before, and their words must not mingle."""
    is_level = abs(word.baseline - before.baseline) < 0.1 * word.size
    if not is_level or word.left > before.right - 0.5 * word.size or (len(word.text) == 1 and not word.text.isalnum()):
        return False
    return not has_right_to_left(before.text + word.text)


def _with_drop_capitals_joined(words: list[Span]) -> list[Span]:
    kept = words[:1]
    for word in words[1:]:
        capital = kept[-1]
        is_dropped = capital.size > 1.8 * word.size and capital.baseline - word.baseline > 0.5 * word.size
        if (
            is_dropped
            and len(capital.text) == 1
            and capital.text.isupper()
            and abs(word.left - capital.right) < word.size
        ):
            word.text, word.left = capital.text + word.text, capital.left
            kept.pop()
        kept.append(word)
    return kept


def _split_at_gaps(row: Row, walls: list[Rule]) -> list[Row]:
    runs = [row[:1]]
    reach = row[0].right
    for before, word in pairwise(row):
        if (
            word.left - reach > WIDE_GAP * max(before.size, word.size)
            or (walls and any(wall.reaches(word.centre[1]) for wall in rules_between(walls, reach - 1, word.left + 1)))
            or (_is_wider_than_space(before, word) and is_figure(before.text) and is_figure(word.text))
        ):
            runs.append([])
        runs[-1].append(word)
        reach = max(reach, word.right)
    return runs


def _is_wider_than_space(before: Span, word: Span) -> bool:
    gap = word.left - before.right
    # In a typewriter font, a space is as wide as any letter.
    return gap > _WIDEST_SPACE * word.size and not same_size(gap, word.width / len(word.text), 0.02)


def _span_with_parts(words: Row) -> Span:
    cuts = [at for at, pair in enumerate(pairwise(words), start=1) if _is_wider_than_space(*pair)]
    span = _span(words)
    if cuts:
        span.parts = [_span(words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]
    return span


def _span(words: Row) -> Span:
    if len(words) == 1 and words[0].text.isascii() and not words[0].is_struck:
        return words[0]
    words = with_struck_text_marked(with_scripts_marked(without_loose_accents(words)), _text)
    return merged(words, _text(words))


def _text(words: Row) -> str:
    text = words[0].text + "".join([_space_between(before, word) + word.text for before, word in pairwise(words)])
    return _in_logical_order([word.text for word in words], is_right_to_left(text)) if has_right_to_left(text) else text


def _space_between(before: Span, word: Span) -> str:
    gap = (word.left - before.right) / word.size
    if before.is_struck != word.is_struck and before.text[-1] != "(" and word.text[0] not in ".,;:)":
        return " "
    if (word.is_attached and gap < _UNSPACED_GAP) or (word.text in (",", ".", ";") and abs(gap) < _TOUCHING):
        return ""
    # PDFium breaks the line at a superscript, and takes the stretch in a justified CJK line for spaces.
    if gap < _NO_GAP and abs(word.baseline - before.baseline) > 0.1 * word.size:
        return ""
    # It also sees a space at a ligature or an accent. An italic f, though, reaches across a real one.
    if abs(gap) < _TOUCHING and before.text[-1].isalpha() and before.text[-1] != "f" and word.text[0].islower():
        return ""
    if word.text.isascii() or gap > _UNSPACED_GAP:
        return " "
    return "" if is_unspaced(before.text[-1]) and is_unspaced(word.text[0]) else " "


def _in_logical_order(words: list[str], right_to_left: bool) -> str:
    """Takes words from left to right. PDFium orders a word's letters well, but not a run in the other direction."""
    own, other = (_RIGHT_TO_LEFT, _LEFT_TO_RIGHT) if right_to_left else (_LEFT_TO_RIGHT, _RIGHT_TO_LEFT)
    ordered: list[str] = []
    for is_own, group in groupby(reversed(words) if right_to_left else words, key=lambda word: bool(own.search(word))):
        run = list(group)
        if not is_own:
            # Numbers and signs at either end of the run belong to the line's direction.
            if strong := [index for index, word in enumerate(run) if other.search(word)]:
                run[strong[0] : strong[-1] + 1] = reversed(run[strong[0] : strong[-1] + 1])
            if right_to_left:
                run = _with_punctuation_last(run)
        ordered += run
    return " ".join(ordered)


def _with_punctuation_last(run: list[str]) -> list[str]:
    """The full stop after a number or a Latin phrase is drawn to its left."""
    leading = _LEADING_PUNCTUATION.match(run[0])
    return f"{' '.join([leading[2], *run[1:]])}{leading[1]}".split() if leading else run
