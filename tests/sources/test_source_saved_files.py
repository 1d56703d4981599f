"""One text, one workbook and one deck, each in several formats. LibreOffice saved all but the XLSX and the PPTX."""

from pathlib import Path

import pytest
from source_builders import read, refusal, titled

from longread.sources import limits

FOLDER = Path(__file__).parent / "saved"
LEASE = """Article I Lease

The tank holds 10⁶ litres of H₂O on the 1st. The fee is [struck out: 40] 55 €. Boats: 48 in all. Гавань 港 😀 −40 50 µg.

1. Rent

1.1 Due monthly.

(a) in cash

Between.

Boxed.

2. Notice

2.1 Either side.

Bullet

Article II Costs

\tGoods\tCrates
North\tRope and net\t12
North\tPaint\t
Total\t\t19

"""


def saved(name):
    return read((FOLDER / name).read_bytes(), "-")


@pytest.mark.parametrize("name", ["lease.docx", "lease.odt", "lease.rtf"])
def test_a_text_reads_the_same_in_every_format(name):
    document = saved(name)
    assert document.text.startswith(LEASE)
    assert document.text.endswith("Berth: South quay\n\nAdd 1/2 litre.\n\nCounted in May.")
    assert [section.title for section in document.sections] == ["Article I Lease", "Article II Costs"]


@pytest.mark.parametrize("name", ["budget.xlsx", "budget.ods"])
def test_a_workbook_shows_its_values_and_cites_the_sheet_and_row(name):
    document = saved(name)
    assert document.text.startswith("Costs\n\nBudget 2024\n\nItem\tValue\tNote\nr5\t12.5%\t10⁶ l\nr6\t$1,234.50\t")
    assert "\nr8\t00042\t#DIV/0!\nr9\t2024-02-01\t[struck out: 40]\nr10\t2024-02-01\t\n" in document.text
    assert "\nr11\t36:00\tboth\nr12\t0.3\tboth\n" in document.text
    assert "\nr16\t12345678901234\t\nr17\tTRUE\t\nr18\t2.68\t\nr19\t-5\t\n" in document.text
    assert titled(document) == [("sheet Costs", "Costs"), ("sheet Hid (hidden)", "Hid")]
    places = [document.place_at(document.text.index(word)) for word in ("Costs", "12.5%", "last", "Boxed", "secret")]
    assert places == [None, "row 5", "row 31", None, "row 1"]


@pytest.mark.parametrize("name", ["deck.pptx", "deck.odp"])
def test_a_deck_cites_the_slide(name):
    document = saved(name)
    assert document.text.startswith("Pier\n\nHolds 10⁶\n\nNotes: Say slowly.\n\n\tA\tB\nTotal\t\t9\n\n")
    assert "\n\n\t2021\nN\t" in document.text
    assert titled(document) == [("slide 1: Pier", "Pier"), ("slide 3", "\tA\tB")]


def test_a_chart_shows_its_figures_in_their_format():
    assert saved("deck.pptx").text.endswith("\t2021\nN\t10%\nS\t20%")


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_a_file_cut_short_or_too_large_is_refused(path, monkeypatch):
    data = path.read_bytes()
    assert refusal(data[: len(data) // 2], path.name).startswith("damaged")
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 2000)
    assert refusal(data, path.name).startswith("too large")
