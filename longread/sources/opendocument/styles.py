"""The styles of an OpenDocument file: what they do to text, and how they number lists."""

from typing import NamedTuple

from longread.sources.markup import Element, attribute, child, integer, name_of
from longread.sources.notation import Look, Script, script_by_offset

_LONGEST_CHAIN = 50  # styles may have each other as parents
_NAMED_POSITIONS: dict[str, Script] = {"super": "super", "sub": "sub"}


class TextStyle(NamedTuple):
    look: Look = Look()
    font: str = ""
    hidden: bool = False


class Styles:
    def __init__(self, *roots: Element | None) -> None:
        """A later root's styles replace an earlier one's of the same name."""
        entries = [entry for root in roots for kind in ("styles", "automatic-styles") for entry in _in(root, kind)]
        self._styles = {(attribute(entry, "family"), attribute(entry, "name")): entry for entry in entries}
        self.lists = {attribute(entry, "name"): entry for entry in entries if name_of(entry) == "list-style"}
        self.outline = next((entry for entry in entries if name_of(entry) == "outline-style"), None)
        self._resolved: dict[tuple[str, str], dict[str, str]] = {}

    def of(self, element: Element, family: str) -> dict[str, str]:
        """The attributes of the element's style, of its properties, and of those that it inherits."""
        key = family, attribute(element, "style-name")
        if key not in self._resolved:
            found: dict[str, str] = {}
            style = self._styles.get(key)
            for _ in range(_LONGEST_CHAIN):
                if style is None:
                    break
                own = {name.rpartition("}")[2]: value for part in (style, *style) for name, value in part.items()}
                found = own | found
                style = self._styles.get((family, attribute(style, "parent-style-name")))
            self._resolved[key] = found
        return self._resolved[key]

    def text_style(self, element: Element, family: str, outer: TextStyle) -> TextStyle:
        found = self.of(element, family)
        if not found:
            return outer
        script, struck = outer.look
        if position := found.get("text-position", "").split():
            script = _NAMED_POSITIONS.get(position[0]) or script_by_offset(integer(position[0], 0))
        if lines := [found[name] for name in ("text-line-through-style", "text-line-through-type") if name in found]:
            struck = "none" not in lines
        # A second font of the same family is named "Symbol1".
        font = found.get("font-name", outer.font).removesuffix("1")
        return TextStyle(Look(script, struck), font, outer.hidden or found.get("display") == "none")


def _in(root: Element | None, kind: str) -> list[Element]:
    holder = child(root, kind)
    return [] if holder is None else list(holder)
