"""Text with a place on a page.

Coordinates are points, turned and mirrored so that on every page text runs towards higher x and lines follow each other
towards higher y. The layout code then needs no cases for rotated, vertical or right-to-left pages.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import regex

_FIGURE = regex.compile(r"(?:\p{Lu}{2,3} ?)?[^\p{L}\d]*+\d\P{L}*+(?:\p{L}{1,3}\P{L}*+)?|[-–—]")
_PERIOD = regex.compile(r"(FY ?)?(19|20)\d\d([-–/]\d{2,4})?\D{0,2}|FY ?\d\d|\(?[$€£]? ?['’]?000s?\)?")


class Box(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def turned(turn: int, left: float, bottom: float, right: float, top: float) -> Box:
    """A rectangle in the PDF's own coordinates, seen along text that is turned so many quarters anticlockwise."""
    if turn == 0:
        return Box(left, right, -top, -bottom)
    if turn == 1:
        return Box(bottom, top, left, right)
    if turn == 2:
        return Box(-right, -left, bottom, top)
    return Box(-top, -bottom, -right, -left)


class Rule(NamedTuple):
    """A straight line. A level one lies at y = `at` and runs from x = `start` to `end`; an upright one the reverse."""

    at: float
    start: float
    end: float

    def reaches(self, place: float, slack: float = 0.0) -> bool:
        return self.start - slack <= place <= self.end + slack


@dataclass
class Rules:
    """Each list is sorted."""

    level: list[Rule] = field(default_factory=list)
    upright: list[Rule] = field(default_factory=list)

    def mirrored(self) -> "Rules":
        level = sorted(Rule(at, -end, -start) for at, start, end in self.level)
        return Rules(level, sorted(Rule(-at, start, end) for at, start, end in self.upright))


def rules_between(rules: list[Rule], low: float, high: float) -> list[Rule]:
    return rules[bisect_left(rules, (low,)) : bisect_left(rules, (high,))]


@dataclass(slots=True)
class Span:
    """A word, a run of words with no wide gap in it, or a whole line."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int  # its place in the order in which the page is drawn
    bold: bool = False
    is_struck: bool = False
    is_attached: bool = False  # the file has no space between this word and the one drawn before it
    fills_cell: bool = False  # its ends are the walls of its cell
    is_table: bool = False  # a whole table, already written out
    parts: Sequence["Span"] = ()  # what it falls into, if its wider spaces turn out to lie between cells

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.baseline - 0.3 * self.size

    @property
    def box(self) -> Box:
        return Box(self.left, self.right, self.baseline - 0.75 * self.size, self.baseline + 0.2 * self.size)


Row = list[Span]  # spans on one baseline, in reading order


@dataclass
class PageText:
    spans: list[Span]
    top: float
    bottom: float
    turn: int = 0
    is_mirrored: bool = False
    rules: Rules = field(default_factory=Rules)
    sideways: list[list[Span]] = field(default_factory=list)  # text in other directions, such as axis labels
    overlays: list[str] = field(default_factory=list)  # watermarks, stamps and comments, which lie on top of the text
    is_garbled: bool = False  # it has text, in a font that does not say which characters it draws

    def is_near_edge(self, span: Span, share: float) -> bool:
        return min(span.baseline - self.top, self.bottom - span.baseline) < share * (self.bottom - self.top)


def share_baseline(first: Span, second: Span) -> bool:
    """Loose enough for superscripts, and tight enough that a huge glyph does not swallow the lines beside it."""
    reach = min(0.55 * max(first.size, second.size), 0.9 * min(first.size, second.size))
    return abs(first.baseline - second.baseline) < reach


class Extent(Protocol):
    @property
    def left(self) -> float: ...

    @property
    def right(self) -> float: ...


def overlap(first: Extent, second: Extent) -> float:
    """Along x. A gap is negative."""
    return min(first.right, second.right) - max(first.left, second.left)


def collide(first: Box, second: Box) -> bool:
    return overlap(first, second) > 0 and min(first.bottom, second.bottom) > max(first.top, second.top)


def is_figure(text: str) -> bool:
    """A number, a date or an amount, perhaps with a short unit."""
    return _FIGURE.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """A figure, other than a year or a unit as headers have them."""
    return is_figure(text) and not _PERIOD.fullmatch(text)


def same_size(first: float, second: float, tolerance: float = 0.07) -> bool:
    return abs(first - second) <= tolerance * max(first, second)


def with_parts(spans: list[Span]) -> list[Span]:
    return [*spans, *(part for span in spans for part in span.parts)]


def longest(spans: Sequence[Span]) -> Span:
    return max(spans, key=lambda span: len(span.text))


def merged(spans: Sequence[Span], text: str) -> Span:
    main = longest(spans)
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    order = min(span.order for span in spans)
    return Span(text, left, right, main.baseline, main.size, order, all(span.bold for span in spans))


def runs_on_baselines(spans: Iterable[Span]) -> list[Row]:
    """Groups neighbours in the given order that share a baseline."""
    rows: list[Row] = []
    main = None
    for span in spans:
        if main is None or not share_baseline(main, span):
            rows.append([])
            main = span
        elif (span.size, len(span.text)) > (main.size, len(main.text)):
            main = span
        rows[-1].append(span)
    return [sorted(row, key=lambda span: span.left) for row in rows]


def rows_of(spans: Iterable[Span]) -> list[Row]:
    return runs_on_baselines(sorted(spans, key=lambda span: span.baseline))


def usual_size(spans: Iterable[Span]) -> float:
    """The font size in which most of the text is set."""
    characters: dict[float, int] = {}
    for span in spans:
        size = round(span.size, 1)
        characters[size] = characters.get(size, 0) + len(span.text)
    return max(characters, key=characters.__getitem__, default=0.0)
