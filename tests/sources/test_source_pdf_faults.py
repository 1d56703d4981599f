"""Small files that each show one way to misread a PDF. The expectations are model-labelled."""

import json
from pathlib import Path

import pytest
from files import failures

from longread.sources import formats

FOLDER = Path(__file__).parent / "faults"
CASES = [json.loads(line) for line in (FOLDER / "pdf.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("expected", CASES, ids=lambda case: case["file"])
def test_file_is_read_as_expected(expected, monkeypatch):
    monkeypatch.setattr(formats, "ocr_installed", lambda: False)
    assert list(failures(FOLDER, expected)) == []
