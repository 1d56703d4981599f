"""Removes what is printed around the text: running headers and footers, page numbers and line numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from longread.sources.pdf.geometry import PageText, Row, Span, longest, overlap, rows_of, usual_size
from longread.sources.typeset import is_unspaced

_MARGIN = 0.2  # of the page's height
_OUTER_MARGIN = 0.11  # further in, a row in the text's own size may well be text
_MOST_ROWS = 3
_LEAST_GAP = 1.6  # in ems, between baselines: what sets a header off from the text
_NEARBY_PAGES = (-2, -1, 1, 2)  # headers often alternate between left and right pages
_FEWEST_LINE_NUMBERS = 15
_FIRST_YEAR = 1000
_MOST_FRONT_PAGES = 30  # by which printed page numbers lag behind the file's

_NUMBER = re.compile(r"\d{1,9}")
_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*((page|p\.|seite|página|pagina) ?)?(\d{1,4}|(?=[ivx])x{0,3}(ix|iv|v?i{0,3}))"
    r"( ?(/|of|von|de|sur) ?\d+)?[-–—\]) ]*",
    re.IGNORECASE,
)

# What a row says when it belongs to its page alone, however much it looks like those on other pages.
_AMOUNT = re.compile(
    r"[$€£¥₹] ?\d|\d ?([$€£¥₹]|(euros?|dollars?|pounds?|eur|usd|gbp|chf)\b)"
    r"|\b((sub)?total|amount|balance|due|sum|summe|betrag|montant|forward)\b.*\d"
    r"|^\d{1,3}([,. ]?\d{3})*[.,]\d\d$",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(
    r"\b(invoice|receipt|ticket|rechnung|facture|factura)(\W{1,3}(no|nr|number))?\W{0,4}[a-z/-]{0,5}\d"
    r"|\b(order|account|ref(erence)?|policy|claim|case|customer|id)( no| number)?\W{0,4}[a-z/-]{0,5}\d(?=\d{3})"
    r"|(#|\b(?!page|seite)[a-z]+: ?)[a-z/-]{0,5}\d",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]( |$)|。")
_PAGE_WORD = re.compile(r"\b(page|pg|p|pp|sheet|slide|seite|s|página|pagina|blatt)\.?:? ?$|[第頁页] ?$", re.IGNORECASE)
_NAMING = re.compile(r"[^\W\d][.:]? $|\w[-/]?$")


@dataclass
class _EdgeRow:
    spans: Row
    text: str
    height: float  # from the top of the page
    ends_margin: bool  # a gap lies between this row and the next one inwards
    is_small: bool
    is_like_text: bool  # in its size and its place


def remove_furniture(pages: list[PageText]) -> None:
    _remove_line_numbers(pages)
    said: set[str] = set()
    body_size = usual_size(span for page in pages for span in page.spans)
    rows = [rows_of(page.spans) for page in pages]
    for direction in (1, -1):
        edges = [list(_edge_rows(page, own[::direction], body_size)) for page, own in zip(pages, rows, strict=True)]
        found = [_margin(edges, index) for index in range(len(pages))]
        heights = Counter(round(row.height) for margin in found for row in margin)
        for page, edge, margin in zip(pages, edges, found, strict=True):
            # Where most pages have a header, a lone row in the same place is one too, whatever it says.
            if not margin and edge and edge[0].ends_margin and heights[round(edge[0].height)] >= max(3, len(pages) / 2):
                margin = [row for row in edge[:1] if not _IDENTIFIER.search(row.text)]
            unwanted = [span for row in margin for span in row.spans]
            # A running header may be the only place that gives an account's number, so that is kept once.
            new = [span for span in unwanted if _IDENTIFIER.search(span.text) and span.text not in said]
            said.update(span.text for span in new)
            _remove(page, [span for span in unwanted if span not in new])


def _remove(page: PageText, spans: list[Span]) -> None:
    unwanted = set(map(id, spans))
    if len(unwanted) < len(page.spans) or all(_PAGE_NUMBER.fullmatch(span.text) for span in spans):
        page.spans = [span for span in page.spans if id(span) not in unwanted]


def _edge_rows(page: PageText, rows: list[Row], body_size: float) -> Iterator[_EdgeRow]:
    """The outermost rows, from the edge inwards, as far as they could be furniture."""
    for index, row in enumerate(rows[:_MOST_ROWS]):
        main = longest(row)
        text = " ".join(span.text for span in row)
        if not page.is_near_edge(main, _MARGIN) or main.size > 1.25 * body_size or _AMOUNT.search(text):
            return
        if index + 1 < len(rows) and _is_in_table(row, rows[index + 1]):
            return
        if index + 1 == len(rows):
            ends_margin = bool(_PAGE_NUMBER.fullmatch(text))
        else:
            ends_margin = _distance(row, rows[index + 1]) > max(_LEAST_GAP * body_size, _text_pitch(rows[index + 1 :]))
        is_like_text = main.size > 0.97 * body_size and not page.is_near_edge(main, _OUTER_MARGIN)
        ends_margin = ends_margin or bool(_PAGE_NUMBER.fullmatch(text))
        yield _EdgeRow(row, text, main.baseline - page.top, ends_margin, main.size < 0.9 * body_size, is_like_text)


def _is_in_table(row: Row, inner: Row) -> bool:
    is_near = _distance(row, inner) < 3 * row[0].size
    return is_near and 2 < len(row) == len(inner) and all(overlap(*pair) > 0 for pair in zip(row, inner, strict=True))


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
        alike = [
            other for step, other in nearby if abs(row.height - other.height) < 3 and _recurs(row, other, step, index)
        ]
        is_doubtful = row.is_like_text and len(alike) < 2 and all(other.text == row.text for other in alike)
        recurs = bool(alike) and not is_doubtful
        if not recurs and not (depth == 1 and _is_page_number(row, index)):
            break
        if row.ends_margin:
            count = depth
    return edges[index][:count]


def _is_page_number(row: _EdgeRow, index: int) -> bool:
    """With no other page to confirm it, a bare number must be plausible: a cover's year is not."""
    return bool(_PAGE_NUMBER.fullmatch(row.text)) and not (row.text.isdecimal() and int(row.text) > index + 1000)


