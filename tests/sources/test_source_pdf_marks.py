"""What a page says by place, by drawing or through an annotation, and text that is drawn over text."""

from io import BytesIO

import pytest
from pypdf import PdfReader
from pypdf.annotations import FreeText, Text
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, TextStringObject
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Paragraph, SimpleDocTemplate
from source_builders import HARBOUR, ORCHARD, RAILWAY, Pdf, mapped_pdf, read, wrapped
from test_source_pdf import edited

PROSE = f"{HARBOUR} {ORCHARD} {RAILWAY}"


def marked_up(markup):
    buffer = BytesIO()
    SimpleDocTemplate(buffer).build([Paragraph(markup, getSampleStyleSheet()["Normal"])])
    return read(buffer.getvalue()).text


def after(text, x=72):
    return x + stringWidth(text, "Helvetica", 10)


def dictionary(entries):
    return DictionaryObject({NameObject(key): value for key, value in entries.items()})


def annotated(pdf, annotation):
    return read(edited(pdf.data(), lambda writer: writer.add_annotation(0, annotation))).text


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("About 3×10<super>-4</super> bar in 5 m<super>2</super>.", "About 3×10⁻⁴ bar in 5 m²."),
        ("It had 48<super>2</super> boats.<super>11,12</super> Few sank.", "It had 48² boats.¹¹,¹² Few sank."),
        ("Pure H<sub>2</sub>O and 101<sub>2</sub> too", "Pure H₂O and 101₂ too"),
        ("Take 2<super>n+1</super> or 12<super>a</super> steps", "Take 2^(n+1) or 12^a steps"),
        ("On the 21<super>st</super> day", "On the 21st day"),
        ("It holds 10<super size=10>6</super> litres", "It holds 10⁶ litres"),
        ("<super>3</super>Before tax.", "³Before tax."),
        ("Add 2<super>1</super>/<sub>2</sub> cups", "Add 2¹/₂ cups"),
        ("S<font size=7>MALL</font> capitals 1<font size=8>2</font>", "SMALL capitals 12"),
        ("Give 50 <font name=Symbol>μ</font>g at −40", "Give 50 μg at −40"),
        ("It is <strike>40</strike>55 euros", "It is [struck out: 40] 55 euros"),
        ("It was <strike>40</strike>, not <u>55</u>.", "It was [struck out: 40], not 55."),
        (f"<strike>{HARBOUR} {ORCHARD}</strike> No.", f"[struck out: {HARBOUR}] [struck out: {ORCHARD}] No."),
    ],
)
def test_scripts_and_strikes(markup, expected):
    assert marked_up(markup).replace("µ", "μ") == expected


@pytest.mark.parametrize(("size", "rise", "drop"), [(7, 4, 3.5), (10, 6.8, 6.9)], ids=["inline", "display"])
@pytest.mark.parametrize("before", ["Add ", "Add 2"])
def test_a_fraction_with_a_bar(size, rise, drop, before):
    x, width = after(before) + 1, 0.556 * size
    pdf = Pdf().lines([before]).lines(["1"], x, 700 + rise, size).lines(["4"], x, 700 - drop, size)
    pdf.canvas.line(x, 702.5, x + width, 702.5)
    assert pdf.lines(["litres"], x + width + 4).text() == f"{before.strip()} 1/4 litres"


def test_a_line_above_a_sum_is_no_fraction():
    pdf = Pdf().lines(["Rope", "Total"]).lines(["120", "120"], x=200)
    pdf.canvas.line(200, 697, 217, 697)
    assert pdf.text() == "Rope\t120\nTotal\t120"


def test_a_rule_across_the_page_strikes_nothing_out():
    pdf = Pdf().lines(["Target 40"], x=200)
    pdf.canvas.line(72, 703, 540, 703)
    assert pdf.text() == "Target 40"


def test_a_struck_out_table_row():
    pdf = Pdf().lines(["Item", "Rope", "Tar"]).lines(["Cost", "40", "15"], x=200)
    pdf.canvas.line(72, 691, 212, 691)
    assert pdf.text() == "Item\tCost\n[struck out: Rope]\t[struck out: 40]\nTar\t15"


