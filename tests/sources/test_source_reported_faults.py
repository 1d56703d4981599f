"""Small files, each built to show one way in which document readers go wrong. The expectations are model-labelled."""

import json
import re
from pathlib import Path

import pytest
from source_builders import read

FOLDER = Path(__file__).parent / "faults"
CASES = [json.loads(line) for line in (FOLDER / "office.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_text_is_what_a_reader_sees(case):
    text = read((FOLDER / case["file"]).read_bytes(), case["file"]).text
    assert re.search(".*".join(map(re.escape, case["must_contain"])), " ".join(text.split()))
    assert [phrase for phrase in case.get("must_not_contain", []) if phrase in text] == []
    assert re.search(case.get("must_match", ""), text)
