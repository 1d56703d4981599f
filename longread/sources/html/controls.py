"""What a browser draws that the markup holds only in attributes: list numbers and the answers in a form."""

from longread.sources.html.roles import is_text
from longread.sources.html.styles import style_of
from longread.sources.markup import Element, integer, name_of, nearest
from longread.sources.notation import tick_box
from longread.sources.numerals import numeral

_NUMERALS = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I"}
_NUMERALS |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_UNNUMBERED = frozenset({"none", "disc", "circle", "square"})
_NOT_ANSWERS = frozenset({"hidden", "password", "submit", "reset", "button", "image", "file"})


def item_labels(listing: Element) -> dict[Element, str]:
    """The number of each item of an <ol> or <ul> that shows one."""
    items = [item for item in nearest(listing, ("li",), ("ol", "ul")) if is_text(item)]
    step = 1 if listing.get("reversed") is None else -1
    number = integer(listing.get("start"), 1 if step > 0 else len(items))
    inherited = _numbering(listing, "1" if name_of(listing) == "ol" else "")
    labels = {}
    for item in items:
        number = integer(item.get("value"), number)
        if style := _numbering(item, inherited):
            labels[item] = f"{numeral(number, style)}."
        number += step
    return labels


def _numbering(element: Element, inherited: str) -> str:
    style = style_of(element)
    words = style.get("list-style-type", "").split()
    # A list that turns its numbers off and starts a counter draws them itself.
    if _UNNUMBERED.intersection(words) and "counter-reset" not in style:
        return next((_NUMERALS[word] for word in words if word in _NUMERALS), "")
    typed = element.get("type") if element.get("type") in _NUMERALS.values() else inherited
    return next((_NUMERALS[word] for word in words if word in _NUMERALS), typed)


def answer_in(control: Element) -> str:
    """What an <input> or a <select> shows."""
    if name_of(control) == "select":
        options = list(control.iter("option"))
        chosen = [option for option in options if option.get("selected") is not None]
        return ", ".join("".join(option.itertext()).strip() for option in chosen)
    kind = control.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return tick_box(control.get("checked") is not None)
    return "" if kind in _NOT_ANSWERS else control.get("value", "")