def test_a_strike_out_annotation():
    left, right = after("The fee is "), after("The fee is 40")
    corners = ArrayObject(map(FloatObject, [left, 709, right, 709, left, 697, right, 697]))
    entries = {"/Subtype": NameObject("/StrikeOut"), "/QuadPoints": corners, "/Rect": ArrayObject(corners[2:6])}
    annotation = dictionary(entries)
    assert annotated(Pdf().lines(["The fee is 40 55 euros."]), annotation) == "The fee is [struck out: 40] 55 euros."


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("From \xad40 to 3\xad5 volts", "From -40 to 3-5 volts"),
        ("Give 50 \uf06dg at \uf02d4", "Give 50 µg at −4"),
        ("The o\ue000ce sta\ue001 le\ue002 the sta\ue003on", "The office staff left the station"),
        ("Die P\ue000anzen und die P\ue000ege sind nicht teuer", "Die Pflanzen und die Pflege sind nicht teuer"),
        ("It fell to \ue00040 that night", "It fell to \ufffd40 that night"),
    ],
)
def test_glyphs_with_the_wrong_code(drawn, expected):
    assert read(mapped_pdf([drawn])).text.replace("μ", "µ") == expected


@pytest.mark.parametrize(
    ("font", "drawn", "expected"),
    [(b"SymbolMT", "50 m \uf0a3", "50 μ ≤"), (b"ABCDEF+Wingdings-Regular", "\uf0a8 x", "☐ ☒"), (b"Symbola", "m", "m")],
)
def test_a_symbol_font_reports_the_letter_on_the_key(font, drawn, expected):
    assert read(mapped_pdf([drawn]).replace(b"Courier", font)).text == expected


@pytest.mark.parametrize("word", ["السﻻم", "سلام", "العالم"])
def test_arabic_letters_keep_their_order(word):
    assert read(mapped_pdf([word[::-1]])).text == word.replace("ﻻ", "لا")


@pytest.mark.parametrize("listed", [True, False], ids=["form", "widgets alone"])
def test_fields_follow_their_labels(listed):
    pdf = Pdf().lines(["I, ______________, own the vessel."]).lines(["Insured:"], y=660).lines(["Remarks:"], y=620)
    pdf.lines(["Yes"], x=136, y=660).lines(["No"], x=176, y=660).lines(["Berth:"], y=540)
    form = pdf.canvas.acroForm
    form.textfield(name="name", value="Zoë Lee", x=80, y=696, width=76, height=14)
    form.checkbox(name="yes", x=122, y=658, size=10)
    form.checkbox(name="no", checked=True, x=162, y=658, size=10)
    form.textfield(name="remarks", value="Mast is new.", x=72, y=570, width=300, height=44, fieldFlags="multiline")
    form.textfield(name="hidden", value="Unseen", x=300, y=696, width=76, height=14, annotationFlags="hidden")
    form.choice(name="berth", value="South", options=["North", "South"], x=104, y=536, width=80, height=14)
    data = pdf.data() if listed else edited(pdf.data(), lambda writer: writer.root_object.pop("/AcroForm"))
    expected = "I, Zoë Lee, own the vessel. Insured: ☐ Yes ☒ No Remarks: Mast is new. Berth: South"
    assert " ".join(read(data).text.split()) == expected


def test_radio_buttons_and_the_label_of_a_choice():
    pdf = Pdf().lines(["Sail"], x=86).lines(["Motor"], x=126).lines(["Berth:"], y=660)
    for x, value in ((72, "sail"), (112, "motor")):
        pdf.canvas.acroForm.radio(name="drive", value=value, selected=value == "motor", x=x, y=698, size=10)
    options = [("North quay", "N"), ("South quay", "S")]
    pdf.canvas.acroForm.choice(name="berth", value="S", options=options, x=104, y=656, width=80, height=14)
    assert pdf.text() == "☐ Sail ☒ Motor\n\nBerth: South quay"


def test_a_field_without_an_appearance():
    def edit(writer):
        widget = writer.pages[0]["/Annots"][0].get_object()
        del widget["/AP"]
        widget[NameObject("/V")] = TextStringObject("Ωμέγα")

    pdf = Pdf().lines(["Name:"])
    pdf.canvas.acroForm.textfield(name="name", x=104, y=696, width=76, height=14)
    assert read(edited(pdf.data(), edit)).text == "Name: Ωμέγα"


def test_typed_text_and_comments():
    lines = ["The rent is __________ a month."]
    typed = FreeText(text="740 euros", rect=(122, 697, 180, 712))
    assert annotated(Pdf().lines(lines), typed) == "The rent is 740 euros a month."
    note = Text(text="Ask the board.", rect=(122, 697, 140, 712))
    assert annotated(Pdf().lines(lines), note) == f"{lines[0]}\n\n[comment: Ask the board.]"


def test_a_value_printed_on_its_blank_afterwards():
    assert Pdf().lines(["Paid by __________ in May."]).lines(["Ann Lee"], 112, 701).text() == "Paid by Ann Lee in May."


