from io import BytesIO
from itertools import zip_longest

import pytest
from hypothesis import given, settings, strategies
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table
from source_builders import HARBOUR, ORCHARD, RAILWAY, Pdf, mapped_pdf, read, wrapped

PROSE = f"{HARBOUR} {ORCHARD} {RAILWAY}"
TABLE = [
    ["Town", "Boats", "Main catch"],
    ["Aldmouth", "41", "herring"],
    ["Brayport", "7", "crab"],
    ["Carrow", "120", "cod"],
]


def draw_grid(pdf, columns, xs, order, y=700):
    cells = [(row, column) for column in range(len(columns)) for row in range(len(columns[column]))]
    for row, column in {"down": cells, "across": sorted(cells), "last first": sorted(cells, key=lambda c: -c[1])}[
        order
    ]:
        pdf.lines([columns[column][row]], xs[column], y - 12 * row)
    return pdf


@pytest.mark.parametrize("order", ["down", "across", "last first"])
@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_in_order_however_they_were_drawn(count, order):
    pitch = 480 // count
    lines = wrapped(PROSE, pitch - 14)
    height = -(-len(lines) // count)
    columns = [lines[start : start + height] for start in range(0, len(lines), height)]
    title = "A short history of the town and of the country around it"
    pdf = draw_grid(Pdf(), columns, [72 + pitch * n for n in range(count)], order).lines([title], y=740, size=18)
    assert pdf.text() == f"{title}\n\n{PROSE}"


def test_columns_with_lines_at_different_heights_and_a_wide_paragraph_below():
    pdf = Pdf().lines(wrapped(HARBOUR, 220)).lines(wrapped(ORCHARD, 220), x=310, y=706)
    assert pdf.lines(wrapped(RAILWAY, 460), y=600).text().replace("\n\n", " ") == PROSE


@pytest.mark.parametrize("order", ["down", "across"])
def test_table_rows_stay_together(order):
    pdf = draw_grid(Pdf(), list(zip_longest(*TABLE)), [72, 200, 300], order)
    assert pdf.text() == "\n".join(map("\t".join, TABLE))


def test_cells_that_wrap_are_not_interleaved():
    rows = [["Place", "History", "Today"], ["Harbour", HARBOUR, ORCHARD], ["Station", RAILWAY, "Closed."]]
    style, buffer = getSampleStyleSheet()["Normal"], BytesIO()
    SimpleDocTemplate(buffer).build([Table([[Paragraph(cell, style) for cell in row] for row in rows], [70, 190, 170])])
    assert read(buffer.getvalue()).text == "\n".join(map("\t".join, rows))


def test_a_margin_note_stays_out_of_the_sentence_beside_it():
    lines = wrapped(PROSE, 330)
    pdf = Pdf().lines(lines[:2]).lines(["See the map", "on the cover."], x=430, y=688, size=8).lines(lines[2:], y=676)
    assert pdf.text() == f"{PROSE}\n\nSee the map on the cover."


def test_paragraphs_are_found_by_space_and_by_indent():
    indented = wrapped(f"MM {RAILWAY}", 300)
    pdf = Pdf().lines(["The town"], y=730, font="Helvetica-Bold").lines(wrapped(HARBOUR, 300), y=718)
    pdf.lines(wrapped(ORCHARD, 300), y=660)
    y = 660 - 12 * len(wrapped(ORCHARD, 300))
    pdf.lines([indented[0][3:]], x=91, y=y).lines(indented[1:], y=y - 12)
    assert pdf.text().split("\n\n") == ["The town", HARBOUR, ORCHARD, RAILWAY]


def test_list_items_are_paragraphs_and_verse_keeps_its_lines():
    verse = ["The tide goes out,", "The boats lie down", "And all the lamps are lit", "Across the town"]
    pdf = Pdf().lines(wrapped(HARBOUR, 450)).lines(["1. Nets", "2. Ropes"], y=650).lines(verse, y=600)
    assert pdf.text().split("\n\n") == [HARBOUR, "1. Nets", "2. Ropes", "\n".join(verse)]


def test_a_sentence_runs_across_pages_past_headers_footers_and_page_numbers():
    lines, pdf = wrapped(PROSE, 250), Pdf()
    for number, start in enumerate(range(0, len(lines), 3), start=1):
        pdf.lines(["Town Guide" if number % 2 else f"Chapter {'AB'[number > 2]}"], y=760, size=9)
        pdf.lines([str(number + 10)], x=520, y=760, size=9).lines(lines[start : start + 3])
        pdf.lines([f"Printed locally, sheet {number} of 4"], y=40, size=8).page()
    document = read(pdf.data())
    assert document.text.replace("\n\n", " ") == PROSE
    assert all(part.endswith(".") for part in document.text.split("\n\n"))
    assert document.text[document.pages[1].start :].startswith(lines[3])


def test_headings_and_lone_lines_at_the_top_of_each_page_are_not_headers():
    pdf = Pdf()
    for number, text in enumerate([HARBOUR, ORCHARD, RAILWAY], start=1):
        pdf.lines([f"Chapter {number}"], y=740, size=16).lines(wrapped(text, 400)).page()
    for number in range(3):
        pdf.lines([f"This is note {number}."], y=740).page()
    text = pdf.text()
    assert (text.count("Chapter"), text.count("This is note")) == (3, 3)


def test_a_footnote_moves_out_of_a_running_sentence_and_keeps_its_page():
    lines, note = wrapped(f"{HARBOUR} {ORCHARD}", 300), "1 The parish register gives eleven."
    document = read(Pdf().lines(lines[:4], y=200).lines([note], y=100, size=8).page().lines(lines[4:]).data())
    assert document.text.split("\n\n") == [HARBOUR, note, ORCHARD]
    assert [document.page_at(document.text.index(part)) for part in (note, "Behind", "month")] == [1, 1, 2]


def test_line_numbers_in_the_margin_are_dropped():
    lines, pdf = wrapped(f"{PROSE} {PROSE}", 260), Pdf()
    for number, line in enumerate(lines, start=1):
        pdf.lines([str(number)], x=40, y=740 - 24 * number).lines([line], y=740 - 24 * number)
    assert pdf.text() == f"{PROSE} {PROSE}"


@pytest.mark.parametrize("first", [1, 1990])
@pytest.mark.parametrize(
    "entry", ["Grey Heron", "The harbour board met and raised the fees.", "the fees rose once more"]
)
def test_ranks_and_years_are_not_line_numbers(first, entry):
    pdf, numbers = Pdf(), range(first, first + 25)
    for row, number in enumerate(numbers):
        pdf.lines([str(number)], x=40, y=700 - 22 * row).lines([entry], x=90, y=700 - 22 * row)
    assert pdf.text() == "\n".join(f"{number}\t{entry}" for number in numbers)


def with_edge_lines(lines, y):
    pdf = Pdf()
    for line, text in zip(lines, [HARBOUR, ORCHARD, RAILWAY], strict=False):
        pdf.lines([line], y=y).lines(wrapped(text, 400), y=600).page()
    return pdf.text()


@pytest.mark.parametrize("y", [750, 40])
@pytest.mark.parametrize(
    "line", ["Invoice No. 104{}", "INV-000{}", "Question {}", "Total 48{}", "To pay: $75.00", "1,480.00"]
)
def test_numbers_that_belong_to_their_page_are_not_furniture(line, y):
    lines = [line.format(number) for number in (1, 2, 3)]
    assert [found for found in with_edge_lines(lines, y).split("\n\n") if len(found) < 30] == lines


@pytest.mark.parametrize("line", ["Page {} of 3", "Annual report {}", "Privacy policy | {}", "- {} -"])
def test_page_numbers_among_words_are_furniture(line):
    assert with_edge_lines([line.format(number) for number in (1, 2, 3)], 40) == f"{HARBOUR}\n\n{ORCHARD}\n\n{RAILWAY}"


def test_a_number_that_only_the_running_header_gives_is_kept_once():
    assert with_edge_lines(["Account 55012"] * 3, 750).count("Account 55012") == 1


def test_a_line_that_two_pages_share_is_text_unless_it_is_in_the_margin():
    assert [with_edge_lines(["Approved by the board"] * 2, y).count("Approved") for y in (130, 40)] == [2, 0]


@pytest.mark.parametrize("order", ["down", "across"])
@pytest.mark.parametrize("count", [2, 3])
def test_columns_of_two_lines(count, order):
    lines = wrapped(HARBOUR, 150)[: 2 * count]
    columns = [lines[start : start + 2] for start in range(0, len(lines), 2)]
    assert draw_grid(Pdf(), columns, [72, 236, 400], order).text() == " ".join(lines)


@pytest.mark.parametrize(
    ("head", "tail", "expected"),
    [
        ("exam-", "ple", "example"),
        ("with-", "out", "without"),
        ("well-", "known", "well-known"),
        ("state-of-", "the-art", "state-of-the-art"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("COVID-", "19", "COVID-19"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("co-", "operative, as every co-operative", "co-operative, as"),
        ("Zorb-", "lax", "Zorblax"),
    ],
)
def test_hyphens_at_line_ends(head, tail, expected):
    assert (
        f"was the {expected} " in Pdf().lines([f"What the town wanted was the {head}", f"{tail} that it saw."]).text()
    )


def test_two_english_words_are_no_evidence_in_another_language():
    lines = ["Die Fischer brachten ihre Netze jeden Abend zum Hand-", "werk zurück, damit sie geflickt werden konnten."]
    assert "Handwerk" in Pdf().lines(lines).text()


@pytest.mark.parametrize("vertical", [False, True])
def test_no_space_is_added_at_a_japanese_line_end(vertical):
    sentence = "港は大きな嵐の翌年に造られ、町の人々はそれ以来ずっと冬の海を恐れずに暮らしてきました。"
    font, pdf = UnicodeCIDFont("HeiseiMin-W3", isVertical=vertical), Pdf()
    font.fontName = font.name = f"Japanese-{vertical}"
    pdfmetrics.registerFont(font)
    for number, start in enumerate(range(0, len(sentence), 15)):
        x, y = (500 - 16 * number, 700) if vertical else (72, 700 - 16 * number)
        pdf.lines([sentence[start : start + 15]], x, y, font=font.fontName)
    assert pdf.text() == sentence


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("שלום עולם, זהו משפט."[::-1], "שלום עולם, זהו משפט."),
        ("مرحبا بالعالم الجميل"[::-1], "مرحبا بالعالم الجميل"),
        ("היא שפת תכנות."[::-1] + " New Basic " + "השפה"[::-1], "השפה New Basic היא שפת תכנות."),
        (".1948 " + "הנמל נבנה בשנת"[::-1], "הנמל נבנה בשנת 1948."),
        ("The words " + "שלום עולם"[::-1] + " are a greeting.", "The words שלום עולם are a greeting."),
        ("The ﬁrst oﬃce ﬂoor", "The first office floor"),
        ("A lone \ud800surrogate, a N\0UL and \U0001d400", "A lone surrogate, a N\ufffdUL and \U0001d400"),
        ("Sch¨on", "Schön"),
    ],
)
def test_characters_come_out_as_a_reader_sees_them(drawn, expected):
    assert read(mapped_pdf([drawn])).text == expected


def test_a_page_turned_on_its_side():
    pdf = Pdf()
    pdf.canvas.rotate(90)
    assert pdf.lines(wrapped(HARBOUR, 300), y=-100).text() == HARBOUR


def test_a_stamp_up_the_margin_stays_out_of_the_text():
    pdf = Pdf().lines(wrapped(HARBOUR, 300))
    pdf.canvas.rotate(90)
    assert pdf.lines(["Preprint of 3 May"], x=640, y=-40).text() == f"{HARBOUR}\n\nPreprint of 3 May"


def test_a_drop_capital_belongs_to_its_word():
    lines = wrapped(HARBOUR[1:], 280)
    assert Pdf().lines(["T"], y=688, size=28).lines(lines[:2], x=92).lines(lines[2:], y=676).text() == HARBOUR


def test_an_accent_drawn_after_the_rest_of_its_line():
    assert Pdf().lines(["Herr Brostrom kam."]).lines(["¨"], x=122.5).text() == "Herr Broström kam."


def test_an_address_and_an_initial_at_a_line_end():
    lines = [
        "The charts can all be found at https://www.",
        "example.org/maps and were drawn by J. M.",
        "D. Naylor in the spring.",
    ]
    assert Pdf().lines(lines).text() == f"{lines[0]}{lines[1]} {lines[2]}"


@settings(deadline=None, max_examples=60, derandomize=True)
@given(
    strategies.lists(
        strategies.tuples(
            strategies.sampled_from([40, 72, 310, 450]),
            strategies.integers(0, 12),
            strategies.sampled_from([8, 10, 10, 16]),
            strategies.sampled_from(["and so the tide went out", "The end.", "1. Nets", "41", "a"]),
            strategies.booleans(),
        ),
        min_size=1,
        max_size=30,
        unique_by=lambda piece: piece[:2],  # PDFium takes overprinted text for fake bold, and keeps one copy
    )
)
def test_whatever_the_layout_every_word_comes_out_once_and_on_its_page(pieces):
    pdf, page, pages = Pdf(), 1, {}
    for number, (x, row, size, words, ends_page) in enumerate(pieces):
        pdf.lines([f"{words} w{number}w"], x, 550 - 12 * row, size)
        pages[f"w{number}w"] = page
        if ends_page and number % 4 == 0:
            pdf.page()
            page += 1
    document = read(pdf.data())
    assert {word: document.text.count(word) for word in pages} == dict.fromkeys(pages, 1)
    assert {word: document.page_at(document.text.index(word)) for word in pages} == pages
