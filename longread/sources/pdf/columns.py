"""Cuts a page into regions that are each read from top to bottom, and puts them in reading order.

A gutter is a vertical strip that no text crosses. Tables have such strips too, so a gutter counts only where prose runs
beside it, or where the page was drawn one side after the other and the sides do not pair up as rows.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from longread.sources.pdf.geometry import Row, Span, is_figure, rows_of, same_size, usual_size

_NARROWEST_GUTTER = 0.6  # in ems
_NARROWEST_PROSE = 7  # in ems
_TALLEST_CELL = 12  # in lines
_LONGEST_LIST = 25  # in lines: past this, words set side by side are an index rather than a table
# A map or a chart has thousands of labels and no columns to find.
_MOST_SPANS = 4000
_MOST_GUTTERS = 40
_MOST_CUTS = 12
_PAGE_REFERENCE = re.compile(r", \d+$")


class _Gutter(NamedTuple):
    x: float
    start: int  # the rows that it runs through
    end: int


def regions(spans: list[Span], cuts_left: int = _MOST_CUTS) -> Iterator[list[Row]]:
    rows = rows_of(spans)
    gutters = _gutters(rows) if cuts_left and len(spans) <= _MOST_SPANS else []
    gutter = next(filter(None, (_between_columns(rows, gutter) for gutter in gutters)), None)
    if gutter is None:
        yield from [rows] if rows else []
        return
    beside = _spans(rows[gutter.start : gutter.end])
    left, right = [span for span in beside if span.left < gutter.x], [span for span in beside if span.left >= gutter.x]
    for part in (_spans(rows[: gutter.start]), left, right, _spans(rows[gutter.end :])):
        yield from regions(part, cuts_left - 1)


def _spans(rows: list[Row]) -> list[Span]:
    return [span for row in rows for span in row]


def _gutters(rows: list[Row]) -> list[_Gutter]:
    """The candidates, tallest first."""
    found: list[_Gutter] = []
    # Rows are taken in pairs because the lines of neighbouring columns need not share baselines.
    for index, (upper, lower) in enumerate(pairwise(rows)):
        running = [gutter.x for gutter in found if gutter.end > index + 1]
        for x in _gap_edges(upper + lower):
            if not any(abs(x - known) < 2 for known in running):
                start = next((at + 1 for at in range(index - 1, -1, -1) if _crosses(rows[at], x)), 0)
                end = next((at for at in range(index + 2, len(rows)) if _crosses(rows[at], x)), len(rows))
                found.append(_Gutter(x, start, end))
    return sorted(found, key=lambda gutter: gutter.start - gutter.end)[:_MOST_GUTTERS]


def _gap_edges(spans: list[Span]) -> Iterator[float]:
    """A point just before each span that follows a gap: a column's start is straight even when its end is ragged."""
    spans = sorted(spans, key=lambda span: span.left)
    for reach, span in zip(accumulate((span.right for span in spans), max), spans[1:], strict=False):
        if span.left - reach > _NARROWEST_GUTTER * span.size:
            yield span.left - _NARROWEST_GUTTER * span.size / 2


def _crosses(row: Row, x: float) -> bool:
    return any(span.left < x < span.right for span in row)


def _sides(rows: list[Row], x: float) -> tuple[list[Span], list[Span]]:
    """For each row, the nearest span on either side."""
    left = [before[-1] for row in rows if (before := [span for span in row if span.left < x])]
    right = [after[0] for row in rows if (after := [span for span in row if span.left >= x])]
    return left, right


def _between_columns(rows: list[Row], gutter: _Gutter) -> _Gutter | None:
    """The part of a candidate that parts columns, if any does."""
    left, right = _sides(rows[gutter.start : gutter.end], gutter.x)
    if _flows_across(left, right):
        return gutter
    if _is_inside_table(rows[gutter.start : gutter.end], gutter.x):
        return None
    stretches = [
        part for part in _drawn_together(rows, gutter) if _has_lines_beside(rows[part.start : part.end], part.x)
    ]
    tallest = max(stretches, key=lambda part: part.end - part.start, default=None)
    if _is_margin_note(left, right) or _is_margin_note(right, left) or any(span.is_table for span in left + right):
        return gutter
    if tallest is None:  # drawn row by row
        return gutter if _is_prose(left) and _is_prose(right) else None
    left, right = _sides(rows[tallest.start : tallest.end], gutter.x)
    is_table_row = max(len(left), len(right)) <= _TALLEST_CELL and (
        len(stretches) > 1 or _continues(rows, gutter, tallest)
    )
    if is_table_row:  # drawn cell by cell
        return None
    if _is_prose(left) and _is_prose(right):
        return tallest
    paired = len(left) + len(right) - (tallest.end - tallest.start)
    if paired > 0.8 * max(len(left), len(right)) or (paired == min(len(left), len(right)) and _has_figures(right)):
        is_index = paired >= _LONGEST_LIST and _is_index(left) and _is_index(right)
        return tallest if is_index else None
    is_hanging_label = len(left) == 1 and not _is_prose(left)
    return tallest if not is_hanging_label and (len(right) > 1 or _is_prose(left)) else None


