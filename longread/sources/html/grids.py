"""An HTML table's cells, placed in their columns."""

import math
from collections.abc import Iterator
from itertools import groupby

from longread.sources import limits
from longread.sources.html.roles import BLOCKS, HEADINGS
from longread.sources.markup import Element, integer, name_of
from longread.sources.tables import Row, write_table
from longread.sources.typeset import TextBuilder

_PARTS_BY_ROLE = {"table": "table", "grid": "table", "row": "tr", "cell": "td", "gridcell": "td"}
_PARTS_BY_ROLE |= {"columnheader": "th", "rowheader": "th"}
_GROUP_ORDER = {"thead": 0, "tfoot": 2}
_MOST_BLOCKS_IN_A_VALUE = 4
_WIDEST_CELL = 1000  # as in browsers


def part_of(element: Element) -> str:
    """Its name, or that of the table part which its role makes it."""
    return _PARTS_BY_ROLE.get(element.get("role", ""), name_of(element))


def _own(element: Element, parts: tuple[str, ...]) -> list[Element]:
    """The table parts in an element, without those of the tables nested in it, from last to first."""
    found, pending = [], list(element)
    while pending:
        inner = pending.pop()
        if part_of(inner) in parts:
            found.append(inner)
        elif part_of(inner) != "table":
            pending += inner
    return found


def _holds_prose(cell: Element, most_blocks: float) -> bool:
    blocks = 0
    for inner in cell.iterdescendants():
        blocks += name_of(inner) in BLOCKS or name_of(inner) == "br"
        if blocks > most_blocks or part_of(inner) in ("table", "pre", *HEADINGS):
            return True
    return False


class Grid:
    """Gathers rows until the table ends. Old pages and e-mails lay articles out in tables, and those stay prose."""

    def __init__(self, table: Element, builder: TextBuilder) -> None:
        self._builder = builder
        rows = [_own(row, ("td", "th")) for row in _own(table, ("tr",))]
        wide = [cells for cells in rows if len(cells) > 1]
        self._is_box = bool(rows) and not wide
        self._has_header = any(part_of(cell) == "th" for cells in wide for cell in cells)
        self._most_blocks = math.inf if len(wide) > 2 else _MOST_BLOCKS_IN_A_VALUE
        self._rows: list[tuple[int, Row]] = []
        self._covered_until: dict[int, int] = {}  # for a column, the number of the first row in which it is free
        self._column = 0
        self._rows_left = {row: left for left, row in self._counted_from_the_end(table)}
        self._tallest = 1
        self.in_layout_row = False

    @staticmethod
    def _counted_from_the_end(table: Element) -> Iterator[tuple[int, Element]]:
        for _, rows in groupby(_own(table, ("tr",)), key=lambda row: row.getparent()):
            yield from enumerate(rows, start=1)

    def start_row(self, row: Element) -> None:
        self.in_layout_row = self._is_box or (
            not self._has_header and any(_holds_prose(cell, self._most_blocks) for cell in _own(row, ("td", "th")))
        )
        if self.in_layout_row:
            self.write()
            return
        self._rows.append((_GROUP_ORDER.get(name_of(row.getparent()), 1), Row()))
        self._column = 0
        self._tallest = self._rows_left.get(row, 1)  # a cell ends with its group of rows

    def add(self, cell: Element, content: TextBuilder) -> None:
        if not self._rows:
            self._rows.append((1, Row()))
        number = len(self._rows)
        while self._covered_until.get(self._column, 0) > number:
            self._column += 1
        width = min(max(integer(cell.get("colspan"), 1), 1), _WIDEST_CELL)
        height = min(integer(cell.get("rowspan"), 1) or self._tallest, self._tallest)
        self._rows[-1][1].add(content, self._column, width, height)
        if height > 1:
            self._covered_until |= dict.fromkeys(range(self._column, self._column + width), number + height)
        self._column += width
        limits.check_text(self._column * number)

    def write(self) -> None:
        write_table(self._builder, [row for _, row in sorted(self._rows, key=lambda ordered: ordered[0])])
        self._rows, self._covered_until = [], {}
