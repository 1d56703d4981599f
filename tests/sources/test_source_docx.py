import pytest
from office_builders import docx, paragraph, part, run, xlsx
from source_builders import read, refusal, titled

from longread.sources import limits

RAISED = '<w:vertAlign w:val="superscript"/>'


def field(kind, data=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def level(depth, kind, pattern, more=""):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{pattern}"/>{more}'
    return f'<w:lvl w:ilvl="{depth}">{settings}</w:lvl>'


def item(list_id, depth, text="x", more=""):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>{more}')


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("10") + run("-", RAISED) + run("12", RAISED) + run(" m"), "10⁻¹² m"),
        (run("2") + run("n", RAISED) + run("+1 ", RAISED) + run("ways"), "2^(n+1) ways"),
        (run("48") + run("2", '<w:rStyle w:val="Note"/>'), "48²"),
        (run("10") + run("3", '<w:position w:val="8"/>'), "10³"),
        (
            run("4", "<w:dstrike/>") + run("0", "<w:strike/>") + run("55", '<w:strike w:val="0"/>'),
            "[struck out: 40] 55",
        ),
        (run("Pay now. Pay twice.", "<w:strike/>"), "[struck out: Pay now.] [struck out: Pay twice.]"),
        (run("50 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "50 μg"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Yes"), "☑ Yes"),
        (run("1") + f"<m:oMath><m:f><m:num>{math(1)}</m:num><m:den>{math(2)}</m:den></m:f></m:oMath>", "1 1/2"),
        (
            f"<m:oMath>{math(3)}<m:f><m:num>{math('a+b')}</m:num><m:den>{math('2c')}</m:den></m:f></m:oMath>",
            "3(a+b)/(2c)",
        ),
        (f"<m:oMath><m:rad><m:deg>{math(3)}</m:deg><m:e>{math(27)}</m:e></m:rad></m:oMath>", "³√27"),
        (field("begin", '<w:checkBox><w:default w:val="1"/></w:checkBox>') + field("end") + run("Yes"), "☒ Yes"),
        (field("begin", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>') + field("end"), "☐"),
        (field("begin", '<w:ddList><w:listEntry w:val="North"/><w:listEntry w:val="South"/></w:ddList>'), "North"),
        (field("begin") * 2 + field("separate") + run(1) + field("end") + field("separate") + run(55), "55"),
        (run("Name:") + f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('Click here')}</w:sdt>", "Name:"),
        (f"<w:del>{run('old')}</w:del><w:ins>{run('new')}</w:ins>{run(' hidden', '<w:vanish/>')}", "new"),
        (
            f"{run('The ')}<w:r><w:txbxContent>{paragraph('Box.')}</w:txbxContent></w:r>{run('pier.')}",
            "The pier.\n\nBox.",
        ),
        (run("Nine") + "<w:r><w:br/></w:r>" + run("boats"), "Nine\nboats"),
    ],
    ids=lambda value: value[:25],
)
def test_runs(content, expected):
    styles = f'<w:style w:styleId="Up"><w:rPr>{RAISED}</w:rPr></w:style>'
    styles += '<w:style w:styleId="Note"><w:basedOn w:val="Up"/></w:style>'
    assert read(docx(paragraph(content), styles=styles)).text == expected


def test_numbers_restart_continue_and_come_from_styles():
    levels = level(0, "upperRoman", "Part %1") + level(1, "decimal", "%1.%2", '<w:isLgl/><w:pStyle w:val="Clause"/>')
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}{level(2, "lowerLetter", "(%3)")}{level(3, "bullet", "o")}'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>'
    )
    styles = '<w:style w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    clause = paragraph("x", '<w:pStyle w:val="Clause"/>')
    deleted = item(1, 2, f"<w:del>{run('x')}</w:del>", "<w:rPr><w:del/></w:rPr>")
    body = [item(1, 0), clause, item(1, 2), deleted, item(1, 2), item(1, 3), clause, item(1, 2), item(0, 0)]
    text = read(docx("".join([*body, item(2, 0), item(2, 0)]), numbering=numbering, styles=styles)).text
    labels = [line.removesuffix("x").strip() for line in text.split("\n\n")]
    assert labels == ["Part I", "1.1", "(a)", "(b)", "", "1.2", "(a)", "", "Part IX", "Part X"]


