import zlib
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import BooleanObject, DictionaryObject, IndirectObject, NameObject, StreamObject
from reportlab.lib.utils import ImageReader
from source_builders import HARBOUR, ORCHARD, Pdf, mapped_pdf, read, refusal, titled, wrapped

from longread.sources import formats, limits


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(formats, "ocr_installed", lambda: False)


def edited(data, edit):
    writer, buffer = PdfWriter(clone_from=BytesIO(data)), BytesIO()
    edit(writer)
    writer.write(buffer)
    return buffer.getvalue()


def encrypted(password, algorithm="AES-256"):
    def edit(writer):
        writer.add_outline_item(title="Secret", page_number=0)
        writer.encrypt(password, "owner", algorithm=algorithm)

    return edited(Pdf().lines(["Hidden text."]).data(), edit)


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_a_password_opens_the_text_and_the_outline(algorithm):
    document = read(encrypted("sésame", algorithm), password="sésame")
    assert (titled(document), document.protected) == ([("Secret", "Hidden text.")], True)


def test_a_missing_or_wrong_password_is_named():
    data = encrypted("sesame")
    assert "--password" in refusal(data)
    assert "wrong" in refusal(data, password="barley")


@pytest.mark.parametrize("given", [None, "meant for another file"])
def test_an_empty_user_password_needs_none(given):
    document = read(encrypted(""), password=given)
    assert (document.text, document.protected) == ("Hidden text.", False)


def test_pages_have_their_printed_labels_and_an_empty_page_starts_where_the_next_does():
    def edit(writer):
        writer.set_page_label(0, 1, style="/r")
        writer.set_page_label(2, 2, style="/D")

    document = read(edited(Pdf().lines(["Preface."]).page().page().lines(["Body."]).data(), edit))
    assert document.pages == ((0, "i"), (10, "ii"), (10, "1"))
    assert document.page_at(document.text.index("Body")) == 3


def test_sections_start_at_their_headings_or_where_the_outline_points():
    pdf = Pdf().lines(["Harbour"], y=730, size=14).lines(wrapped(HARBOUR, 400))
    pdf.lines(["2 Orchard"], y=500, size=14).lines(wrapped(ORCHARD, 400), y=470).lines(["The end."], y=300)
    for level, (title, top) in enumerate([("Harbour", None), ("Orchard", None), ("Closing words", 320)]):
        pdf.canvas.bookmarkPage(title, **({"fit": "XYZ", "top": top} if top else {}))
        pdf.canvas.addOutlineEntry(title, title, level)
    assert titled(read(pdf.data())) == [
        ("Harbour", "Harbour"),
        ("2 Orchard", "2 Orchard"),
        ("Closing words", "The end."),
    ]


@pytest.mark.parametrize(("size", "font"), [(10, "Helvetica-Bold"), (14, "Helvetica")])
def test_without_an_outline_headings_are_sections(size, font):
    titles, pdf = ["1. Harbour", "2.1 Orchard", "References"], Pdf()
    for number, title in enumerate(titles):
        pdf.lines([title], y=700 - 100 * number, size=size, font=font).lines(
            wrapped(HARBOUR, 400), y=676 - 100 * number
        )
    pdf.lines(["Table 1 Boats"], y=400, size=size, font=font).lines(["3. An item of a list"], y=370).lines(
        ["End."], y=340
    )
    assert titled(read(pdf.data())) == [(title, title) for title in titles]


def test_an_outline_entry_gets_the_number_printed_above_its_heading():
    pdf = Pdf().lines(["Chapter 3"], y=740, size=14).lines(["Harbour"], size=20).lines(wrapped(HARBOUR, 400), y=660)
    pdf.canvas.bookmarkPage("start")
    pdf.canvas.addOutlineEntry("Harbour", "start")
    assert titled(read(pdf.data())) == [("Chapter 3 Harbour", "Chapter 3")]


@pytest.mark.parametrize(
    "real_text", [["RECEIVED 3 May"], wrapped(f"{HARBOUR} {ORCHARD}", 400)], ids=["stamp", "prose"]
)
def test_a_picture_of_text_is_named_whatever_is_printed_on_it(without_ocr, real_text):
    pdf = Pdf().lines(["Typed."]).page().scan(*wrapped(f"{HARBOUR} {ORCHARD}", 240)).lines(real_text, y=300)
    document = read(pdf.data())
    assert document.unread_pages == (2,)
    assert real_text[0] in document.text


def test_a_photograph_and_a_scan_with_a_text_layer_count_as_read(without_ocr):
    pdf, lines = Pdf(), wrapped(HARBOUR, 240)
    pdf.canvas.drawImage(ImageReader(Image.effect_mandelbrot((600, 700), (-2, -1.3, 0.7, 1.3), 60)), 0, 0, 612, 792)
    pdf.lines(["The harbour at dawn."], y=400).page().scan(*lines)
    for number, line in enumerate(lines):
        pdf.lines([line], y=630 - 24.5 * number, size=19)
    assert read(pdf.data()).unread_pages == ()


