"""Turns a region's rows into lines of text, and tells table rows from prose."""

from dataclasses import dataclass
from itertools import pairwise

import regex

from longread.sources.pdf.geometry import Row, Span, merged, rows_of, same_size, share_baseline
from longread.sources.typeset import CELL

BULLET = r"[•◦▪▫■□●○‣⁃∙·➢➤►▶✓✔]"
ITEM_NUMBER = r"(?:[(\[§]?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})[.)\]]|\d{1,2}(?:\.\d{1,2})+\.?)"
_ITEM_MARKER = regex.compile(rf"{BULLET}|{ITEM_NUMBER}|[-–*o]")
_DOT_LEADER = regex.compile(r"\s?(?:[.·]\s?){5,}+(?=\s*\w{1,6}$)\s*")

# A line break within a cell. It becomes a space, or nothing, once the whole document can judge hyphens.
CELL_WRAP = "\n"
_TALLEST_CELL = 12


@dataclass(slots=True)
class Line:
    span: Span
    page: int
    is_row: bool = False

    @property
    def text(self) -> str:
        return self.span.text


def lines_of(rows: list[Row], page: int) -> list[Line]:
    rows = [_with_marker_attached(row) for row in rows]
    if any(len(row) > 1 for row in rows):
        rows = _with_wrapped_cells_joined(rows)
    lines = []
    for index, row in enumerate(rows):
        is_row = _is_table_row(row, rows[max(index - 1, 0) : index] + rows[index + 1 : index + 2])
        text = (CELL if is_row else " ").join(span.text for span in row)
        text, leaders = _DOT_LEADER.subn(CELL, text) if text.count(".") > 4 else (text, 0)
        lines.append(Line(merged(row, text), page, is_row or leaders > 0))
    return lines


def _with_marker_attached(row: Row) -> Row:
    if len(row) == 2 and _ITEM_MARKER.fullmatch(row[0].text) and row[1].left - row[0].right < 4 * row[1].size:
        return [merged(row, f"{row[0].text} {row[1].text}")]
    return row


def _gaps(row: Row) -> list[tuple[float, float]]:
    return [(before.right, after.left) for before, after in pairwise(row) if after.left > before.right]


def _is_table_row(row: Row, neighbours: list[Row]) -> bool:
    """Justified prose has wide gaps as well, but they are narrower and do not line up from row to row."""
    if len(row) == 1:
        return False
    size, gaps = row[0].size, _gaps(row)
    widths = [end - start for start, end in gaps]
    is_evenly_stretched = len(widths) > 1 and max(widths) - min(widths) < 0.1 * size
    if is_evenly_stretched and all(" " not in span.text for span in row) and any(span.text.islower() for span in row):
        return False
    others = [gap for neighbour in neighbours for gap in _gaps(neighbour)]
    aligned = [end - start for start, end in gaps if any(min(end, b) - max(start, a) > size / 2 for a, b in others)]
    if any(CELL_WRAP in span.text for span in row) or any(width > 3 * size for width in widths):
        return True
    return any(width > 1.5 * size for width in aligned) or 0 < len(aligned) == len(gaps) > 1


def _with_wrapped_cells_joined(rows: list[Row]) -> list[Row]:
    """Read across, the lines of tall cells would interleave. A table is drawn cell by cell, which shows the cells."""
    cells: list[list[Span]] = []
    for span in sorted((span for row in rows for span in row), key=lambda span: span.order):
        if cells and _is_next_in_cell(cells[-1][-1], span):
            cells[-1].append(span)
        else:
            cells.append([span])
    table_rows = [cells[:1]]
    for before, cell in pairwise(cells):
        if _is_beside(before, cell, table_rows[-1]):
            table_rows[-1].append(cell)
        else:
            table_rows.append([cell])
    return rows_of(span for table_row in table_rows for span in _cell_spans(table_row))


def _is_next_in_cell(above: Span, span: Span) -> bool:
    shifts = (span.left - above.left, span.right - above.right, span.left + span.right - above.left - above.right)
    is_close = 0.8 * span.size < span.baseline - above.baseline < 1.55 * span.size
    return is_close and same_size(above.size, span.size) and min(map(abs, shifts)) < span.size / 2


def _is_beside(before: list[Span], cell: list[Span], table_row: list[list[Span]]) -> bool:
    if min(span.left for span in cell) < max(span.right for span in before):
        return False
    top, bottom = min(other[0].baseline for other in table_row), max(other[-1].baseline for other in table_row)
    return cell[0].baseline < bottom + cell[0].size / 2 and cell[-1].baseline > top - cell[0].size / 2


def _cell_spans(table_row: list[list[Span]]) -> list[Span]:
    heights = {len(cell) for cell in table_row}
    # A table drawn column by column looks like one row of equally tall cells.
    is_grid = len(heights) == 1 and all(share_baseline(cell[-1], table_row[0][-1]) for cell in table_row)
    runs_on = any(span.text[0].islower() for cell in table_row for span in cell[1:])
    if len(table_row) == 1 or max(heights) > _TALLEST_CELL or (is_grid and (max(heights) > 3 or not runs_on)):
        return [span for cell in table_row for span in cell]
    spans = [merged(cell, CELL_WRAP.join(span.text for span in cell)) for cell in table_row]
    for span in spans:
        span.baseline = min(cell[0].baseline for cell in table_row)
    return spans
