"""Excel workbooks: a section for each sheet, with the values as its cells show them."""

import re
from bisect import bisect_left
from functools import lru_cache

from longread.sources.archive import Archive
from longread.sources.markup import Element, attribute, child, children, integer, name_of, nearest, setting, stream_xml
from longread.sources.notation import PLAIN, Look, spelled_out
from longread.sources.office.drawings import write_body
from longread.sources.office.number_formats import BUILT_IN, shown
from longread.sources.office.package import Part, main_part
from longread.sources.office.word_styles import SCRIPTS, is_on
from longread.sources.sheets import write_sheet
from longread.sources.symbols import as_drawn
from longread.sources.tables import Cell, Row
from longread.sources.typeset import TextBuilder, one_line
from longread.text.document import Document

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_RANGE = re.compile(r"([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)")


def read(data: bytes, outer: Archive | None = None) -> Document:
    book = main_part(Archive(data, outer))
    root = book.root()
    values = _Values(book, date1904=attribute(child(root, "workbookPr"), "date1904") in ("1", "true"))
    builder = TextBuilder()
    missing = []
    for entry in children(root, "sheets/sheet"):
        name, sheet = one_line(_unescaped(entry.get("name", ""))), book.linked(entry)
        if sheet is None:
            missing.append(f"sheet {name}")
            continue
        boxes = TextBuilder()
        for drawing in sheet.related("drawing"):
            for body in nearest(drawing.root(), ("txBody",), ("Fallback",)):
                write_body(boxes, body)
        write_sheet(builder, name, entry.get("state", "visible") != "visible", _rows(sheet, values), boxes.text())
    return builder.document(missing_parts=missing)


def _rows(sheet: Part, values: "_Values") -> dict[int, Row]:
    rows: dict[int, Row] = {}
    number = 0
    for element in stream_xml(sheet.read(), "row", "mergeCell"):
        if name_of(element) == "mergeCell":
            _merge(rows, element.get("ref", ""))
            continue
        number, column, cells = integer(element.get("r"), number + 1), 0, []
        for cell in element.iterchildren("{*}c"):
            column = _column(cell.get("r", "").rstrip("0123456789")) or column + 1
            if len(cell) and (text := values.text(cell)):
                cells.append(Cell(text, column))
        if cells:
            rows[number] = Row(cells)
    return rows


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:3].upper())))


def _merge(rows: dict[int, Row], reference: str) -> None:
    corners = _RANGE.fullmatch(reference)
    if corners and int(corners[2]) in rows:
        cells, left = rows[int(corners[2])].cells, _column(corners[1])
        at = bisect_left(cells, left, key=lambda cell: cell.column)
        if at < len(cells) and cells[at].column == left:
            width, height = _column(corners[3]) - left + 1, int(corners[4]) - int(corners[2]) + 1
            cells[at] = Cell(cells[at].text, left, width, height)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def _look(font: Element | None) -> Look:
    return Look(SCRIPTS.get(setting(font, "vertAlign") or "", ""), is_on(setting(font, "strike")))


def _string(item: Element) -> str:
    """A shared or inline string, without its phonetic guide."""
    if len(item) == 1 and name_of(item[0]) == "t":
        return one_line(_unescaped(item[0].text or ""))
    builder = TextBuilder()
    for run in (item, *children(item, "r")):
        font = child(run, "rPr")
        builder.flow(as_drawn(_unescaped(run.findtext("{*}t") or ""), setting(font, "rFont") or ""), _look(font))
    return builder.text()


class _Values:
    def __init__(self, book: Part, date1904: bool) -> None:
        self._date1904 = date1904
        self._strings = [
            _string(item) for part in book.related("sharedStrings") for item in stream_xml(part.read(), "si")
        ]
        styles = book.related_root("styles")
        codes = {str(number): code for number, code in BUILT_IN.items()}
        codes |= {entry.get("numFmtId"): entry.get("formatCode", "") for entry in children(styles, "numFmts/numFmt")}
        fonts = {str(number): font for number, font in enumerate(children(styles, "fonts/font"))}
        self._styles = {}
        for number, style in enumerate(children(styles, "cellXfs/xf")):
            font = fonts.get(style.get("fontId"))
            self._styles[str(number)] = codes.get(style.get("numFmtId"), ""), _look(font), setting(font, "name") or ""

    def text(self, cell: Element) -> str:
        code, look, font = self._styles.get(cell.get("s", "0"), ("", PLAIN, ""))
        text = as_drawn(self._value(cell, code), font)
        return spelled_out(text, Look(struck=True)) if look.struck else text

    def _value(self, cell: Element, code: str) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == "inlineStr":
            return "".join(map(_string, children(cell, "is")))
        if not value:
            # Programs other than spreadsheets write a formula and leave its result to be worked out.
            formula = None if kind == "str" and value is not None else cell.findtext("{*}f")
            return "" if formula is None else one_line(f"={formula}")
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if is_on(value) else "FALSE"
        return shown(value, code, self._date1904) if kind == "n" else one_line(_unescaped(value))