def draw_tick(pdf, kind, x):
    if kind == "letter":
        pdf.lines(["X"], x + 2, 700, size=9)
    elif kind == "tick":
        path = pdf.canvas.beginPath()
        path.moveTo(x + 2, 703)
        path.lineTo(x + 4, 700)
        path.lineTo(x + 11, 710)
        pdf.canvas.drawPath(path)
    elif kind == "dot":
        pdf.canvas.circle(x + 5, 703, 2.5, fill=1)
    elif kind == "dingbat":
        pdf.lines(["✔"], x + 1, 700, font="ZapfDingbats")
    else:
        pdf.canvas.rect(x, 698, 10, 10, fill=1)


@pytest.mark.parametrize("kind", ["letter", "tick", "dot", "dingbat", "filled"])
@pytest.mark.parametrize("round_", [False, True])
def test_drawn_tick_boxes(kind, round_):
    pdf = Pdf().lines(["Insured?"]).lines(["Yes"], x=134).lines(["No"], x=174)
    for x in (120, 160):
        pdf.canvas.roundRect(x, 698, 10, 10, 5) if round_ else pdf.canvas.rect(x, 698, 10, 10)
    draw_tick(pdf, kind, 160)
    assert pdf.text() == "Insured? ☐ Yes ☒ No"


@pytest.mark.parametrize("shift", [0, 0.3, 1])
@pytest.mark.parametrize("unit", ["page", "line", "letter"])
def test_text_drawn_twice_is_read_once(shift, unit):
    lines, pdf = wrapped(HARBOUR, 300), Pdf()
    pieces = [(line, 72, 700 - 12 * row) for row, line in enumerate(lines)]
    if unit == "letter":
        pieces = [(letter, after(line[:at]), y) for line, _, y in pieces for at, letter in enumerate(line)]
    copies = [(text, x + shift, y) for text, x, y in pieces]
    for text, x, y in pieces + copies if unit == "page" else sum(zip(pieces, copies, strict=True), ()):
        pdf.lines([text], x, y)
    assert pdf.text() == HARBOUR


@pytest.mark.parametrize(("angle", "size", "grey"), [(45, 60, 0.8), (-30, 12, 0), (0, 60, 0), (0, 14, 0.8)])
def test_a_watermark_is_set_aside_and_given_once(angle, size, grey):
    lines, pdf = wrapped(PROSE, 250), Pdf()
    for part in (lines[:6], lines[6:]):
        pdf.lines(part)
        pdf.canvas.translate(100, 662)
        pdf.canvas.rotate(angle)
        pdf.canvas.setFillGray(grey)
        pdf.lines(["Draft copy"], 0, 0, size).page()
    paragraphs = pdf.text().split("\n\n")
    paragraphs.remove("Draft copy")
    assert " ".join(paragraphs) == PROSE


def test_pale_or_large_text_that_covers_nothing_stays_in_place():
    pdf = Pdf().lines(["Harbour"], y=716, size=40).lines(["The fee is"])
    pdf.canvas.setFillGray(0.7)
    assert pdf.lines(["not yet known."], x=after("The fee is ")).text() == "Harbour\n\nThe fee is not yet known."


@pytest.mark.parametrize(
    ("y", "expected"), [(703, "The fee is due in May.\n\nPAID"), (660, "The fee is due in May.\n\nPAID\nSigned")]
)
def test_the_text_of_a_stamp_is_read_and_kept_out_of_sentences(y, expected):
    stamp = PdfReader(BytesIO(Pdf().lines(["PAID"], 100 if y > 700 else 72, y).data())).pages[0]

    def edit(writer):
        look = stamp["/Contents"].clone(writer)
        paper = ArrayObject(stamp.mediabox)
        form = {"/Subtype": NameObject("/Form"), "/BBox": paper, "/Resources": stamp["/Resources"].clone(writer)}
        look.update(dictionary(form))
        appearances = dictionary({"/N": writer._add_object(look)})
        writer.add_annotation(0, dictionary({"/Subtype": NameObject("/Stamp"), "/Rect": paper, "/AP": appearances}))

    pdf = Pdf().lines(["The fee is due in May."]).lines(["Signed"] if y < 700 else [], y=648)
    assert read(edited(pdf.data(), edit)).text == expected


@pytest.mark.parametrize(("has_axis", "expected"), [(False, "From −40"), (True, "From 40")])
def test_a_minus_drawn_as_a_line_is_no_tick_on_an_axis(has_axis, expected):
    pdf = Pdf().lines(["From"]).lines(["40"], x=104)
    pdf.canvas.lines([(98.5, 703, 103, 703), *([(98.5, 600, 98.5, 750)] if has_axis else [])])
    assert " ".join(pdf.text().split()) == expected
