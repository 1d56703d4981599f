import json
from dataclasses import asdict

import pytest
from office_builders import open_document, xlsx
from source_builders import read, refusal

from longread.corpus.ingest import _decode


def body(data):
    return read(data).text.removeprefix("Costs\n\n")


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        ("1234", "[$-409]#,##0", "1,234"),
        ("-3.5", "0.00\\ [$€-407];[Red]0.00\\ [$€-407]", "-3.50 €"),
        ("45323.5", "m/d/yy\\ h:mm", "2024-02-01 12:00"),
        ("45323", "[$-409]mmmm\\ yyyy", "February 2024"),
        ("0.30000000000000004", "General", "0.3"),
        ("1e300", "yyyy-mm-dd", "1e300"),
    ],
)
def test_number_formats(value, code, expected):
    styles = f'<numFmts><numFmt numFmtId="164" formatCode="{code}"/></numFmts><cellXfs><xf numFmtId="164"/></cellXfs>'
    assert body(xlsx([f"<c><v>{value}</v></c>"], styles=styles)) == expected


def test_dates_counted_from_1904():
    data = xlsx([[0]], styles='<cellXfs><xf numFmtId="14"/></cellXfs>', settings='<workbookPr date1904="1"/>')
    assert body(data) == "1904-01-01"


def test_a_formula_without_a_result_is_shown_and_an_empty_result_is_not():
    row = '<c><f>SUM(B1:B9)</f><v/></c><c t="str"><f>""</f><v/></c><c><f>1+1</f><v>2</v></c>'
    assert body(xlsx([row])) == "=SUM(B1:B9)\t2"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["Title"], ["Item", "Cost"], ["Deck", 420]], "Title\n\nItem\tCost\nDeck\t420"),
        ([["", "Cost"], ["Deck", 420]], "\tCost\nDeck\t420"),
        ([["Item", "Cost"], [], ["Deck", 4], [], ["Extras"], ["Rope", 7]], "Item\tCost\nDeck\t4\nExtras\t\nRope\t7"),
        ([["A", "B"], ["x", 1], [], ["Next"], ["C", 2021], ["y", 2]], "A\tB\nx\t1\n\nNext\n\nC\t2021\ny\t2"),
        ([["By", "Ann"], [], ["A", "B", "C"], ["x", "y", "z"]], "By\tAnn\n\nA\tB\tC\nx\ty\tz"),
    ],
)
def test_the_header_is_the_first_row_of_each_table(rows, expected):
    assert body(xlsx(rows)) == expected


def test_a_far_cell_and_a_merge_over_the_whole_sheet_cost_nothing():
    rows = [["Item", "Cost"], '<c r="A2"><v>1</v></c><c r="XFD2"><v>2</v></c>']
    data = xlsx(rows, '<mergeCells><mergeCell ref="A2:A1048576"/></mergeCells>')
    assert body(data) == "Item\tCost\t\n1\t\t2"


def test_repeated_cells_and_rows_in_ods():
    def sheet(repeats):
        empty = '<b:table-row b:number-rows-repeated="999999"><b:table-cell b:number-columns-repeated="999"/>'
        row = f'<b:table-row b:number-rows-repeated="{repeats}"><b:table-cell b:number-columns-repeated="2">'
        rows = f"{empty}</b:table-row>{row}<t:p>7</t:p></b:table-cell></b:table-row>"
        return open_document("spreadsheet", f'<b:table b:name="Costs">{rows}</b:table>')

    document = read(sheet(2))
    assert (document.text, document.place_at(len(document.text) - 1)) == ("Costs\n\n7\t7\n7\t7", "row 1000001")
    assert refusal(sheet(900_000_000)).startswith("too large")


def test_places_survive_the_cache_and_older_entries_have_none():
    document = read(xlsx([["Item", "Cost"], ["Deck", 420]]))
    fields = asdict(document)
    assert _decode(json.dumps(fields).encode()) == document
    del fields["place_starts"], fields["place_names"]
    assert _decode(json.dumps(fields).encode()).place_at(10) is None
