"""Text with a place on a page.

Coordinates are points, turned and mirrored so that on every page text runs towards higher x and lines follow each other
towards higher y. The layout code then needs no cases for rotated, vertical or right-to-left pages.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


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

    @property
    def width(self) -> float:
        return self.right - self.left


Row = list[Span]  # spans on one baseline, in reading order


@dataclass
class PageText:
    spans: list[Span]
    top: float
    bottom: float
    sideways: list[list[Span]] = field(default_factory=list)  # text in other directions, such as axis labels
    is_garbled: bool = False  # it has text, in a font that does not say which characters it draws

    def is_near_edge(self, span: Span, share: float) -> bool:
        return min(span.baseline - self.top, self.bottom - span.baseline) < share * (self.bottom - self.top)


def share_baseline(first: Span, second: Span) -> bool:
    """Loose enough for superscripts, and tight enough that a huge glyph does not swallow the lines beside it."""
    reach = min(0.55 * max(first.size, second.size), 0.9 * min(first.size, second.size))
    return abs(first.baseline - second.baseline) < reach


def same_size(first: float, second: float, tolerance: float = 0.07) -> bool:
    return abs(first - second) <= tolerance * max(first, second)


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