def _is_inside_table(rows: list[Row], x: float) -> bool:
    """The sides share their baselines, neither is running text, and the rows look like records."""
    left, right = _sides(rows, x)
    paired = [
        row
        for row in rows
        if row[0].left < x <= row[-1].left and abs(row[0].baseline - row[-1].baseline) < 0.15 * row[0].size
    ]
    if len(paired) < max(2, 0.6 * min(len(left), len(right))) or _runs_on(left) or _runs_on(right):
        return False
    if _is_index(left) and _is_index(right) and len(paired) >= _LONGEST_LIST:
        return False
    with_figures = sum(any(is_figure(span.text) for span in row) for row in paired)
    labelled = sum(row[0].text.endswith(":") and row[1].left >= x for row in paired)
    is_wide = sum(len(row) > 2 for row in paired) > len(paired) / 2 and not (_is_prose(left) or _is_prose(right))
    return max(with_figures, labelled) > len(paired) / 2 or (is_wide and len(paired) > 0.9 * len(rows))


def _runs_on(lines: list[Span]) -> bool:
    return _is_prose(lines) and sum(map(_starts_in_lower_case, lines)) >= 0.25 * len(lines)


def _starts_in_lower_case(line: Span) -> bool:
    return line.text[0].isalpha() and not line.text[0].isupper()


def _flows_across(left: list[Span], right: list[Span]) -> bool:
    """Columns too short to look like prose, with one sentence running from the foot of one to the head of the next."""
    if len(left) != 2 or not 0 < len(right) <= 2 or not left[0].text[-1].isascii():
        return False
    widths = [line.width for line in (*left, right[0])[: 1 + len(right)]]
    is_full = min(widths) > max(0.75 * max(widths), 10 * left[0].size)
    is_narrow_gutter = right[0].left - max(line.right for line in left) < 0.3 * max(widths)
    return is_full and is_narrow_gutter and right[0].text[0].islower() and left[1].text[-1] not in ".!?:"


def _is_index(entries: list[Span]) -> bool:
    """Words with page numbers, or words in alphabetical order."""
    words = [entry.text.casefold() for entry in entries if any(map(str.isalpha, entry.text))]
    in_order = sum(first < second for first, second in pairwise(words))
    with_pages = sum(bool(_PAGE_REFERENCE.search(word)) for word in words)
    return max(in_order, with_pages) > 0.7 * len(entries)


def _drawn_together(rows: list[Row], gutter: _Gutter) -> Iterator[_Gutter]:
    """Cuts a gutter wherever everything above was drawn before everything below."""
    beside = rows[gutter.start : gutter.end]
    latest = accumulate((max(span.order for span in row) for row in beside), max)
    earliest = list(accumulate((min(span.order for span in row) for row in reversed(beside)), min))[::-1]
    cuts = [at for at, (above, below) in enumerate(zip(latest, earliest[1:], strict=False), start=1) if above < below]
    cuts = [at for at in cuts if not _first_column_runs_on(beside[at - 1], beside[at], gutter.x)]
    for start, end in pairwise([0, *cuts, len(beside)]):
        yield _Gutter(gutter.x, gutter.start + start, gutter.start + end)


def _first_column_runs_on(above: Row, row: Row, x: float) -> bool:
    """The foot of a longer first column belongs to it, even on a page that draws that column last."""
    is_close = row[0].baseline - above[0].baseline < 1.6 * row[0].size
    return is_close and row[-1].left < x and above[0].left < x and above[0].order >= above[-1].order


def _has_lines_beside(rows: list[Row], x: float) -> bool:
    left, right = _sides(rows, x)
    return bool(left and right) and max(len(left), len(right)) > 1


def _continues(rows: list[Row], gutter: _Gutter, part: _Gutter) -> bool:
    """Whether other rows along the gutter have text on both sides, as the rest of a table does."""
    others = rows[gutter.start : part.start] + rows[part.end : gutter.end]
    return any(row[0].left < gutter.x <= row[-1].left for row in others)


def _is_prose(lines: list[Span]) -> bool:
    """Lines of about one width, of which many start in mid-sentence."""
    if len(lines) < 3:
        return False
    width = sorted(line.width for line in lines)[len(lines) * 3 // 4]
    full = [line for line in lines if line.width > 0.7 * width]
    running_on = sum(map(_starts_in_lower_case, lines))
    if width < _NARROWEST_PROSE * median(line.size for line in lines) or len(full) < len(lines) / 2:
        return False
    return running_on >= 0.25 * len(lines) or median(line.text.count(" ") for line in full) >= 5


def _is_margin_note(note: list[Span], body: list[Span]) -> bool:
    """Small print beside prose. It is drawn amid the lines that it refers to, so the order says nothing."""
    note_size, body_size = usual_size(note), usual_size(body)
    is_smaller = note_size < body_size and not same_size(note_size, body_size)
    if not note or not is_smaller or not _is_prose(body):
        return False
    return 3 * note_size < max(span.width for span in note) < 0.5 * max(span.width for span in body)


def _has_figures(cells: list[Span]) -> bool:
    return sum(not any(map(str.isalpha, cell.text)) for cell in cells) > len(cells) / 2
