"""Turns a region's rows into lines of text, and finds the tables among them that have no frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import regex

from longread.sources.pdf.geometry import Row, Rules, Span, is_figure, is_value, merged, overlap, same_size
from longread.sources.pdf.records import WIDEST_WRAP
from longread.sources.pdf.tables import table_of

BULLET = r"[•◦▪▫■□●○‣⁃∙·➢➤►▶✓✔☐☒☑❖]"
ITEM_NUMBER = r"(?:[(\[§]?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})[.)\]]|\d{1,2}(?:\.\d{1,2})+\.?)"
_ITEM_MARKER = regex.compile(rf"{BULLET}|{ITEM_NUMBER}|[-–*o]")
_DOT_LEADER = regex.compile(r"(.*?)\s?(?:[.·]\s?){5,}+\s*(\w{1,6}|\P{L}{1,16})?")

_TALLEST_CELL = 12  # in lines
_WIDEST_ROW_GAP, _WIDEST_AIRY_GAP = 3.6, 6  # in ems, between baselines


@dataclass(slots=True)
class Line:
    """A line of text, or a whole table."""

    span: Span
    page: int

    @property
    def text(self) -> str:
        return self.span.text

    @property
    def is_table(self) -> bool:
        return self.span.is_table


def lines_of(rows: list[Row], page: int, rules: Rules) -> list[Line]:
    rows = [part for row in rows for part in _apart_from_tables(row)]
    rows = [_with_marker_attached([part for span in row for part in _without_leader(span)]) or row for row in rows]
    spans, done = [], 0
    for start, end in [*_tables(rows), (len(rows), len(rows))]:
        spans += [row[0] if len(row) == 1 else merged(row, " ".join(s.text for s in row)) for row in rows[done:start]]
        spans += [table_of(rows[start:end], Rules(rules.level))] if end > start else []
        done = end
    return [Line(span, page) for span in spans]


def _apart_from_tables(row: Row) -> list[Row]:
    return [part for part in ([span for span in row if not span.is_table], *([s] for s in row if s.is_table)) if part]


def _without_leader(span: Span) -> Row:
    """The dots that lead from a label to its figure part two cells."""
    match = None if span.is_table or span.text.count(".") < 5 else _DOT_LEADER.fullmatch(span.text)
    if not match:
        return [span]
    label, figure = match[1], match[2] or ""
    parts = [
        replace(span, text=label, right=span.left + min(0.4 * span.size * len(label), span.width / 2), parts=()),
        replace(span, text=figure, left=span.right - min(0.5 * span.size * len(figure), span.width / 3), parts=()),
    ]
    return [part for part in parts if part.text]


def _with_marker_attached(row: Row) -> Row:
    is_item = len(row) == 2 and _ITEM_MARKER.fullmatch(row[0].text) and not is_figure(row[1].text)
    if is_item and row[1].left - row[0].right < 4 * row[1].size:
        return [merged(row, f"{row[0].text} {row[1].text}")]
    return row


def _tables(rows: list[Row]) -> Iterator[tuple[int, int]]:
    """The first row of each, and the one after its last."""
    divided = [at for at, row in enumerate(rows) if len(row) > 1]
    runs: list[list[int]] = []
    for index, at in enumerate(divided):
        neighbours = [rows[other] for other in divided[max(index - 1, 0) : index + 2] if 0 < abs(other - at) <= 3]
        if not _is_table_row(rows[at], neighbours):
            continue
        if not runs or not _is_same_table(rows, runs[-1], at):
            runs.append([])
        runs[-1].append(at)
    done = 0
    for run, limit in zip(runs, [run[0] for run in runs[1:]] + [len(rows)], strict=False):
        start, end, fullest = run[0], run[-1] + 1, max((rows[at] for at in run), key=len)
        while start > done and (
            _is_drawn_amid(rows[start - 1], rows[start], rows[run[0]])
            or (len(run) > 1 and _is_above_columns(rows[start - 1], rows[start], fullest))
        ):
            start -= 1
        while end < limit and (
            _is_drawn_amid(rows[end], rows[end - 1], rows[run[-1]])
            or _is_rest_of_cell(rows[end], rows[end - 1], rows[run[-1]])
        ):
            end += 1
        yield start, end
        done = end


def _gaps(row: Row) -> list[tuple[float, float]]:
    return [(before.right, after.left) for before, after in pairwise(row) if after.left > before.right]


def _is_table_row(row: Row, neighbours: list[Row]) -> bool:
    """Justified prose has wide gaps as well, but they are narrower and do not line up from row to row."""
    size, gaps = row[0].size, _gaps(row)
    widths = [end - start for start, end in gaps]
    is_evenly_stretched = len(widths) > 1 and max(widths) - min(widths) < 0.1 * size
    if is_evenly_stretched and all(" " not in span.text for span in row) and any(span.text.islower() for span in row):
        return False
    if any(width > 3 * size for width in widths):
        return True
    others = [gap for neighbour in neighbours for gap in _gaps(neighbour)]
    aligned = [end - start for start, end in gaps if any(min(end, b) - max(start, a) > size / 2 for a, b in others)]
    is_all_aligned = 0 < len(aligned) == len(gaps) and (len(gaps) > 1 or is_figure(row[-1].text))
    return is_all_aligned or any(width > 1.5 * size for width in aligned)


def _pitch(above: Row, row: Row) -> float:
    return (row[0].baseline - above[0].baseline) / max(row[0].size, above[0].size)


def _fits(row: Row, cells: Row) -> bool:
    """Whether a row's text keeps to one cell each."""
    return all(not span.is_table and sum(overlap(span, cell) > 0 for cell in cells) <= 1 for span in row)


