"""The automatic numbers of an OpenDocument file's lists and headings."""

import re

from longread.sources.markup import Element, attribute, integer, name_of
from longread.sources.numerals import numeral

_LEVEL_REFERENCE = re.compile(r"%(\d{1,2})%")
_DEEPEST_LEVEL = 10


class Counter:
    """Counts the items of one list, which later lists may continue."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def next_label(self, style: Element | None, depth: int, start: str = "") -> str:
        """Counts an item at a 1-based depth, and returns its number as shown. A bullet has none."""
        levels = {integer(attribute(level, "level"), 1): level for level in (() if style is None else style)}
        depth = min(depth, _DEEPEST_LEVEL)

        def first(at: int) -> int:
            return integer(attribute(levels.get(at), "start-value"), 1)

        def shown(at: int) -> str:
            level, count = levels.get(at), self._counts.get(at, first(at))
            style = attribute(level, "num-format").split(",")[0]
            return style and numeral(count, style, attribute(level, "num-letter-sync") == "true")

        count = integer(start, self._counts.get(depth, first(depth) - 1) + 1)
        self._counts = {at: self._counts.get(at, first(at)) for at in range(1, depth)} | {depth: count}
        level = levels.get(depth)
        if level is None or name_of(level) not in ("list-level-style-number", "outline-level-style"):
            return ""
        if pattern := attribute(level, "num-list-format"):
            return _LEVEL_REFERENCE.sub(lambda reference: shown(int(reference[1])), pattern)
        top = max(depth - integer(attribute(level, "display-levels"), 1) + 1, 1)
        numbers = ".".join(filter(None, map(shown, range(top, depth + 1))))
        return attribute(level, "num-prefix") + numbers + attribute(level, "num-suffix")