@pytest.mark.parametrize("damage", ["cut short", "changed", "wiped", "missing"])
def test_a_damaged_page_is_named(damage):
    def edit(writer):
        content = writer.pages[1].get_contents().get_data()
        packed, stream = zlib.compress(content, 0), StreamObject()
        broken = {"cut short": packed[:-200], "changed": packed.replace(b"pear", b"\1\2\3\4")}
        stream.set_data(broken.get(damage, content[:200] + bytes(100) + content[300:]))
        if damage in broken:
            stream[NameObject("/Filter")] = NameObject("/FlateDecode")
        reference = IndirectObject(999, 0, writer) if damage == "missing" else writer._add_object(stream)
        writer.pages[1][NameObject("/Contents")] = reference

    document = read(edited(Pdf().lines(["Typed."]).page().lines(wrapped(ORCHARD, 200)).data(), edit))
    assert document.unread_pages == (2,)
    assert document.text.startswith("Typed.")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"/AcroForm": {"/XFA": StreamObject()}, "/NeedsRendering": BooleanObject(True)}, "XFA form"),
        ({"/AcroForm": {"/XFA": StreamObject()}}, "XFA form"),
        ({"/Collection": {}}, "portfolio"),
    ],
)
def test_a_page_that_only_asks_for_another_viewer_is_refused(entries, cause):
    def dictionary(entries, writer):
        values = (dictionary(value, writer) if type(value) is dict else value for value in entries.values())
        return DictionaryObject(zip(map(NameObject, entries), map(writer._add_object, values), strict=True))

    data = Pdf().lines(["Please wait."]).data()
    assert cause in refusal(edited(data, lambda writer: writer.root_object.update(dictionary(entries, writer))))


def test_a_scan_is_refused_without_ocr_even_with_a_stamp(without_ocr):
    for pdf in (Pdf().scan("Words"), Pdf().scan("Words").lines(["Scanned by the county archive"], y=20)):
        assert "scanned" in (cause := refusal(pdf.data()))
        assert "[ocr]" in cause


def test_scanned_pages_are_named_but_blank_and_illustrated_ones_are_not(without_ocr):
    pdf = Pdf().lines(["Typed."]).page().scan("Words").page().page().scan().lines(["A caption."], y=400)
    document = read(pdf.data())
    assert (document.text, document.unread_pages) == ("Typed.\n\nA caption.", (2,))


def test_a_font_without_a_character_map_counts_as_a_scan(without_ocr):
    assert "no readable text layer" in refusal(mapped_pdf(["".join(map(chr, range(0xE000, 0xE020)))]))


@pytest.mark.skipif(not formats.ocr_installed(), reason="needs the ocr extra")
def test_ocr_reads_a_scanned_page_quietly(capfd):
    pdf = (
        Pdf().lines(["Typed."]).page().scan("The harbour was built in the year after", "the great storm.").page().scan()
    )
    document = read(pdf.data())
    assert document.text == "Typed.\n\nThe harbour was built in the year after the great storm."
    assert (document.page_at(10), document.unread_pages) == (2, (3,))
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not formats.ocr_installed(), reason="needs the ocr extra")
def test_ocr_reads_around_a_stamp_and_keeps_the_caption():
    pdf = Pdf().scan(*wrapped(HARBOUR, 240)).lines(["COPY"], x=200, y=580, size=40).lines(["The notice."], y=200)
    document = read(pdf.data())
    assert (document.text.split("\n\n"), document.unread_pages) == ([HARBOUR, "The notice.", "COPY"], ())


def test_damaged_and_blank_files_are_refused():
    assert "damaged" in refusal(Pdf().lines(["Text."]).data()[:300], "cut.pdf")
    assert "damaged" in refusal(b"<html>404</html>", "download.pdf")
    assert "empty" in refusal(Pdf().page().data())


def test_a_broken_index_is_repaired_without_a_word(capfd, caplog):
    data = Pdf().lines(["Still here."]).data().replace(b"startxref\n", b"startxref\n9")
    assert read(data).text == "Still here."
    assert (capfd.readouterr(), caplog.records) == (("", ""), [])


def test_limits(monkeypatch):
    def inflate(writer):
        stream = StreamObject()
        stream.set_data(zlib.compress(b" " * 2 * limits.MIB))
        stream[NameObject("/Filter")] = NameObject("/FlateDecode")
        writer.pages[0][NameObject("/Contents")] = writer._add_object(stream)

    monkeypatch.setattr(limits, "MAX_PAGE_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    assert refusal(edited(Pdf().page().data(), inflate)) == "too large (over 1 MiB on one page)"
    assert "too large" in refusal(Pdf().page().page().data())
