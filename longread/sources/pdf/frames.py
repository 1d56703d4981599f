"""Finds the tables that rules mark out. This comes before columns, which would cut them apart."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from longread.sources.pdf.geometry import (
    Box,
    Row,
    Rule,
    Rules,
    Span,
    is_figure,
    is_value,
    merged,
    rows_of,
    rules_between,
    turned,
)
from longread.sources.pdf.tables import table_of

_TOUCHING = 2.5  # in points
_WIDEST_TURNED_CELL = 5  # in ems
_TALLEST_HEADER = 4  # in lines
_MOST_RULES = 1500
_TALLEST_ROW = 14  # in lines: boxes with more in them lay out a page, unless they hold figures


class _Band(NamedTuple):
    """What lies between two level rules."""

    spans: list[Span]
    walls: frozenset[int]  # the upright rules inside it, by place


def with_ruled_tables(spans: list[Span], rules: Rules) -> list[Span]:
    """Each table becomes one span."""
    if len(rules.level) + len(rules.upright) > _MOST_RULES:
        return spans
    for box, frame in sorted(_frames(rules), key=lambda found: found[0].width * found[0].height):
        inside = [span for span in spans if box.holds(*span.centre)]
        if any(span.is_table for span in inside):
            continue
        for bands in _stacks(_bands(inside, box, frame)):
            cells = [span for band in bands for span in band.spans]
            rows = [row for band in bands for row in rows_of(band.spans)]
            walls = [wall for wall in frame.upright if any(wall.reaches(row[0].centre[1]) for row in rows)]
            if _is_table(bands, rows) and not _is_only_header(rows, spans, box):
                table = table_of(_boxed(rows, walls, box), Rules(frame.level, walls))
                taken = set(map(id, cells))
                spans = [span for span in spans if id(span) not in taken] + [table]
    return spans


def stood_upright(span: Span, turn: int, rules: Rules) -> Span | None:
    """Text that is turned so many quarters to fit a narrow cell, as if it stood on that cell's floor."""
    own = span.box
    box = turned(-turn % 4, own.left, -own.bottom, own.right, -own.top)
    x, y = box.centre
    reach = _WIDEST_TURNED_CELL * span.size
    walls = [wall.at for wall in rules_between(rules.upright, x - reach, x + reach) if wall.reaches(y)]
    floors = [rule for rule in rules_between(rules.level, box.bottom - 1, box.bottom + 3 * reach) if rule.reaches(x)]
    if turn == 2 or not floors or not walls or not walls[0] < x < walls[-1]:
        return None
    return replace(span, left=box.left, right=box.right, baseline=floors[0].at - 0.4 * span.size, parts=())


