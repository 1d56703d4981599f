"""Word's automatic numbers. The file holds only their rules, so they are counted here as Word counts them."""

import re
from collections import defaultdict
from typing import NamedTuple

from longread.sources.markup import Element, attribute, children, integer, setting
from longread.sources.numerals import numeral
from longread.sources.office.word_styles import Properties, Styles, is_on

_NUMERALS = {"decimalZero": "01", "ordinal": "1st", "ordinalText": "1st"}
_NUMERALS |= {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_LEVEL_REFERENCE = re.compile(r"%([1-9])")


class _Level(NamedTuple):
    start: int = 1
    format: str = "decimal"
    pattern: str = ""  # such as "%1.%2"
    style: str | None = None
    restarts_after: int = 9  # an item at a level above this one restarts the count
    all_decimal: bool = False


class _List(NamedTuple):
    definition: str  # the lists of one definition count on from each other
    levels: dict[int, _Level]
    restarts: dict[int, int]  # each applies once, at the list's first item on that level


def _levels(holder: Element | None) -> dict[int, _Level]:
    return {
        integer(attribute(level, "ilvl"), 0): _Level(
            integer(setting(level, "start"), 0),
            next((attribute(found, "val") for found in level.iter("{*}numFmt") if not attribute(found, "format")), ""),
            setting(level, "lvlText") or "",
            setting(level, "pStyle"),
            integer(setting(level, "lvlRestart"), 9),
            is_on(setting(level, "isLgl")),
        )
        for level in children(holder, "lvl")
    }


class Numbering:
    def __init__(self, root: Element | None, styles: Styles) -> None:
        definitions = {attribute(entry, "abstractNumId"): entry for entry in children(root, "abstractNum")}
        entries = {attribute(entry, "numId"): entry for entry in children(root, "num")}
        levels = {name: _levels(definition) for name, definition in definitions.items()}
        self._lists: dict[str, _List] = {}
        for list_id, entry in entries.items():
            name = setting(entry, "abstractNumId") or ""
            if link := setting(definitions.get(name), "numStyleLink"):
                name = setting(entries.get(styles.of_style(link, "pPr").get("numId", "")), "abstractNumId") or name
            self._lists[list_id] = found = _List(name, dict(levels.get(name, {})), {})
            for override in children(entry, "lvlOverride"):
                found.levels.update(_levels(override))
                if start := setting(override, "startOverride"):
                    depth = integer(attribute(override, "ilvl"), 0)
                    found.restarts[depth] = integer(start, 1)
                    found.levels[depth] = found.levels.get(depth, _Level())._replace(start=integer(start, 1))
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)

    def next_label(self, paragraph: Properties) -> str:
        """Counts the paragraph, and returns its number as shown. A bullet has none."""
        listing = self._lists.get(paragraph.get("numId", ""))
        if listing is None:
            return ""
        levels, counts = listing.levels, self._counts[listing.definition]
        styled = (depth for depth, level in levels.items() if level.style and level.style == paragraph.get("pStyle"))
        depth = integer(paragraph.get("ilvl"), next(styled, 0))
        if depth not in levels:
            return ""
        counts[depth] = listing.restarts.pop(depth, counts.get(depth, levels[depth].start - 1) + 1)
        for other, level in levels.items():
            if other < depth:
                counts.setdefault(other, level.start)
            elif other > depth and depth < level.restarts_after:
                counts.pop(other, None)

        def shown(reference: re.Match[str]) -> str:
            at = int(reference[1]) - 1
            level = levels.get(at, _Level())
            style = _NUMERALS.get(level.format, "1")
            if levels[depth].all_decimal and style != "01":
                style = "1"
            return "" if level.format in ("none", "bullet") else numeral(counts.get(at, level.start), style, True)

        return "" if levels[depth].format == "bullet" else _LEVEL_REFERENCE.sub(shown, levels[depth].pattern)
