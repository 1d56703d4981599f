"""HTML and XHTML, on their own or as the chapters of an EPUB."""

import re
from collections.abc import Iterator
from html import escape

from lxml import etree

from longread.sources import limits
from longread.sources.html_roles import HEADINGS, Element, is_in_data_cell, is_text, name_of, separator_of
from longread.sources.styles import apply_styles
from longread.sources.text import decode
from longread.sources.typeset import CELL, PARAGRAPH, SPACE, TextBuilder, clean
from longread.text.document import Document

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
# Browsers show what follows these, and the parser would drop it.
_DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


def read(data: bytes) -> Document:
    builder = TextBuilder()
    root = parse_markup(decode(data))
    apply_styles(root, [])
    headings = write_markup(builder, root)
    return Document(builder.text(), "typeset", sections=builder.sections(headings))


def parse_markup(markup: str) -> Element:
    """XHTML goes through the HTML parser too: books are often not well-formed, and use entities that XML lacks."""
    if len(markup) > limits.MAX_MARKUP_BYTES:
        raise limits.Refusal(limits.too_large(limits.MAX_MARKUP_BYTES, "of markup"))
    markup = _DOCUMENT_END.sub("", _CDATA.sub(lambda section: escape(section[1]), markup.replace("\0", "")))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="ignore") or b" ", parser)
    # At its own limit on depth, the parser drops the rest of the page and only logs it.
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise limits.Refusal("nested too deeply")
    return etree.Element("html") if root is None else root


def write_markup(builder: TextBuilder, root: Element, scope: object = None) -> list[tuple[object, str]]:
    """Writes a page's text, marks each id as `(scope, id)`, and returns the marks and titles of its headings."""
    headings: list[tuple[object, str]] = []
    builder.separate(PARAGRAPH)
    _write_element(builder, root, scope, headings)
    builder.separate(PARAGRAPH)
    return headings


def _write_element(
    builder: TextBuilder, root: Element, scope: object, headings: list[tuple[object, str]] | None
) -> None:
    separators: list[str] = []  # one for each open element
    preformatted = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        name = name_of(element)
        if event == "end":
            builder.separate(separators.pop())
            preformatted -= name == "pre"
            if element is not root:
                _write_text(builder, element.tail, preformatted > 0)
            continue
        if len(separators) > limits.MAX_ELEMENT_DEPTH:
            raise limits.Refusal("nested too deeply")
        preformatted += name == "pre"
        for anchor in _anchors(element):
            builder.mark((scope, anchor))
        if not is_text(element):
            separators.append("")
            walk.skip_subtree()
            continue
        separators.append(separator_of(element))
        builder.separate(separators[-1])
        if separators[-1] == CELL:
            builder.next_cell()
        elif name == "br" and is_in_data_cell(element):
            builder.separate(SPACE)
        elif name == "br":
            builder.break_line()
        if name in HEADINGS and headings is not None:
            headings.append(((scope, len(headings)), text_of(element)))
            builder.mark(headings[-1][0])
        _write_text(builder, element.text, preformatted > 0)


def text_of(element: Element) -> str:
    builder = TextBuilder()
    _write_element(builder, element, None, None)
    return builder.text()


def _anchors(element: Element) -> Iterator[str]:
    return filter(None, (element.get("id"), element.get("name")))


def _write_text(builder: TextBuilder, text: str | None, preformatted: bool) -> None:
    if text and not preformatted:
        builder.flow(text)
    elif text:
        for number, line in enumerate(clean(text).split("\n")):
            if number:
                builder.break_line()
            builder.write(line)
