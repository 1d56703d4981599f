"""Rows of tables, and the headers that name their cells."""

import csv
from typing import NamedTuple

from longread.corpus.passages import Passage

_LINES_ABOVE_A_HEADER = 8  # a title, or a tier of wider headings
_LONGEST_ROW = 20_000  # characters


class Row(NamedTuple):
    cells: list[str]
    header: Passage
    headings: list[str]


def line_of(passage: Passage) -> Passage:
    """The whole line on which the passage starts, if it is no longer than a row can be."""
    text, (first, last) = passage.file.document.text, passage.file.span
    earliest, latest = max(first, passage.start - _LONGEST_ROW), min(last, passage.start + _LONGEST_ROW)
    end = text.find("\n", passage.start, latest)
    return passage.part(max(earliest, text.rfind("\n", earliest, passage.start) + 1), latest if end < 0 else end)


def row_at(passage: Passage) -> Row | None:
    """The row in which the passage starts. A table's header is its own first row."""
    line, text, (top, _) = line_of(passage), passage.file.document.text, passage.file.span
    is_csv = passage.file.name.lower().endswith((".csv", ".tsv"))
    if is_csv:
        separator = max(",;\t", key=text[top : top + _LONGEST_ROW].count)
    elif line.text.startswith("|") and not line.is_code:
        separator = "|"
    elif "\t" in (line.text if line.file.document.kind == "typeset" else line.text.strip()) and not line.is_code:
        separator = "\t"
    else:
        return None
    if not is_csv and (gap := text.rfind("\n\n", top, line.start)) >= 0:
        top = gap + 2
    cells = _cells(line.text, separator)
    for _ in range(_LINES_ABOVE_A_HEADER if len(cells) > 1 else 0):
        header = line_of(line.part(top, top))
        headings = _cells(header.text, separator)
        if top >= line.start or (len(headings) == len(cells) and 2 * sum(map(bool, headings)) > len(cells)):
            return Row(cells, header, headings)
        top = header.end + 1
    return None


def _cells(line: str, separator: str) -> list[str]:
    if separator in ",;":
        return [cell.strip() for cell in next(csv.reader([line.replace("\r", " ")], delimiter=separator), [])]
    return [cell.strip() for cell in (line.strip("| ") if separator == "|" else line).split(separator)]
