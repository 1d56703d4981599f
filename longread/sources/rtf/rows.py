"""RTF has no tables, only rows that give the right edge of each cell."""

from typing import NamedTuple

from longread.sources.rtf.groups import Word
from longread.sources.tables import MergingGrid, Row, write_table
from longread.sources.typeset import TextBuilder

_TOLERANCE = 30  # in twips: rows whose edges differ by less share a column


class _Slot(NamedTuple):
    right: int
    merge: str  # the control word by which it continues the cell above or to its left, if any


class Rows:
    """Gathers rows until a paragraph outside the table follows."""

    def __init__(self) -> None:
        self.cell = TextBuilder()
        self._cells: list[TextBuilder] = []
        self._slots: list[_Slot] = []
        self._merge = ""
        self._left = 0
        self._rows: list[tuple[list[TextBuilder], list[int], list[str]]] = []

    def follow(self, word: Word) -> None:
        match word.name:
            case "trowd":
                self._slots, self._left = [], 0
            case "trleft":
                self._left = word.number or 0
            case "clmrg" | "clvmrg":
                self._merge = word.name
            case "cellx":
                self._slots.append(_Slot(word.number or 0, self._merge))
                self._merge = ""
            case "cell":
                self._cells.append(self.cell)
                self.cell = TextBuilder()
            case "row":
                self._end_row()

    def _end_row(self) -> None:
        edges, merges = [self._left], []
        for position in range(len(self._cells)):
            right, merge = self._slots[position] if position < len(self._slots) else _Slot(0, "")
            edges.append(max(right, edges[-1] + 2 * _TOLERANCE))
            merges.append(merge)
        self._rows.append((self._cells, edges, merges))
        self._cells = []

    def write(self, builder: TextBuilder) -> None:
        """Ends the table, if one is open."""
        if self.cell.text():
            self.follow(Word("cell"))
        if self._cells:
            self._end_row()
        if any(len(cells) > 1 for cells, _, _ in self._rows):
            write_table(builder, self._placed())
        else:  # boxes around prose
            for cell in (cell for cells, _, _ in self._rows for cell in cells):
                builder.append(cell.document())
        self._rows = []

    def _placed(self) -> list[Row]:
        columns: dict[int, int] = {}
        last, column = None, -1
        for edge in sorted({edge for _, edges, _ in self._rows for edge in edges}):
            column += last is None or edge - last > _TOLERANCE
            columns[edge], last = column, edge
        # Rows with as many cells each are read as lining up, whatever their widths.
        is_regular = len({len(cells) for cells, _, _ in self._rows}) == 1
        grid = MergingGrid()
        for cells, edges, merges in self._rows:
            starts = range(len(edges)) if is_regular else [columns[edge] for edge in edges]
            grid.start_row()
            for position, (content, merge) in enumerate(zip(cells, merges, strict=True)):
                start, width = starts[position], starts[position + 1] - starts[position]
                grid.add(content, start, width, continues_above=merge == "clvmrg", continues_left=merge == "clmrg")
        return grid.rows