def _frames(rules: Rules) -> Iterator[tuple[Box, Rules]]:
    """Sets of rules that touch."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for wall in rules.upright:
        crossing = rules_between(rules.level, wall.start - _TOUCHING, wall.end + _TOUCHING)
        level, upright = {rule for rule in crossing if rule.reaches(wall.at, _TOUCHING)}, [wall]
        for group in [group for group in groups if not level.isdisjoint(group[0])]:
            groups.remove(group)
            level, upright = level | group[0], upright + group[1]
        groups += [(level, upright)] if level else []
    for level, upright in groups:
        xs = [x for rule in level for x in (rule.start, rule.end)]
        ys = [y for wall in upright for y in (wall.start, wall.end)]
        yield Box(min(xs), max(xs), min(ys), max(ys)), Rules(sorted(level), sorted(upright))


def _bands(spans: list[Span], box: Box, frame: Rules) -> Iterator[_Band]:
    heights = [rule.at for rule in frame.level]
    inner = [wall for wall in frame.upright if box.left + 2 * _TOUCHING < wall.at < box.right - 2 * _TOUCHING]
    for _, group in groupby(
        sorted(spans, key=lambda span: span.centre[1]), lambda span: bisect(heights, span.centre[1])
    ):
        band = list(group)
        yield _Band(band, frozenset(round(wall.at / 2) for wall in inner if wall.reaches(band[-1].centre[1])))


def _stacks(bands: Iterator[_Band]) -> Iterator[list[_Band]]:
    """A form stacks boxes that are divided in different ways. A title or a note in the frame is not part of a table."""
    stacks: list[list[_Band]] = [[]]
    known: frozenset[int] = frozenset()
    for band in bands:
        new = {wall for wall in band.walls if known.isdisjoint((wall - 1, wall, wall + 1))}
        if len(new) > len(band.walls) / 2 and len(band.walls) - len(new) < len(known) / 2:
            stacks.append([])
            known = frozenset()
        stacks[-1].append(band)
        known |= band.walls
    for stack in stacks:
        walled = [at for at, band in enumerate(stack) if band.walls]
        if walled:
            start = walled[0] - (walled[0] > 0 and _cells_a_line(stack[walled[0] - 1]) > 2)
            last = max(at for at, band in enumerate(stack) if band.walls or _cells_a_line(band) > 1.5)
            yield stack[start : last + 1]


def _cells_a_line(band: _Band) -> float:
    return len(band.spans) / len(rows_of(band.spans))


def _is_only_header(rows: list[Row], spans: list[Span], box: Box) -> bool:
    """Its rows go on below the frame, and are found with it among the tables that have none."""
    if len(rows) > _TALLEST_HEADER or any(is_value(span.text) for row in rows for span in row):
        return False
    below = Box(box.left, box.right, box.bottom, box.bottom + 3 * rows[0][0].size)
    return any(is_value(span.text) for span in spans if below.holds(*span.centre))


def _is_table(bands: list[_Band], rows: list[Row]) -> bool:
    if len(bands) < 2 or sum(len(band.spans) > 1 for band in bands) < 2 or all(len(row) == 1 for row in rows):
        return False
    tallest = max((rows_of(band.spans) for band in bands), key=len)
    has_figures = sum(any(is_figure(span.text) for span in row) for row in tallest) > 0.3 * len(tallest)
    return len(tallest) <= _TALLEST_ROW or len(bands) > 3 or has_figures


def _boxed(rows: list[Row], walls: list[Rule], box: Box) -> list[Row]:
    """Widens text to the walls of its cell, which then tell its columns however it is aligned."""
    boxed: list[dict[tuple[float, float], Row]] = []
    for row in rows:
        places = [box.left - 1, *(wall.at for wall in walls if wall.reaches(row[0].centre[1])), box.right + 1]
        sides = list(pairwise(places))
        boxed.append(defaultdict(list))
        for span in row:
            start = span.left + min(span.width / 2, span.size)  # text that is too long runs over its wall
            boxed[-1][sides[min(max(bisect(places, start) - 1, 0), len(sides) - 1)]].append(span)
    # Some tables have fewer walls than columns.
    balance: Counter[tuple[float, float]] = Counter()
    for cells in boxed:
        balance.update({sides: 1 if len(spans) > 1 else -1 for sides, spans in cells.items()})
    return [
        [
            span
            for sides, spans in cells.items()
            for span in (spans if balance[sides] >= 0 and _has_cells(sides, boxed) else [_filling(spans, *sides)])
        ]
        for cells in boxed
    ]


def _has_cells(sides: tuple[float, float], boxed: list[dict[tuple[float, float], Row]]) -> bool:
    """Rather than the items of a list, or justified words."""
    return any(
        second.left - first.right > 2 * second.size or is_figure(second.text)
        for cells in boxed
        for first, second in pairwise(cells.get(sides, ()))
    )


def _filling(spans: Row, left: float, right: float) -> Span:
    whole = merged(spans, " ".join(span.text for span in spans))
    return replace(whole, left=left + 1, right=right - 1, fills_cell=True)