def _recurs(row: _EdgeRow, other: _EdgeRow, step: int, index: int) -> bool:
    """Whether the rows are alike but for a page number, or both have one that stands apart at an end."""
    if _NUMBER.sub("#", row.text) == _NUMBER.sub("#", other.text):
        pairs = zip(_NUMBER.finditer(row.text), _NUMBER.findall(other.text), strict=False)
        changes = [(first, int(second) - int(first[0])) for first, second in pairs]
        return all(not change or (change == step and _counts_pages(row, first, index)) for first, change in changes)
    return any(number + step in _end_numbers(other) for number in _end_numbers(row))


def _counts_pages(row: _EdgeRow, number: re.Match[str], index: int) -> bool:
    """Invoices and exercises also go up by one a page, and their numbers follow their names."""
    before = row.text[: number.start()]
    if _PAGE_WORD.search(before):
        return True
    if any(match.end() == number.start() + 1 for match in _IDENTIFIER.finditer(row.text)):
        return False
    if not _NAMING.search(before) or any(span.text == number[0] for span in row.spans):
        return True
    if row.is_small and before.endswith(" ") and int(number[0]) < _FIRST_YEAR:
        return True
    return len(before.split()) > 1 and abs(int(number[0]) - index - 1) <= _MOST_FRONT_PAGES


def _end_numbers(row: _EdgeRow) -> list[int]:
    first, last = row.spans[0], row.spans[-1]
    # Footnotes are numbered in sequence too, but sit close to their numbers.
    if len(row.spans) > 1 and row.spans[1].left - first.right < 1.5 * first.size:
        first = last
    return [int(span.text) for span in (first, last) if _NUMBER.fullmatch(span.text)]


def _remove_line_numbers(pages: list[PageText]) -> None:
    """Ranks and years are consecutive too. Only a transcript or a manuscript has sentences running past them."""
    columns = list(map(_consecutive_numbers, pages))
    certain = [numbers for page, numbers in zip(pages, columns, strict=True) if _are_beside_prose(numbers, page)]
    if all(int(numbers[0].text) >= _FIRST_YEAR for numbers in certain):
        return
    # A title page or a list of short answers is numbered like the pages around it.
    places = {(round(numbers[-1].right), round(numbers[-1].baseline)) for numbers in certain}
    for page, numbers in zip(pages, columns, strict=True):
        if numbers and (round(numbers[-1].right), round(numbers[-1].baseline)) in places:
            _remove(page, numbers)


def _are_beside_prose(numbers: list[Span], page: PageText) -> bool:
    rows = [row for row in rows_of(page.spans) if any(span is row[0] for span in numbers)] if numbers else []
    lines = [" ".join(span.text for span in row[1:]) for row in rows if len(row) > 1]
    long = [line for line in lines if len(line.split()) >= 4 or (len(line) > 15 and is_unspaced(line[0]))]
    running_on = sum(
        above in long and above[-1] not in ".!?" and line[0].isalpha() and not line[0].isupper()
        for above, line in pairwise(lines)
    )
    has_sentences = any(_SENTENCE_END.search(line) for line in lines)
    return has_sentences and running_on >= max(2, len(lines) / 10)


def _consecutive_numbers(page: PageText) -> list[Span]:
    """Those down the left of a page."""
    words_start = min((span.left for span in page.spans if not _NUMBER.fullmatch(span.text)), default=0.0)
    numbers = [span for span in page.spans if span.right <= words_start and _NUMBER.fullmatch(span.text)]
    numbers.sort(key=lambda span: span.baseline)
    if len(numbers) < _FEWEST_LINE_NUMBERS or numbers[-1].baseline - numbers[0].baseline < (page.bottom - page.top) / 2:
        return []
    is_table = len(page.spans) >= 2.9 * len(numbers)
    consecutive = all(int(second.text) == int(first.text) + 1 for first, second in pairwise(numbers))
    return numbers if consecutive and not is_table else []
