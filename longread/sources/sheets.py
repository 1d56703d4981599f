"""A spreadsheet's rows as titles and tables, whichever format held them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from longread.sources.tables import Row, write_table
from longread.sources.typeset import Heading, TextBuilder

_FIGURE = re.compile(r"(?!(19|20)\d\d$)\W{0,3}\d[\d.,\s]*+\W{0,3}")  # a year is more often a heading


def write_sheet(builder: TextBuilder, name: str, hidden: bool, rows: dict[int, Row], boxes: str) -> None:
    """`rows` holds those with text, by their number on the sheet. `boxes` is the text that floats over them."""
    if not rows and not boxes:
        return
    builder.mark(Heading(f"sheet {name}{' (hidden)' * hidden}"))
    builder.paragraph(name)
    for numbers in _tables(rows):
        for number in numbers:
            rows[number].place = f"row {number}"
        header = _header_position([rows[number] for number in numbers])
        for number in numbers[:header]:
            write_table(builder, [rows[number]])
        write_table(builder, [_without_gaps(rows, numbers, at) for at in range(header, len(numbers))])
    builder.paragraph(boxes)


def _tables(rows: dict[int, Row]) -> Iterator[list[int]]:
    """An empty row may end a table or only give it air. It ends it if a new header follows."""
    table: list[int] = []
    width, has_figures = 0, False
    for block in _blocks(sorted(rows)):
        wide = [rows[number] for number in block if len(rows[number].cells) > 1]
        opens_with_words = len(wide) > 1 and not _has_figures(wide[0])
        if opens_with_words and (len(wide[0].cells) > width > 1 or (has_figures and _has_figures(wide[1]))):
            yield table
            table, width, has_figures = [], 0, False
        table += block
        width = max([width, *(len(row.cells) for row in wide)])
        has_figures = has_figures or any(map(_has_figures, wide))
    if table:
        yield table


def _blocks(numbers: list[int]) -> Iterator[list[int]]:
    for _, block in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        yield [number for _, number in block]


def _has_figures(row: Row) -> bool:
    return any(_FIGURE.fullmatch(cell.text) for cell in row.cells)


def _header_position(rows: Sequence[Row]) -> int:
    """Rows of one cell above the first wider row are titles, unless the last is a header with an empty corner."""
    first = next((position for position, row in enumerate(rows) if len(row.cells) > 1), 0)
    if first and _has_figures(rows[first]):
        above = rows[first - 1].cells[0]
        return first - (above.column > rows[first].cells[0].column)
    return first


def _without_gaps(rows: dict[int, Row], numbers: list[int], position: int) -> Row:
    """The row with each merged cell's height counted in the rows that are kept."""
    row = rows[numbers[position]]
    row.cells = [
        cell._replace(height=bisect_left(numbers, numbers[position] + cell.height) - position)
        if cell.height > 1
        else cell
        for cell in row.cells
    ]
    return row
