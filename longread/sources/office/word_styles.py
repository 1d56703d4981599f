"""A Word paragraph's or run's properties, which may be its own or come from a chain of styles."""

import re
from collections.abc import Iterable

from longread.sources.markup import Element, attribute, child, children, name_of, setting
from longread.sources.notation import Script

SCRIPTS: dict[str, Script] = {"superscript": "super", "subscript": "sub"}

Properties = dict[str, str]

_HEADING_STYLE = re.compile(r"heading \d|title", re.IGNORECASE)
_BODY_OUTLINE_LEVEL = "9"
_LONGEST_CHAIN = 50  # styles may be based on each other in a ring


def is_on(value: str | None) -> bool:
    """A switch is on when it is named, unless its value says otherwise."""
    return value not in (None, "0", "false", "off")


def is_heading(paragraph: Properties) -> bool:
    return paragraph.get("outlineLvl", _BODY_OUTLINE_LEVEL) != _BODY_OUTLINE_LEVEL


def _properties(holder: Element | None) -> Properties:
    found: Properties = {}
    for entry in () if holder is None else holder:
        name = name_of(entry)
        if name == "numPr":
            found |= _properties(entry)
        elif name != "rFonts":
            found[name] = attribute(entry, "val")
        elif font := attribute(entry, "ascii") or attribute(entry, "asciiTheme"):
            found["font"] = font
    return found


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = {attribute(style, "styleId"): style for style in children(root, "style")}
        self._resolved: dict[tuple[str, str], Properties] = {}

    def of_paragraph(self, paragraph: Element) -> Properties:
        own = _properties(child(paragraph, "pPr"))
        return self.of_style(own.get("pStyle", ""), "pPr") | own

    def of_run(self, run: Element, paragraph: Properties) -> Properties:
        own = _properties(child(run, "rPr"))
        return self.of_style(paragraph.get("pStyle", ""), "rPr") | self.of_style(own.get("rStyle", ""), "rPr") | own

    def of_style(self, style_id: str, holder: str) -> Properties:
        if (style_id, holder) not in self._resolved:
            found: Properties = {}
            for style in self._chain(style_id):
                # Style ids are translated with Word's interface, but the names of built-in styles are not.
                by_name = {"outlineLvl": "0"} if _HEADING_STYLE.fullmatch(setting(style, "name") or "") else {}
                found = by_name | _properties(child(style, holder)) | found
            self._resolved[style_id, holder] = found
        return self._resolved[style_id, holder]

    def _chain(self, style_id: str) -> Iterable[Element]:
        for _ in range(_LONGEST_CHAIN):
            if not style_id or style_id not in self._styles:
                return
            yield self._styles[style_id]
            style_id = setting(self._styles[style_id], "basedOn") or ""
