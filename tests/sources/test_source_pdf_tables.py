from io import BytesIO

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table
from source_builders import HARBOUR, ORCHARD, RAILWAY, Pdf, read, wrapped

NORMAL = getSampleStyleSheet()["Normal"]
RULINGS = {
    "none": [],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "ends": [("LINEABOVE", (0, 0), (-1, 0), 1, "black"), ("LINEBELOW", (0, -1), (-1, -1), 1, "black")],
    "walls": [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")],
}
STATEMENT = [
    ["Date", "Item", "Paid out", "Paid in", "Notes"],
    ["3 May", "Rope", "120.00", "", ""],
    ["4 May", "Refund", "", "98 452", ""],
    ["", "Paint", "60.00", "", ""],
    ["9 May", "Berth", "", "", ""],
    ["Total", "", "180.00", "98 452", ""],
]
any_ruling = pytest.mark.parametrize("ruling", RULINGS)
any_alignment = pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])


def written(rows):
    return "\n".join(map("\t".join, rows))


def typeset(rows, widths, style, **options):
    """The table's text. It stands between two paragraphs, from which blank lines must part it."""
    buffer = BytesIO()
    table = Table(rows, widths, style=style, spaceBefore=12, spaceAfter=12, **options)
    SimpleDocTemplate(buffer).build([Paragraph(HARBOUR, NORMAL), table, Paragraph(RAILWAY, NORMAL)])
    text = read(buffer.getvalue()).text
    assert text.startswith(f"{HARBOUR}\n\n")
    assert text.endswith(f"\n\n{RAILWAY}")
    return text[len(HARBOUR) + 2 : -len(RAILWAY) - 2]


def placed(rows, xs, by_column=False, pitch=14, y=700, pdf=None, size=10):
    cells = [(row, column) for row in range(len(rows)) for column in range(len(xs))]
    pdf = pdf or Pdf()
    for row, column in sorted(cells, key=lambda cell: cell[::-1]) if by_column else cells:
        pdf.lines([rows[row][column]], xs[column], y - pitch * row, size)
    return pdf


@any_ruling
@any_alignment
@pytest.mark.parametrize("heading_align", ["LEFT", "CENTER"])
def test_empty_cells_keep_their_places(ruling, align, heading_align):
    style = [*RULINGS[ruling], ("ALIGN", (2, 1), (-1, -1), align), ("ALIGN", (0, 0), (-1, 0), heading_align)]
    assert typeset(STATEMENT, [70] * 5, style) == written(STATEMENT)


@any_ruling
@any_alignment
def test_a_header_of_two_tiers_is_folded(ruling, align):
    body = [["North", "1", "", "3", "4,000", "5"], ["South", "16", "7", "8", "", "10"]]
    rows = [["Port", "Imports", "", "", "Exports", ""], ["", "Fish", "Oil", "Timber", "Fish", "Salt"], *body]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (3, 0)), ("SPAN", (4, 0), (5, 0))]
    style = [*RULINGS[ruling], *spans, ("ALIGN", (1, 1), (-1, -1), align), ("ALIGN", (1, 0), (-1, 0), "CENTER")]
    header = ["Port", "Imports Fish", "Imports Oil", "Imports Timber", "Exports Fish", "Exports Salt"]
    assert typeset(rows, [70] * 6, style) == written([header, *body])


@any_ruling
def test_years_set_flush_left_head_their_quarters(ruling):
    body = [["North", "1", "2", "3", "4"], ["South", "5", "6", "7", "8"]]
    rows = [["", "2020", "", "2021", ""], ["Port", "Q1", "Q2", "Q1", "Q2"], *body]
    style = [*RULINGS[ruling], ("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
    assert typeset(rows, [70] * 5, style) == written([["Port", "2020 Q1", "2020 Q2", "2021 Q1", "2021 Q2"], *body])


@pytest.mark.parametrize("valign", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_merged_cell_goes_to_its_first_row_and_column(valign):
    rows = [["Port", "Item", "Count", "Cost"], ["North", "Rope", "3", "120"], ["", "Paint", "7", "300"]]
    rows += [["South", "Tar", "1", "15"], ["Total", "", "", "435"]]
    spans = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 4), (2, 4)), ("ALIGN", (0, 4), (0, 4), "RIGHT")]
    assert typeset(rows, [80] * 4, [*RULINGS["grid"], *spans, ("VALIGN", (0, 0), (-1, -1), valign)]) == written(rows)


