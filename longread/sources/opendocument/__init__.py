"""OpenDocument texts, spreadsheets and presentations."""

from longread.sources.archive import Archive
from longread.sources.limits import Refusal
from longread.sources.markup import Element, attribute, child, children, name_of, nearest, parse_xml
from longread.sources.opendocument.styles import Styles
from longread.sources.opendocument.writer import Writer
from longread.sources.sheets import write_sheet
from longread.sources.slides import write_slide
from longread.sources.typeset import TextBuilder, one_line
from longread.text.document import Document

_MARGINS = ("header", "footer", "header-first", "footer-first", "header-left", "footer-left")


def read(data: bytes) -> Document:
    archive = Archive(data)
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise Refusal("encrypted by its editor; save a copy without the password")
    root = parse_xml(archive.read("content.xml"))
    shared = parse_xml(archive.read("styles.xml")) if archive.holds("styles.xml") else None
    styles = Styles(shared, root)
    writer, builder = Writer(archive, styles, root), TextBuilder()
    [body] = children(root, "body")[0]
    if name_of(body) == "spreadsheet":
        _write_sheets(body, writer, styles, builder)
    elif name_of(body) == "presentation":
        _write_slides(body, writer, styles, builder)
    else:
        writer.blocks(body, builder)
        for note in writer.notes:
            writer.blocks(note, builder)
        margin_writer = Writer(archive, Styles(shared), shared)
        for margin in () if shared is None else nearest(shared, _MARGINS):
            margin_writer.blocks(margin, text := TextBuilder())
            builder.add_margins([text.text()])
    return builder.document()


def _write_sheets(body: Element, writer: Writer, styles: Styles, builder: TextBuilder) -> None:
    for table in children(body, "table"):
        boxes = TextBuilder()
        for shapes in children(table, "shapes"):
            writer.blocks(shapes, boxes)
        rows = writer.rows(table, boxes, keep_empty=False)
        hidden = styles.of(table, "table").get("display") == "false"
        write_sheet(builder, one_line(attribute(table, "name")), hidden, rows, boxes.text())


def _write_slides(body: Element, writer: Writer, styles: Styles, builder: TextBuilder) -> None:
    for number, page in enumerate(children(body, "page"), start=1):
        title, content, notes = TextBuilder(), TextBuilder(), TextBuilder()
        for target, holder in ((content, page), (notes, child(page, "notes"))):
            for shape in () if holder is None else holder:
                role = attribute(shape, "class")
                if role != "page-number" and name_of(shape) not in ("notes", "forms", "annotation"):
                    writer.blocks(shape, title if role == "title" else target)
        hidden = styles.of(page, "drawing-page").get("visibility") == "hidden"
        write_slide(builder, number, hidden, title, content, notes)
