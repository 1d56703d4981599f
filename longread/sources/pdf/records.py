"""Groups the lines of a table's body into rows, since a cell may wrap over several."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from longread.sources.pdf.geometry import Rule, is_figure, is_value, rules_between
from longread.sources.pdf.grid import Column, GridLine

# A line break within a cell. It becomes a space, or nothing, once the whole document can judge hyphens.
CELL_WRAP = "\v"
WIDEST_WRAP = 1.55  # in ems, between baselines

Band = list[GridLine]


def records_of(lines: list[GridLine], columns: list[Column], rules: list[Rule]) -> list[list[str]]:
    bands = _cut(lines, [at for at in range(1, len(lines)) if rules_above(lines, at, rules)])
    is_boxed = all(piece.span.fills_cell for line in lines for piece in line.values())
    has_small_labels = _size(lines[0]) < 0.85 * _size(lines[-1])  # as in the boxes of a form
    is_ruled = len(bands) > 2 or (is_boxed and (len(bands) > 1 or has_small_labels))
    _raise_merged_cells(bands, columns, rules)
    rows = [row for band in bands for row in ([band] if is_ruled and not _has_records(band, 4) else _unruled(band))]
    cells = ([[line[at].span.text for line in row if at in line] for at in range(len(columns))] for row in rows)
    return [list(map(CELL_WRAP.join, row)) for row in cells if any(row)]


def rules_above(lines: list[GridLine], at: int, rules: list[Rule]) -> list[Rule]:
    """Those between a line and the one before, other than underlining."""
    spans = [piece.span for piece in lines[at - 1].values()]
    between = rules_between(
        rules, _height(lines[at - 1]) - 0.3 * _size(lines[at - 1]), _height(lines[at]) - 0.3 * _size(lines[at])
    )
    return [
        rule
        for rule in between
        if not any(
            not span.fills_cell and abs(rule.start - span.left) + abs(rule.end - span.right) < 2 for span in spans
        )
    ]


def pitch_between(above: GridLine, line: GridLine) -> float:
    """In ems."""
    return (_height(line) - _height(above)) / _size(line)


def _height(line: GridLine) -> float:
    return min(piece.span.baseline for piece in line.values())


def _size(line: GridLine) -> float:
    return max(piece.span.size for piece in line.values())


def _cut(lines: Band, cuts: list[int]) -> list[Band]:
    return [lines[start:end] for start, end in pairwise([0, *cuts, len(lines)])]


def _raise_merged_cells(bands: list[Band], columns: list[Column], rules: list[Rule]) -> None:
    """The text of a cell that spans rows goes to the first of them, wherever in the cell it is set."""
    borders = [rules_above([above[-1], band[0]], 1, rules) for above, band in pairwise(bands)] if len(bands) > 1 else []
    for index, column in enumerate(columns):
        middle = (column.left + column.right) / 2
        cuts = [at for at, border in enumerate(borders, start=1) if any(rule.reaches(middle) for rule in border)]
        for start, end in pairwise([0, *cuts, len(bands)]):
            holders = [line for band in bands[start:end] for line in band if index in line]
            is_one_cell = len(holders) < end - start or 2 * sum(len(line) == 1 for line in holders) > len(holders)
            if end - start > 1 and is_one_cell and all(line[index].span.fills_cell for line in holders):
                figures = sum(is_figure(line[index].span.text) for line in holders)
                bands[start] += [{index: line.pop(index)} for line in holders] if figures < 2 else []
    for band in bands:
        band[:] = sorted(filter(None, band), key=_height)


def _has_records(band: Band, fewest_without_figures: int) -> bool:
    """Whether lines that no rule or space parts are rows all the same."""
    first_column = min(map(min, band), default=0)
    labelled = [line for line in band if first_column in line and len(line) > 1]
    figures = Counter(at for line in labelled for at, piece in line.items() if is_figure(piece.span.text))
    values = Counter(at for line in band if len(line) > 1 for at, piece in line.items() if is_value(piece.span.text))
    if any(count > 1 for count in (*values.values(), *(count for at, count in figures.items() if at != first_column))):
        return True
    fresh = [line for line in labelled if not any(piece.span.text[0].islower() for piece in line.values())]
    is_uniform = len(labelled) == len(band) and len({tuple(line) for line in band}) == 1
    return len(fresh) >= max(fewest_without_figures, 0.7 * len(band)) or (is_uniform and len(band) > 6)


def _unruled(lines: Band) -> Iterator[Band]:
    """A table that is drawn cell by cell shows its rows in that order. Failing that, padding sets them apart."""
    if len(lines) < 2:
        yield lines
        return
    orders = [[piece.span.order for piece in line.values()] for line in lines]
    latest = list(accumulate(map(max, orders), max))
    earliest = list(accumulate(map(min, reversed(orders)), min))[::-1]
    bands = _cut(lines, [at for at in range(1, len(lines)) if latest[at - 1] < earliest[at]])
    if len(bands) == 1 and _runs_on(lines) and not _has_records(lines, 2):
        yield lines
        return
    is_drawn_by_cell = len(bands) < len(lines) and any(len(line) > 1 for band in bands[:-1] for line in band)
    if not is_drawn_by_cell:
        pitches = [pitch_between(*pair) for pair in pairwise(lines)]
        tight = min(max(min(pitches), 1.1) * 1.2, WIDEST_WRAP)
        bands = _cut(lines, [at for at, pitch in enumerate(pitches, start=1) if pitch > tight])
    rows: list[Band] = []
    for band in bands:
        if is_drawn_by_cell:
            is_one = not _has_records(band, 4)
        else:
            has_one_label = sum(0 in line and len(line) > 1 for line in band) < 2
            is_one = len(bands) > 1 and not _has_records(band, 2) and (has_one_label or _runs_on(band))
        for part in [band] if is_one and not _starts_with_subheading(band) else [[line] for line in band]:
            if rows and (part[0] is not band[0] or is_drawn_by_cell) and _continues(rows[-1], part[0]):
                rows[-1] += part
            else:
                rows.append(list(part))
    yield from rows


def _runs_on(band: Band) -> bool:
    """Whether some column holds a sentence: it starts with a capital, and a later line does not."""
    columns = ([line[at].span.text for line in band if at in line] for at in set().union(*band))
    return any(texts[0][0].isupper() and any(text[0].islower() for text in texts[1:]) for texts in columns)


def _starts_with_subheading(band: Band) -> bool:
    labels = [line[0].span for line in band[:2] if 0 in line]
    return len(labels) == 2 and len(band[0]) == 1 and (labels[0].bold != labels[1].bold or labels[0].text[-1] == ":")


def _continues(row: Band, line: GridLine) -> bool:
    if pitch_between(row[-1], line) > WIDEST_WRAP:
        return False
    tops = {at: piece.span.text for earlier in reversed(row) for at, piece in earlier.items()}
    texts = {at: piece.span.text for at, piece in line.items()}
    if any(is_figure(text) and is_figure(tops.get(at, "")) for at, text in texts.items()):
        return False
    running_on = [at for at, text in texts.items() if text[0].islower() and not tops.get(at, "a")[0].islower()]
    if 0 in texts:  # the figures of a long label stand beside its last line
        return 0 in running_on and (set(tops) == {0} or not any(map(is_figure, texts.values())))
    if any(at not in tops or is_figure(text) for at, text in texts.items()):
        return False
    return bool(running_on) or len(texts) < len(tops) - 1 or any(map(is_figure, tops.values()))
