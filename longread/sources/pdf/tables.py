"""Writes a table out: a line for each row, a tab between cells, and the same number of cells in every line."""

import re
from dataclasses import replace

from longread.sources.pdf.geometry import Row, Rules, Span, merged
from longread.sources.pdf.grid import grid_of
from longread.sources.pdf.headers import folded, header_height
from longread.sources.pdf.records import records_of
from longread.sources.typeset import CELL, LINE

_LEADER = re.compile(r"(?<=[^.\s]) ?\.{5,}$")
_TYPED_RULE = re.compile(r"[-=─ ]{4,}")


def table_of(rows: list[Row], rules: Rules) -> Span:
    """Its baseline is that of its first row, and it is bold if that row is."""
    rows = [row for row in rows if not all(_TYPED_RULE.fullmatch(span.text) for span in row)] or rows
    whole = merged([span for row in rows for span in row], "")
    level = [rule for rule in rules.level if rule.start < whole.right and rule.end > whole.left]
    columns, lines = grid_of(rows, rules.upright)
    height = header_height(lines, columns, level)
    cells = [folded(lines[:height], columns, level)] if height else []
    cells += records_of(lines[height:], columns, level) if lines[height:] else []
    text = LINE.join(CELL.join(_LEADER.sub("", cell) for cell in row) for row in cells)
    is_bold = all(span.bold for span in rows[0])
    return replace(whole, text=text, baseline=rows[0][0].baseline, bold=is_bold, is_table=True)
