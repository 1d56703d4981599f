"""Finds a table's header, and folds its tiers into one heading for each column."""

from collections import Counter

from longread.sources.pdf.geometry import Rule, Span, is_value, overlap, rules_between
from longread.sources.pdf.grid import Column, GridLine, Piece
from longread.sources.pdf.records import CELL_WRAP, WIDEST_WRAP, pitch_between, rules_above

_TALLEST = 10  # in lines, when a rule closes it
_TALLEST_UNRULED = 6
_NARROWEST_WRAPPED = 10  # in ems
_LONGEST_LABEL = 80  # in characters


def header_height(lines: list[GridLine], columns: list[Column], rules: list[Rule]) -> int:
    """In lines."""
    first, *others = (piece.span for piece in lines[0].values())
    labels = (line[0].span for line in lines[1:_TALLEST] if 0 in line)
    if not others and 0 not in lines[0] and 0 < first.order - next(labels, first).order <= _LONGEST_LABEL:
        return 0  # drawn just after a label further down, it is the start of a tall cell
    data = next((at for at, line in enumerate(lines) if _has_values(line)), len(lines))
    for at in range(1, min(len(lines), _TALLEST + 1)):
        across = rules_above(lines, at, rules)
        if all(any(rule.reaches((column.left + column.right) / 2) for rule in across) for column in columns):
            is_subdivided = any(_is_subdivided(line, lines[at]) for line in lines[:at])
            if at < data and (is_subdivided or (at + 1 == data < len(lines) and _has_more_headings(lines, at))):
                continue
            has_one_label = sum(0 in line for line in lines[:at]) <= 1 and at <= _TALLEST_UNRULED
            is_above_body = at <= data and (at <= 2 or at <= len(lines) - at or data < len(lines) or has_one_label)
            has_tiers = at <= _TALLEST_UNRULED and any(_is_subdivided(lines[0], line) for line in lines[1:at])
            if is_above_body or (data and (has_one_label or (has_tiers and _is_boxed(lines[0])))):
                return at
            break
    height = min(data, 1)
    while 0 < height < min(data, _TALLEST_UNRULED, len(lines) - 1) and _is_lower_tier(lines, height, data):
        height += 1
    while 0 < height < data and _wraps(lines[height - 1], lines[height]):
        height += 1
    return height


def _wraps(above: GridLine, line: GridLine) -> bool:
    """In a list of terms or references, the first row is as wordy as any."""
    long = {at for at, piece in above.items() if at and piece.span.width > _NARROWEST_WRAPPED * piece.span.size}
    return long.issuperset(line) and pitch_between(above, line) < WIDEST_WRAP


def _has_values(line: GridLine) -> bool:
    return any(is_value(piece.span.text) for piece in line.values())


def _is_boxed(line: GridLine) -> bool:
    return all(piece.span.fills_cell for piece in line.values())


def _is_subdivided(line: GridLine, below: GridLine) -> bool:
    return any(sum(piece.first <= column <= piece.last for column in below) > 1 for piece in line.values())


def _is_lower_tier(lines: list[GridLine], at: int, data: int) -> bool:
    above, line = lines[at - 1], lines[at]
    if set(line) == {0}:
        return False
    if all(piece.span.bold for piece in (*above.values(), *line.values())):
        return not all(piece.span.bold for later in lines[at + 1 : at + 4] for piece in later.values())
    if _is_subdivided(above, line) or _has_more_headings(lines, at):
        return True
    # Otherwise it may be the start of a cell that is taller than the others in its row.
    is_near_header = pitch_between(above, line) < 1.1 * pitch_between(line, lines[at + 1])
    return 0 not in line and is_near_header and data <= min(_TALLEST_UNRULED, len(lines) - 1)


def _has_more_headings(lines: list[GridLine], at: int) -> bool:
    has_one_label = sum(0 in line for line in lines[: at + 1]) <= 1
    return has_one_label and len(lines[at].keys() - {0}) > len(lines[at - 1].keys() - {0})


def folded(tiers: list[GridLine], columns: list[Column], rules: list[Rule]) -> list[str]:
    headings: list[list[str]] = [[] for _ in columns]
    for at, tier in enumerate(tiers):
        below, free = tiers[at + 1 :], 1
        for piece in sorted(tier.values(), key=lambda piece: piece.first):
            covered = range(piece.first, piece.last + 1)
            if below and piece.first >= free and not piece.span.fills_cell:
                stop = min((column for column in tier if column > piece.first), default=len(columns))
                covered = _reach(piece, range(free, max(stop, covered.stop)), len(tier), below, columns, rules)
            elif not below and not piece.span.fills_cell and len(tier) < 3:
                covered = covered[:1]  # a long line that heads nothing
            free = covered.stop
            for column in covered:
                headings[column].append(piece.span.text)
    return [CELL_WRAP.join(heading) for heading in headings]


def _reach(
    piece: Piece, room: range, tier_size: int, below: list[GridLine], columns: list[Column], rules: list[Rule]
) -> range:
    """The columns that a heading of an upper tier stands over, of those that its neighbours leave."""
    span, own, start, stop = piece.span, range(piece.first, piece.last + 1), room.start, room.stop
    for rule in rules_between(rules, span.baseline, span.baseline + span.size):
        under = [at for at, column in enumerate(columns) if rule.reaches((column.left + column.right) / 2)]
        if piece.first in under and start <= under[0] and under[-1] < stop and len(under) > 1:
            return range(under[0], under[-1] + 1)
    lower = {column: other.span for line in reversed(below) for column, other in line.items()}
    counts = Counter(other.text for other in lower.values())
    under_it = lower.get(piece.first)
    if under_it and abs(under_it.left - span.left) < 1 and overlap(under_it, span) > 0:
        # Set flush left, it covers the columns whose own headings would not tell them apart.
        end = piece.last + 1
        while end < stop and end in lower and counts[lower[end].text] > 1 and counts[under_it.text] > 1:
            end += 1
        return range(piece.first, end)
    if len(own) == 1 and under_it and abs(under_it.right - span.right) < 1 and counts[under_it.text] == 1:
        return own
    errors = {
        range(first, last + 1): abs(_middle(columns, lower, first, last) - span.centre[0]) / span.size
        for first in range(start, piece.first + 1)
        for last in range(piece.last, stop)
        if all(column in lower for column in range(first, last + 1))
    }
    if len(own) == 1 and under_it and counts[under_it.text] == 1 and tier_size >= len(lower) - 1:
        return own
    least = min(errors.values(), default=0.0)
    centred = [covered for covered, error in errors.items() if error < least + 1]
    # A group of columns has no heading twice.
    return max((c for c in centred if len({lower[at].text for at in c}) == len(c)), key=len, default=own)


def _middle(columns: list[Column], lower: dict[int, Span], first: int, last: int) -> float:
    return (min(columns[first].left, lower[first].left) + max(columns[last].right, lower[last].right)) / 2