@any_ruling
@pytest.mark.parametrize("valign", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_cells_stay_whole(ruling, valign):
    rows = [["Place", "History", "Fee"], ["Old North Harbour Wall", ORCHARD, "120"], ["Station", "Closed.", ""]]
    rows += [["Market", RAILWAY[:130], "80"]]
    cells = [[Paragraph(cell, NORMAL) for cell in row] for row in rows]
    assert typeset(cells, [70, 260, 60], [*RULINGS[ruling], ("VALIGN", (0, 0), (-1, -1), valign)]) == written(rows)


@any_ruling
def test_a_table_of_words_keeps_its_rows(ruling):
    rows = [["Boat", "Owner", "Insured"], ["Heron", "Ann Lee", "yes"], ["Tern", "", "no"], ["Gull", "Bo Chan", "yes"]]
    assert typeset(rows, [90] * 3, RULINGS[ruling]) == written(rows)


@any_ruling
@pytest.mark.parametrize("repeated", [0, 1])
def test_rows_over_the_page_stay_under_a_header(ruling, repeated):
    header = ["Boat", "Length", "Fee"]
    body = [[f"Heron {chr(65 + n % 26)}", f"{n}.5", str(7 * n)] for n in range(60)]
    tables = typeset([header, *body], [90] * 3, RULINGS[ruling], repeatRows=repeated).split("\n\n")
    assert [table.split("\n")[0] for table in tables] == ["\t".join(header)] * (1 + repeated)
    assert [row.split("\t") for table in tables for row in table.split("\n")[1:]] == body


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        STATEMENT,
        [["Name:", "Grey Heron"], ["Owner:", ""], ["Port:", "Eastport"], ["Flag:", "Red"]],
        [["Word", "Meaning"], *([f"Term {chr(90 - n % 7)}", f"Sense {chr(90 - n % 5)}"] for n in range(30))],
        [["Item", "Cost"], *([f"Repair of the deck on berth {n}", f"{n},200"] for n in range(1, 9))],
    ],
    ids=["sparse", "labels", "long", "wordy"],
)
def test_the_order_of_drawing_does_not_cut_a_table(rows, by_column):
    xs = [72, 140, 220, 300, 380] if len(rows[0]) > 2 else [72, 300]
    assert placed(rows, xs, by_column).text() == written(rows)


def test_wrapped_cells_drawn_line_by_line_without_rules():
    lines = [["Plan", "Cover", "Excess"], ["Basic harbour", "Damage to the hull while", "500"]]
    lines += [["plan", "moored at the quay", ""], ["Full", "Theft within twelve", "200"], ["", "miles", ""]]
    rows = [lines[0], ["Basic harbour plan", "Damage to the hull while moored at the quay", "500"]]
    assert placed(lines, [72, 190, 380]).text() == written([*rows, ["Full", "Theft within twelve miles", "200"]])


def test_currency_signs_and_dot_leaders_make_no_columns():
    lines = [
        ["", "", "2021", "", "2020"],
        ["Sales " + "." * 30, "$", "1,200", "$", "900"],
        ["Costs", "", "(70)", "", "5"],
    ]
    expected = [["", "2021", "2020"], ["Sales", "$1,200", "$900"], ["Costs", "(70)", "5"]]
    assert placed(lines, [72, 250, 280, 330, 360]).text() == written(expected)


def test_figures_that_nearly_touch_are_two_cells():
    rows = [["Port", "In", "Out"], ["North", "1,200", "3,400"], ["South", "5,600", "7,800"]]
    assert placed(rows, [72, 150, 182]).text() == written(rows)


def test_two_tables_with_other_columns_stay_apart():
    details = [["Customer:", "Alder Bakery"], ["Date:", "3 May 2021"]]
    items = [["Item", "Count", "Cost"], ["Flour", "3", "120"], ["Yeast", "1", "15"]]
    pdf = placed(items, [72, 250, 350], y=658, pdf=placed(details, [72, 160]))
    assert pdf.text() == f"{written(details)}\n\n{written(items)}"


@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_in_one_column_of_a_page(ruled):
    rows = [["Port", "Boats"], ["North", "41"], ["South", "7"], ["West", "12"]]
    pdf = placed(rows, [76, 200], pitch=12, y=628, pdf=Pdf().lines(wrapped(HARBOUR, 220)))
    if ruled:
        pdf.canvas.grid([72, 190, 280], [637 - 12 * n for n in range(5)])
    prose = f"{ORCHARD} {RAILWAY} {ORCHARD}"
    assert pdf.lines(wrapped(prose, 220), x=320).text() == f"{HARBOUR}\n\n{written(rows)}\n\n{prose}"


