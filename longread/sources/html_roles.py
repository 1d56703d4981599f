"""What an HTML element is to a reader: text or not, and how it is set off from its neighbours."""

import re
from typing import TypeAlias

from lxml import etree

from longread.sources.typeset import CELL, LINE, PARAGRAPH, SPACE

Element: TypeAlias = etree._Element


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


HEADINGS = _words("h1 h2 h3 h4 h5 h6")
_BLOCKS = HEADINGS | _words(
    """address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer
    form header hgroup hr legend li main nav ol p pre section summary table ul"""
)
_CELLS = _words("td th")
# <case> is the branch of an epub:switch that only special readers show; <rt> and <rp> are ruby.
_NOT_TEXT = _words(
    """title meta link script style template iframe audio video canvas select rt rp rtc case annotation annotation-xml
    desc metadata"""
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
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_BLOCK_STYLE = re.compile(r"display\s*:\s*block", re.IGNORECASE)
_LONGEST_MARKER = 20
_LONGEST_VERSE = 100


def name_of(element: Element) -> str:
    """The tag without its namespace prefix."""
    return element.tag.rpartition(":")[2] if isinstance(element.tag, str) else ""


def is_text(element: Element) -> bool:
    if name_of(element) in _NOT_TEXT:
        return False
    if not element.attrib:
        return True
    if element.get("hidden") not in (None, "until-found") or _HIDDEN_STYLE.search(element.get("style", "")):
        return False
    types = {word for key, value in element.items() if key == "role" or key.endswith(":type") for word in value.split()}
    if types & _NAVIGATION_TYPES:
        return False
    # Some books put these types and classes on real text, so only a short element counts as a marker.
    if types & (_MARKER_TYPES | _PAGE_BREAK_TYPES) or _MARKER_CLASS.search(element.get("class", "")):
        return len(_content(element)) > _LONGEST_MARKER or name_of(element) in HEADINGS
    return not _is_untyped_note_link(element)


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
    name = name_of(element)
    if name in _CELLS:
        return CELL if _holds_data(element) else PARAGRAPH
    if name == "tr":
        return LINE
    if name not in _BLOCKS and not _BLOCK_STYLE.search(element.get("style", "")):
        return SPACE if name in ("text", "button") else ""
    if is_in_data_cell(element):
        return SPACE
    return LINE if name not in _BLOCKS or (name == "div" and _is_verse(element)) else PARAGRAPH


def is_in_data_cell(element: Element) -> bool:
    cell = next((parent for parent in element.iterancestors() if name_of(parent) in _CELLS), None)
    return cell is not None and _holds_data(cell)


def _holds_data(cell: Element) -> bool:
    """Old pages and e-mails lay whole articles out in a table, and those cells keep their paragraphs."""
    blocks = 0
    for inner in cell.iterdescendants():
        blocks += name_of(inner) in _BLOCKS or name_of(inner) == "br"
        if blocks > 4 or name_of(inner) in ("table", "pre", *HEADINGS):
            return False
    return True


def _is_verse(element: Element) -> bool:
    """One of a run of short divs, each a line. Longer divs stand for paragraphs."""
    neighbours = [other for other in (element.getprevious(), element.getnext()) if other is not None]
    return _is_short_line(element) and any(map(_is_short_line, neighbours))


def _is_short_line(element: Element) -> bool:
    if name_of(element) != "div" or any(name_of(child) in _BLOCKS for child in element):
        return False
    return len(" ".join(_content(element).split())) <= _LONGEST_VERSE


def _content(element: Element) -> str:
    return "".join(element.itertext()).strip()