def _lines_up(span: Span, other: Span) -> bool:
    shifts = (span.left - other.left, span.right - other.right, span.centre[0] - other.centre[0])
    return min(map(abs, shifts)) < span.size / 2


def _is_same_table(rows: list[Row], run: list[int], at: int) -> bool:
    last, row = run[-1], rows[at]
    between, known = rows[last + 1 : at], [span for earlier in run[-8:] for span in rows[earlier]]
    pitches = [_pitch(*pair) for pair in pairwise(rows[last : at + 1])]
    fullest = max((rows[earlier] for earlier in run[-8:]), key=len)
    labels = [other for other in between if overlap(other[0], fullest[0]) > 0 and not other[0].text[0].islower()]
    if len(between) > _TALLEST_CELL or len(labels) > 2:
        return False
    is_airy = not between and len(fullest) > 2 and all(any(_lines_up(span, other) for other in known) for span in row)
    if max(pitches) > (_WIDEST_AIRY_GAP if is_airy else _WIDEST_ROW_GAP):
        return False
    if not all(_fits(other, fullest) and same_size(other[0].size, row[0].size, 0.2) for other in between):
        return False
    usual = median(_pitch(*pair) for pair in pairwise(rows[run[0] : last + 1])) if len(run) > 1 else WIDEST_WRAP
    if max(pitches) < 1.4 * usual:
        return True
    # After extra space comes a new table, if the row is a header or has other columns.
    has_values = [any(is_value(span.text) for span in spans) for spans in (known, row)]
    is_header = has_values == [True, False] and (len(row) > len(fullest) or all(span.bold for span in row))
    in_line = sum(any(_lines_up(span, other) for other in known) for span in row[1:])
    return not is_header and (in_line > (len(row) - 1) / 2 or (len(run) == 1 and _fits(row, fullest)))


def _is_drawn_amid(row: Row, neighbour: Row, cells: Row) -> bool:
    """A line of a tall cell, whose other lines need not be level with the cells around it."""
    is_near = abs(_pitch(neighbour, row)) < WIDEST_WRAP and _fits(row, cells) and row[0].left > cells[0].right
    return is_near and cells[0].order < row[0].order < cells[-1].order


def _is_above_columns(row: Row, below: Row, cells: Row) -> bool:
    """A heading over some of the columns, or the start of a cell that is set at the foot of its row."""
    is_near = _pitch(row, below) < 2 and same_size(row[0].size, below[0].size, 0.15) and not row[0].is_table
    return is_near and row[0].left > max(cells[0].right, cells[1].left - 2 * row[0].size) and len(row[0].text) < 60


def _is_rest_of_cell(row: Row, above: Row, cells: Row) -> bool:
    if _pitch(above, row) > WIDEST_WRAP or not same_size(row[0].size, above[0].size):
        return False
    if not _fits(row, cells):  # which it cannot if the line above was stretched
        return row[0].text[0].islower() and abs(row[0].left - cells[1].left) < 1
    is_label = row[0].left < cells[0].right
    return any(_lines_up(row[0], cell) for cell in cells) and (not is_label or row[0].text[0].islower())
