from io import BytesIO

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from source_builders import read, refusal, titled

from longread.sources import limits


def saved(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def test_headings_paragraphs_and_tables_in_order():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Running header"
    document.add_heading("Fleet", 1)
    document.add_paragraph("Nine boats\nwere lost.")
    for row, texts in zip(
        document.add_table(2, 3).rows, [["Town", "Boats", "Catch"], ["Carrow", "", "cod"]], strict=True
    ):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.add_paragraph("After.")
    result = read(saved(document), "-")
    assert result.text == "Fleet\n\nNine boats\nwere lost.\n\nTown\tBoats\tCatch\nCarrow\t\tcod\n\nAfter."
    assert titled(result) == [("Fleet", "Fleet")]


def test_tracked_changes_hidden_text_boxes_and_notes():
    document = docx.Document()
    paragraph = f"""<w:p {nsdecls("w")}><w:r><w:t>The </w:t></w:r><w:del><w:r><w:delText>old </w:delText></w:r></w:del>
        <w:ins><w:r><w:t>new </w:t></w:r></w:ins><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden </w:t></w:r>
        <w:r><w:footnoteReference w:id="1"/>
        <w:pict><w:txbxContent><w:p><w:r><w:t>Box.</w:t></w:r></w:p></w:txbxContent></w:pict></w:r>
        <w:hyperlink><w:r><w:t>jetty.</w:t></w:r></w:hyperlink></w:p>"""
    document.element.body.insert(0, parse_xml(paragraph))
    notes = f"<w:footnotes {nsdecls('w')}><w:footnote><w:p><w:r><w:t>Note.</w:t></w:r></w:p></w:footnote></w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert read(saved(document), "a.docx").text == "The new jetty.\n\nBox.\n\nNote."


def test_refusals(monkeypatch):
    data = saved(docx.Document())
    assert "empty" in refusal(data, "a.docx")
    assert "damaged" in refusal(data[:2000], "a.docx")
    assert "encrypted" in refusal(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "a.docx")
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 1000)
    assert "too large" in refusal(data, "a.docx")