def test_rules_around_columns_of_prose_make_no_table():
    prose = f"{HARBOUR} {ORCHARD} {RAILWAY} {HARBOUR}"
    pdf = Pdf().lines(["Town news"], y=730).lines(["May"], x=320, y=730)
    pdf.canvas.grid([60, 305, 550], [745, 720, 400])
    assert pdf.lines(wrapped(prose, 220)).lines(wrapped(prose, 220), x=320).text().count(prose) == 2


def test_headings_turned_on_their_side():
    pdf = placed([["Boat", "", ""], ["Heron", "1", "2"], ["Tern", "3", "4"]], [76, 154, 184], pitch=20, y=606)
    pdf.canvas.grid([72, 150, 180, 210], [660, 600, 580, 560])
    pdf.canvas.rotate(90)
    pdf.lines(["Masts"], x=604, y=-168).lines(["Crew"], x=604, y=-198)
    assert pdf.text() == "Boat\tMasts\tCrew\nHeron\t1\t2\nTern\t3\t4"


def test_a_ruled_table_on_a_turned_page():
    pdf = Pdf()
    pdf.canvas.rotate(90)
    placed([["Plan", "Cover"], ["Basic", "Hull And"], ["Plan", "Mast"], ["Full", "All"]], [76, 204], y=-100, pdf=pdf)
    pdf.canvas.grid([72, 200, 300], [-89, -103, -131, -145])
    assert pdf.text() == "Plan\tCover\nBasic Plan\tHull And Mast\nFull\tAll"


def test_rows_set_close_in_groups_stay_rows():
    rows = [["1", "Harbour", "2"], ["", "Walls", "3"], ["", "Boats", "7"], ["2", "Orchard", "9"], ["", "Pears", "11"]]
    pdf = placed(rows[3:], [72, 110, 300], pitch=12, y=650, pdf=placed(rows[:3], [72, 110, 300], pitch=12))
    assert pdf.text() == written(rows)


def test_a_stretched_line_in_a_cell_makes_no_columns():
    first, second = wrapped(HARBOUR, 300)[:2], wrapped(ORCHARD, 300)[1]
    pdf = Pdf().lines(["Wall"]).lines(first, x=140).lines(["Trees"], y=670)
    pdf.lines(["Pears"], 140, 670).lines(["And"], 270, 670).lines(["Plums"], 400, 670).lines([second], 140, 658)
    assert pdf.text() == written([["Wall", " ".join(first)], ["Trees", f"Pears And Plums {second}"]])


def test_a_tall_cell_in_a_table_of_one_row():
    pdf = Pdf().lines(["Orchard"], y=682).lines(wrapped(ORCHARD, 250), x=140).lines(["80"], x=420, y=682)
    assert pdf.text() == f"Orchard\t{ORCHARD}\t80"


def test_text_that_overflows_its_cell_does_not_mingle_with_the_next():
    rows = [["Item", "Cost"], ["Paid against bill 197 of 29.01.2016 in full", "1074"], ["Rope", "15"]]
    assert "Paid against bill 197 of 29.01.2016 in full 1074" in " ".join(placed(rows, [72, 190]).text().split())


def test_rows_far_apart_keep_their_columns():
    assert placed(STATEMENT, [72, 140, 220, 300, 380], pitch=45).text() == written(STATEMENT)


def test_the_boxes_of_a_form_keep_label_and_value_together():
    pdf = placed([["First name", "Last name"], ["Port", "Boats"]], [74, 252], y=711, pitch=30)
    placed([["Ann", "Lee"], ["Eastport", "2"]], [74, 252], y=696, pitch=30, pdf=pdf, size=13)
    pdf.canvas.grid([72, 250, 430], [722, 692, 662])
    assert pdf.text() == "First name Ann\tLast name Lee\nPort Eastport\tBoats 2"


def test_a_merged_cell_that_is_taller_than_its_rows():
    rows = [["Port", "Item", "Cost"], ["Old\nNorth\nHarbour\nWall\nQuay", "Rope", "120"], ["", "Paint", "300"]]
    style = [*RULINGS["grid"], ("SPAN", (0, 1), (0, 2)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    assert typeset(rows, [80] * 3, style) == "Port\tItem\tCost\nOld North Harbour Wall Quay\tRope\t120\n\tPaint\t300"