def test_every_row_has_a_cell_for_every_column():
    rows = table(
        cell("Fleet", '<w:gridSpan w:val="3"/>'),
        cell("") + cell("Boats", '<w:gridSpan w:val="2"/>'),
        cell("North", '<w:vMerge w:val="restart"/>') + cell("4") + cell(""),
        cell("", "<w:vMerge/>") + cell("") + cell("7"),
        "<w:trPr><w:del/></w:trPr>" + cell("Gone") + cell("1"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + f"<w:tc>{table(cell('a') + cell('b'))}</w:tc>",
    )
    text = read(docx(paragraph("Before.") + rows + paragraph("After."))).text
    assert text == "Before.\n\nFleet\n\n\tBoats\tBoats\nNorth\t4\t\nNorth\t\t7\n\t\ta b\n\nAfter."


def test_headings_then_notes_then_headers_and_footers():
    styles = '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style>'
    body = paragraph("Fleet", '<w:pStyle w:val="Titre1"/>') + paragraph("Nine boats.")
    around = {"footnotes": paragraph("Note."), "header": paragraph("Invoice 1042"), "footer": paragraph("Page 1 of 3")}
    document = read(docx(body, styles=styles, **around), "-")
    assert document.text == "Fleet\n\nNine boats.\n\nNote.\n\nInvoice 1042"
    assert titled(document) == [("Fleet", "Fleet")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chunk.dat", docx(paragraph("Inside."))),
        ("chunk.dat", "<p>Inside.</p>"),
        ("chunk.rtf", r"{\rtf1 Inside.}"),
        ("chunk.txt", "Inside."),
        ("chunk.mht", "MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Inside.</p>"),
    ],
    ids=range(5),
)
def test_a_body_left_in_another_format(name, content):
    data = docx(f'{paragraph("Before.")}<w:altChunk r:id="{name}"/>', {name: ("aFChunk", content)})
    assert read(data).text == "Before.\n\nInside."


def test_embedded_objects_are_read_or_said_to_be_unread():
    body = paragraph('<w:r><w:OLEObject r:id="a.xlsx"/><w:OLEObject r:id="b.bin"/></w:r>')
    parts = {"a.xlsx": ("package", xlsx([["Deck", 420]])), "b.bin": ("oleObject", "?")}
    assert read(docx(body, parts)).text == "Costs\n\nDeck\t420\n\n[embedded object, not read]"


def test_a_diagram_is_read_in_the_order_shown():
    points = "".join(f'<pt modelId="{name}"><t><p><r><t>{name}</t></r></p></t></pt>' for name in ("Mend", "Survey"))
    links = '<cxn srcId="0" destId="Mend" srcOrd="1"/><cxn srcId="0" destId="Survey" srcOrd="0"/>'
    model = part("model", f'<ptLst><pt modelId="0"/>{points}</ptLst><cxnLst>{links}</cxnLst>')
    data = docx(paragraph('<w:r><a:relIds r:dm="d.xml"/></w:r>'), {"d.xml": ("diagramData", model)})
    assert read(data).text == "Survey\n\nMend"


def test_refusals(monkeypatch):
    data = docx(paragraph("Words. " * 200))
    assert "empty" in refusal(docx(""), "a.docx")
    assert "damaged" in refusal(data[:200], "a.docx")
    assert "encrypted" in refusal(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "a.docx")
    assert refusal(docx("<w:sdt>" * 300 + "</w:sdt>" * 300)) == "nested too deeply"
    nested = data
    for _ in range(limits.MAX_EMBEDDING_DEPTH + 1):
        nested = docx('<w:altChunk r:id="a.docx"/>', {"a.docx": ("aFChunk", nested)})
    assert refusal(nested) == "nested too deeply"
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 1000)
    assert "too large" in refusal(data, "a.docx")
