"""What an HTML element is to a reader: text or not, and how it is set off from its neighbours."""

import re
from collections.abc import Container

from longread.sources.html.styles import style_of
from longread.sources.markup import Element, name_of
from longread.sources.notation import Look, Script
from longread.sources.typeset import LINE, PARAGRAPH, SPACE


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


HEADINGS = _words("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | _words(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure
    footer form header hgroup hr legend li main nav ol p pre section summary table ul"""
)
_SPACED = _words("td th text button")
# <case> is the branch of an epub:switch that only special readers show; <rt> and <rp> are ruby.
_NOT_TEXT = _words(
    """title meta link script style template iframe audio video canvas datalist noembed rt rp rtc case annotation
    annotation-xml desc metadata"""
)
_MARKER_TYPES = _words("noteref backlink doc-noteref doc-backlink")
_PAGE_BREAK_TYPES = _words("pagebreak doc-pagebreak")
_NAVIGATION_TYPES = _words("page-list landmarks doc-pagelist")
_MARKER_CLASS = re.compile(
    r"\b(page-?(num(ber)?|no|break)|(line-?|l)num(ber)?|(foot|end)?note-?(ref(erence)?|anchor)|fn-?(anchor|ref)"
    r"|headerlink|mw-editsection)\b",
    re.IGNORECASE,
)
_NOTE_LABEL = re.compile(r"[\[(]?(\d{1,4}|[a-z]|[*†‡§¶]{1,3})[\])]?", re.IGNORECASE)
_SCRIPTS: dict[str, Script] = {"sup": "super", "super": "super", "sub": "sub"}
_LONGEST_MARKER = 20
_LONGEST_VERSE = 100


def types_of(element: Element) -> set[str]:
    """Its ARIA roles and EPUB types."""
    return {word for key, value in element.items() if key == "role" or key.endswith(":type") for word in value.split()}


def is_text(element: Element, openable: Container[str] = ()) -> bool:
    """`openable` has the ids of the panels that a click on the page unfolds."""
    name = name_of(element)
    if name in _NOT_TEXT or (name == "dialog" and element.get("open") is None):
        return False
    if not element.attrib:
        return True
    types = types_of(element)
    if _is_hidden(element) and "tabpanel" not in types and element.get("id", "") not in openable:
        # Pages hide their body until a script runs, and a formula's MathML behind a picture of it.
        return name in ("html", "body") or [name_of(inner) for inner in element] == ["math"]
    if "katex-html" in element.get("class", ""):  # loose glyphs that repeat the MathML beside them
        return False
    if types & _NAVIGATION_TYPES:
        return False
    # Some books put these types and classes on real text, so only a short element counts as a marker.
    if types & (_MARKER_TYPES | _PAGE_BREAK_TYPES) or _MARKER_CLASS.search(element.get("class", "")):
        return len(_content(element)) > _LONGEST_MARKER or name_of(element) in HEADINGS
    return not _is_untyped_note_link(element)


def _is_hidden(element: Element) -> bool:
    display = style_of(element).get("display")
    return display == "none" or (display is None and element.get("hidden") not in (None, "until-found"))


def _is_untyped_note_link(element: Element) -> bool:
    """A link such as a raised 12, a [12] or an asterisk. A plain linked number may be part of "see section 12"."""
    if name_of(element) != "a" or "#" not in element.get("href", ""):
        return False
    label = _content(element)
    if not _NOTE_LABEL.fullmatch(label):
        return False
    raised = any(name_of(relative) == "sup" for relative in (element.getparent(), *element))
    return raised or label[0] in "[*†‡"


def separator_of(element: Element) -> str:
    name, style = name_of(element), style_of(element)
    if name in BLOCKS:
        return LINE if name == "div" and _is_verse(element) else PARAGRAPH
    # A floated block is a drop capital, and belongs to the word after it.
    if name == "tr" or (style.get("display") == "block" and style.get("float", "none") == "none"):
        return LINE
    parent = element.getparent()
    is_laid_out = parent is not None and style_of(parent).get("display", "").endswith(("flex", "grid"))
    return SPACE if name in _SPACED or is_laid_out or style.get("display") == "table-cell" else ""


def look_of(element: Element, inherited: Look) -> Look:
    name, style = name_of(element), style_of(element)
    script = None if name in BLOCKS or name in _SPACED else _SCRIPTS.get(style.get("vertical-align", ""))
    struck = name in ("s", "strike", "del") or "line-through" in style.get("text-decoration-line", "")
    return Look(script or _SCRIPTS.get(name) or inherited.script, struck or inherited.struck)


def font_of(element: Element, inherited: str) -> str:
    families = style_of(element).get("font-family") or element.get("face")
    return families.split(",")[0].strip(" '\"") if families else inherited


def _is_verse(element: Element) -> bool:
    """One of a run of short divs, each a line. Longer divs stand for paragraphs."""
    neighbours = [other for other in (element.getprevious(), element.getnext()) if other is not None]
    return _is_short_line(element) and any(map(_is_short_line, neighbours))


def _is_short_line(element: Element) -> bool:
    if name_of(element) != "div" or any(name_of(child) in BLOCKS for child in element):
        return False
    return len(" ".join(_content(element).split())) <= _LONGEST_VERSE


def _content(element: Element) -> str:
    return "".join(element.itertext()).strip()
