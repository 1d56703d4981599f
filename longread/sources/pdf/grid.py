"""Finds a table's columns, and the columns that each piece of its text lies in."""

from dataclasses import dataclass, field
from itertools import combinations, pairwise

from longread.sources.pdf.geometry import Row, Rule, Span, is_value, merged, overlap, rules_between

_CURRENCY_SIGNS = frozenset("$€£¥₹")
_MOST_TIERS = 4
_NARROWEST_PROSE = 15  # in ems


@dataclass(eq=False)
class Column:
    left: float
    right: float
    lines: set[int] = field(default_factory=set)  # those with text in it

    def absorb(self, other: "Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.lines |= other.lines


@dataclass
class Piece:
    """One line of one cell."""

    span: Span
    first: int  # the columns that it covers
    last: int


GridLine = dict[int, Piece]  # by first column


def grid_of(rows: list[Row], walls: list[Rule]) -> tuple[list[Column], list[GridLine]]:
    rows = [_with_currency_attached(row) for row in rows]
    columns = _columns(rows, walls)
    return columns, [_placed(row, columns) for row in rows]


def _with_currency_attached(row: Row) -> Row:
    """Accounts set the sign flush left and the amount flush right."""
    attached = row[:1]
    for span in row[1:]:
        if attached[-1].text in _CURRENCY_SIGNS and not any(map(str.isalpha, span.text)):
            span = merged([attached[-1], span], attached.pop().text + span.text)
        attached.append(span)
    return attached


def _columns(rows: list[Row], walls: list[Rule]) -> list[Column]:
    """Narrow pieces mark out the columns, so that a wide one can be seen to cover several."""
    # The upper tiers of a header lie between columns as often as over one.
    start = max(range(min(len(rows), _MOST_TIERS + 1)), key=lambda at: len(rows[at]))
    columns: list[Column] = []
    pieces = [(span, at) for at, row in enumerate(rows) for span in row]
    for span, at in sorted(pieces, key=lambda piece: (piece[1] < start, piece[0].width)):
        under = [column for column in columns if overlap(column, span) > 0]
        if any(first.lines & second.lines for first, second in combinations(under, 2)):
            continue
        if at < start and (len(under) > 1 or (not under and _is_tier(span, rows[at], rows[start], columns))):
            continue
        own = Column(span.left, span.right, {at})
        if at < start and under:
            under[0].lines.add(at)
            continue
        for column in under:
            own.absorb(column)
            columns.remove(column)
        columns.append(own)
    columns = _without_stretched_gaps(sorted(columns, key=lambda column: column.left), [span for span, _ in pieces])
    return _with_empty_columns(_with_headings_joined(columns, start, walls), walls, rows[0][0].size)


def _is_tier(span: Span, row: Row, below: Row, columns: list[Column]) -> bool:
    """Whether a heading over a gap belongs to the columns around it, rather than to an empty one."""
    before = [column for column in columns if column.right <= span.left]
    after = [column for column in columns if column.left >= span.right]
    if not before or not after or len(row) >= len(below):
        return False
    nearest = max(before, key=lambda column: column.right), min(after, key=lambda column: column.left)
    return not all(any(overlap(column, other) > 0 for other in row) for column in nearest)


def _without_stretched_gaps(columns: list[Column], spans: list[Span]) -> list[Column]:
    """The gaps in a justified line look like gutters, but the cell's other lines run across them."""
    prose = [span for span in spans if span.width > _NARROWEST_PROSE * span.size and not span.fills_cell]
    kept = columns[:2]
    for column in columns[2:]:
        before = kept[-1]
        across = sum(overlap(span, before) > 0 < overlap(span, column) for span in prose if span.left > kept[0].right)
        has_values = any(is_value(span.text) and overlap(span, column) >= span.width for span in spans if across)
        if across >= max(len(before.lines & column.lines), 2) and not has_values:
            before.absorb(column)
        else:
            kept.append(column)
    return kept


def _with_headings_joined(columns: list[Column], last_heading: int, walls: list[Rule]) -> list[Column]:
    """A heading set flush left need not touch the figures set flush right below it."""
    joined = list(columns)
    for left, right in sorted(pairwise(columns), key=lambda pair: pair[1].left - pair[0].right):
        heading, body = sorted((left, right), key=lambda column: min(column.lines))
        is_pair = max(heading.lines) <= last_heading < min(body.lines) or (heading.lines == {0} and 0 not in body.lines)
        if is_pair and left in joined and right in joined and not rules_between(walls, left.right, right.left):
            body.absorb(heading)
            joined.remove(heading)
    return joined


def _with_empty_columns(columns: list[Column], walls: list[Rule], size: float) -> list[Column]:
    gaps = [
        Column(first.at + 1, second.at - 1) for first, second in pairwise(walls) if second.at - first.at > 1.5 * size
    ]
    empty = [gap for gap in gaps if all(overlap(gap, column) <= 0 for column in columns)]
    return sorted(columns + empty, key=lambda column: column.left)


def _placed(row: Row, columns: list[Column]) -> GridLine:
    line: GridLine = {}
    for span in row:
        pieces = [_piece(span, columns)]
        if pieces[0].first < pieces[0].last and span.parts:  # cells that nearly touch
            parts = [_piece(part, columns) for part in span.parts]
            pieces = parts if all(part.first == part.last for part in parts) else pieces
        for piece in pieces:
            if before := line.get(piece.first):
                piece.span = merged([before.span, piece.span], f"{before.span.text} {piece.span.text}")
            line[piece.first] = piece
    return line


def _piece(span: Span, columns: list[Column]) -> Piece:
    shared = [overlap(column, span) for column in columns]
    under = [at for at, width in enumerate(shared) if width > 0] or [shared.index(max(shared))]
    return Piece(span, under[0], under[-1])
