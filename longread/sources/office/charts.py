"""A chart as a table, from the copy of its figures that the file keeps with it."""

from longread.sources.markup import Element, children, integer
from longread.sources.office.number_formats import shown
from longread.sources.tables import Cell, Row, write_table
from longread.sources.typeset import TextBuilder, one_line


def write_chart(builder: TextBuilder, chart: Element) -> None:
    for title in chart.iter("{*}title"):
        builder.paragraph(" ".join(filter(None, map(_text, title.iter("{*}p", "{*}v")))))
    # Series share a table only if they share their categories, which those of a scatter chart may not.
    tables: dict[tuple[tuple[int, str], ...], list[Element]] = {}
    for series in chart.iter("{*}ser"):
        tables.setdefault(tuple(_points(series, "cat", "xVal").items()), []).append(series)
    for categories, all_series in tables.items():
        header = Row([Cell("", 0)])
        rows = {index: Row([Cell(category, 0)]) for index, category in categories}
        for column, series in enumerate(all_series, start=1):
            name = " ".join(map(_text, series.iterfind("{*}tx//{*}v")))
            header.cells.append(Cell(name or f"Series {column}", column))
            for index, value in _points(series, "val", "yVal").items():
                rows.setdefault(index, Row()).cells.append(Cell(value, column))
        write_table(builder, [header, *(rows[index] for index in sorted(rows))])


def _text(element: Element) -> str:
    return one_line("".join(element.itertext("{*}t", "{*}v", with_tail=False)))


def _points(series: Element, *names: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for source in (found for name in names for found in children(series, name)):
        code = source.findtext(".//{*}formatCode")
        for point in source.iter("{*}pt"):
            index, value = integer(point.get("idx"), 0), _text(point)
            value = value if code is None else shown(value, point.get("formatCode", code))
            points[index] = f"{points.get(index, '')} {value}".strip()  # categories may have several levels
    return points
