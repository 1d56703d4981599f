"""Removes what is printed around the text: running headers and footers, page numbers and line numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from longread.sources.pdf.geometry import PageText, Row, Span, longest, rows_of, usual_size

_MARGIN = 0.2  # of the page's height
_MOST_ROWS = 3
_LEAST_GAP = 1.6  # in ems, between baselines: what sets a header off from the text
_NEARBY_PAGES = (-2, -1, 1, 2)  # headers often alternate between left and right pages
_FEWEST_LINE_NUMBERS = 15

_NUMBER = re.compile(r"\d{1,9}")
_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*((page|p\.|seite|página|pagina) ?)?(\d{1,4}|(?=[ivx])x{0,3}(ix|iv|v?i{0,3}))"
    r"( ?(/|of|von|de|sur) ?\d+)?[-–—\]) ]*",
    re.IGNORECASE,
)


@dataclass
class _EdgeRow:
    spans: Row
    text: str
    height: float  # from the top of the page
    ends_margin: bool  # a gap lies between this row and the next one inwards


def remove_furniture(pages: list[PageText]) -> None:
    for page in pages:
        _remove(page, _line_numbers(page))
    body_size = usual_size(span for page in pages for span in page.spans)
    rows = [rows_of(page.spans) for page in pages]
    for direction in (1, -1):
        edges = [list(_edge_rows(page, own[::direction], body_size)) for page, own in zip(pages, rows, strict=True)]
        found = [_margin(edges, index) for index in range(len(pages))]
        heights = Counter(round(row.height) for margin in found for row in margin)
        for page, edge, margin in zip(pages, edges, found, strict=True):
            # Where most pages have a header, a lone row in the same place is one too, whatever it says.
            if not margin and edge and edge[0].ends_margin and heights[round(edge[0].height)] >= max(3, len(pages) / 2):
                margin = edge[:1]
            _remove(page, [span for row in margin for span in row.spans])


def _remove(page: PageText, spans: list[Span]) -> None:
    unwanted = set(map(id, spans))
    if len(unwanted) < len(page.spans) or all(_PAGE_NUMBER.fullmatch(span.text) for span in spans):
        page.spans = [span for span in page.spans if id(span) not in unwanted]


def _edge_rows(page: PageText, rows: list[Row], body_size: float) -> Iterator[_EdgeRow]:
    """The outermost rows, from the edge inwards, as far as they could be furniture."""
    for index, row in enumerate(rows[:_MOST_ROWS]):
        main = longest(row)
        text = " ".join(span.text for span in row)
        if not page.is_near_edge(main, _MARGIN) or main.size > 1.25 * body_size:
            return
        if index + 1 == len(rows):
            ends_margin = bool(_PAGE_NUMBER.fullmatch(text))
        else:
            ends_margin = _distance(row, rows[index + 1]) > max(_LEAST_GAP * body_size, _text_pitch(rows[index + 1 :]))
        yield _EdgeRow(row, text, main.baseline - page.top, ends_margin or bool(_PAGE_NUMBER.fullmatch(text)))


def _distance(row: Row, other: Row) -> float:
    return abs(longest(row).baseline - longest(other).baseline)


def _text_pitch(rows: list[Row]) -> float:
    """A little over the spacing of the next rows, so that the lines of a double-spaced page or a table stay text."""
    return 1.1 * min((_distance(*pair) for pair in pairwise(rows[:6])), default=0.0)


def _margin(edges: list[list[_EdgeRow]], index: int) -> list[_EdgeRow]:
    """The rows at one edge of a page that recur on the pages around it, or number it."""
    nearby = [(step, row) for step in _NEARBY_PAGES if 0 <= index + step < len(edges) for row in edges[index + step]]
    count = 0
    for depth, row in enumerate(edges[index], start=1):
        recurs = any(abs(row.height - other.height) < 3 and _recurs(row, other, step) for step, other in nearby)
        if not recurs and not (depth == 1 and _is_page_number(row, index)):
            break
        if row.ends_margin:
            count = depth
    return edges[index][:count]


def _is_page_number(row: _EdgeRow, index: int) -> bool:
    """With no other page to confirm it, a bare number must be plausible: a cover's year is not."""
    return bool(_PAGE_NUMBER.fullmatch(row.text)) and not (row.text.isdecimal() and int(row.text) > index + 1000)


def _recurs(row: _EdgeRow, other: _EdgeRow, step: int) -> bool:
    """Whether the rows are alike but for a page number, or both have one that stands apart at an end."""
    if _NUMBER.sub("#", row.text) == _NUMBER.sub("#", other.text):
        pairs = zip(_NUMBER.findall(row.text), _NUMBER.findall(other.text), strict=False)
        return all(int(second) - int(first) in (0, step) for first, second in pairs)
    return any(number + step in _end_numbers(other) for number in _end_numbers(row))


def _end_numbers(row: _EdgeRow) -> list[int]:
    first, last = row.spans[0], row.spans[-1]
    # Footnotes are numbered in sequence too, but sit close to their numbers.
    if len(row.spans) > 1 and row.spans[1].left - first.right < 1.5 * first.size:
        first = last
    return [int(span.text) for span in (first, last) if _NUMBER.fullmatch(span.text)]


def _line_numbers(page: PageText) -> list[Span]:
    """Consecutive numbers down the margin of a transcript or a manuscript."""
    words_start = min((span.left for span in page.spans if not _NUMBER.fullmatch(span.text)), default=0.0)
    numbers = [span for span in page.spans if span.right <= words_start and _NUMBER.fullmatch(span.text)]
    numbers.sort(key=lambda span: span.baseline)
    if len(numbers) < _FEWEST_LINE_NUMBERS or numbers[-1].baseline - numbers[0].baseline < (page.bottom - page.top) / 2:
        return []
    is_table = len(page.spans) >= 2.9 * len(numbers)
    consecutive = all(int(second.text) == int(first.text) + 1 for first, second in pairwise(numbers))
    return numbers if consecutive and not is_table else []
