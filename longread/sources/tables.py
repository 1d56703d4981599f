"""Tables as lines of tab-separated cells. Every row has the same number, so a figure stays under its heading."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longread.sources import limits
from longread.sources.typeset import CELL, LINE, PARAGRAPH, TextBuilder


class Cell(NamedTuple):
    text: str  # on one line
    column: int
    width: int = 1
    height: int = 1


@dataclass
class Row:
    cells: list[Cell] = field(default_factory=list)  # from left to right, without those that a merged cell covers
    marks: list[object] = field(default_factory=list)
    place: str = ""

    def add(self, content: TextBuilder, column: int, width: int = 1, height: int = 1) -> None:
        self.cells.append(Cell(" ".join(content.text().split()), column, max(width, 1), max(height, 1)))
        self.marks += content.marks()

    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.text]


class MergingGrid:
    """For formats that write a merged cell as a first cell and its continuations."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._above: dict[int, tuple[Row, int]] = {}  # for each column, the last cell that started in it

    def start_row(self) -> None:
        self.rows.append(Row())

    def add(self, content: TextBuilder, column: int, width: int, continues_above: bool, continues_left: bool) -> None:
        row = self.rows[-1]
        if continues_above and column in self._above:
            first, at = self._above[column]
            first.cells[at] = first.cells[at]._replace(height=first.cells[at].height + 1)
        elif continues_left and row.cells:
            row.cells[-1] = row.cells[-1]._replace(width=row.cells[-1].width + width)
        else:
            self._above[column] = row, len(row.cells)
            row.add(content, column, width)


def write_table(builder: TextBuilder, rows: Sequence[Row]) -> None:
    """A merged cell is repeated in each row that it spans and, in the header, over each column."""
    # Word processors lay cells on a finer grid than anyone sees, so only a column in which a cell starts counts.
    columns = sorted({cell.column for row in rows for cell in row.cells})
    limits.check_text(len(rows) * len(columns))
    positions = {column: position for position, column in enumerate(columns)}
    hanging: list[tuple[int, Cell]] = []  # cells from the rows above, each with the number of the row that ends it
    header_is_next = True
    builder.separate(PARAGRAPH)
    for number, row in enumerate(rows):
        for key in row.marks:
            builder.mark(key)
        filled = row.filled()
        hanging = [(end, cell) for end, cell in hanging if end > number]
        cells = [*(cell for _, cell in hanging), *filled]
        hanging += [(number + cell.height, cell) for cell in filled if cell.height > 1]
        if not filled:
            continue
        builder.place(row.place)
        if header_is_next and len(cells) == 1 and _spans_all(cells[0], columns):
            builder.paragraph(cells[0].text)  # a title above the header
            continue
        texts = [""] * len(columns)
        for cell in cells:
            end = bisect_left(columns, cell.column + cell.width) if header_is_next else positions[cell.column] + 1
            for position in range(positions[cell.column], end):
                texts[position] = cell.text
        limits.check_text(sum(map(len, texts)))
        builder.separate(LINE)
        builder.write(CELL.join(texts))
        header_is_next = False
    builder.separate(PARAGRAPH)
    builder.place("")


def _spans_all(cell: Cell, columns: list[int]) -> bool:
    return len(columns) > 1 and cell.column == columns[0] and cell.column + cell.width > columns[-1]
