"""Word documents, with tracked changes accepted. Notes follow the body; headers and comments are left out."""

import re
from collections.abc import Iterator
from io import BytesIO

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.package import Package

from longread.sources import limits
from longread.sources.archive import open_archive
from longread.sources.html_roles import Element
from longread.sources.typeset import CELL, LINE, PARAGRAPH, SPACE, TextBuilder
from longread.text.document import Document

# Deleted and moved-away text, ruby, the properties (which hold tab stops), and the second copy of each text box.
_NOT_TEXT = frozenset({"del", "moveFrom", "rt", "pPr", "rPr", "Fallback"})
_HEADING_STYLE = re.compile(r"heading \d|title", re.IGNORECASE)
_BODY_OUTLINE_LEVEL = "9"


def read(data: bytes) -> Document:
    _check_size(data)
    main = Package.open(BytesIO(data)).main_document_part
    related = {link.reltype: link.target_part for link in main.rels.values() if not link.is_external}
    styles = related.get(RELATIONSHIP_TYPE.STYLES)
    writer = _Writer(_heading_styles(parse_xml(styles.blob)) if styles else set())
    notes = [related[kind] for kind in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES) if kind in related]
    for part in (main, *notes):
        writer.blocks(part.element if hasattr(part, "element") else parse_xml(part.blob), PARAGRAPH)
    return Document(writer.builder.text(), "typeset", sections=writer.builder.sections(writer.headings))


def _check_size(data: bytes) -> None:
    archive = open_archive(data)
    members = archive.infolist()
    markup = [member for member in members if member.filename.endswith((".xml", ".rels"))]
    limits.check_unpacked(sum(member.file_size for member in markup), limits.MAX_MARKUP_BYTES)
    limits.check_unpacked(sum(member.file_size for member in members), limits.MAX_UNPACKED_BYTES)
    # This reads in small blocks, so it is a safe way to learn that the declared sizes are false.
    if archive.testzip():
        raise limits.Refusal("damaged, or not a valid DOCX")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _setting(element: Element, path: str) -> str | None:
    """The value of a property such as "pPr/pStyle"."""
    found = element.find("/".join(f"{{*}}{name}" for name in path.split("/")))
    return None if found is None else _attribute(found, "val")


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _is_in_outline(element: Element) -> bool:
    return _setting(element, "pPr/outlineLvl") not in (None, _BODY_OUTLINE_LEVEL)


def _heading_styles(styles: Element) -> set[str]:
    """Style ids are translated with Word's interface, but the names of built-in styles are not."""
    return {
        _attribute(style, "styleId")
        for style in styles.iterfind("{*}style")
        if _HEADING_STYLE.fullmatch(_setting(style, "name") or "") or _is_in_outline(style)
    }


def _nearest(element: Element, names: tuple[str, ...]) -> Iterator[Element]:
    """The outermost descendants with these names, through wrappers such as links and content controls."""
    for child in element:
        name = _name(child)
        if name in names:
            yield child
        elif name not in _NOT_TEXT and not (name == "r" and _setting(child, "rPr/vanish") in ("", "1", "true", "on")):
            yield from _nearest(child, names)


class _Writer:
    def __init__(self, heading_styles: set[str]) -> None:
        self.builder = TextBuilder()
        self.headings: list[tuple[object, str]] = []
        self._heading_styles = heading_styles

    def blocks(self, parent: Element, separator: str) -> None:
        for block in _nearest(parent, ("p", "tbl")):
            self.builder.separate(separator)
            if _name(block) == "p":
                self._paragraph(block, separator)
            else:
                self._table(block)

    def _table(self, table: Element) -> None:
        for row in _nearest(table, ("tr",)):
            self.builder.separate(LINE)
            cells = list(_nearest(row, ("tc",)))
            for cell in cells:
                self.builder.next_cell()
                self.blocks(cell, SPACE if len(cells) > 1 else PARAGRAPH)  # a lone cell is a box around prose

    def _paragraph(self, paragraph: Element, separator: str) -> None:
        pieces = list(_nearest(paragraph, ("t", "tab", "br", "cr", "noBreakHyphen", "txbxContent")))
        if _setting(paragraph, "pPr/pStyle") in self._heading_styles or _is_in_outline(paragraph):
            title = "".join(piece.text or "" if _name(piece) == "t" else " " for piece in pieces)
            self.builder.mark(len(self.headings))
            self.headings.append((len(self.headings), title))
        for piece in pieces:
            name = _name(piece)
            if name == "t":
                self.builder.flow(piece.text or "")
            elif name == "noBreakHyphen":
                self.builder.write("-")
            elif name == "tab":
                self.builder.separate(CELL)
            elif name != "txbxContent":
                is_real_break = separator == PARAGRAPH and _attribute(piece, "type") not in ("page", "column")
                self.builder.separate(LINE if is_real_break else SPACE)
        # A text box is anchored in mid-sentence, but is no part of it.
        for box in (piece for piece in pieces if _name(piece) == "txbxContent"):
            self.blocks(box, separator)
