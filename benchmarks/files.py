"""Checks extracted text against a folder's expected.jsonl: phrases, their order, their pages, and refusals.

Usage: python benchmarks/files.py FOLDER

Each line names a `file` and has some of:

  must_contain      phrases in reading order, with any white space between words; `page` may give the page of each
  must_not_contain  strings, exactly as written
  must_match        a regular expression
  must_name_page    a page that is named as unread, unless the file is refused
  must_refuse       the file is refused
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from longread.errors import SourceError
from longread.sources import SourceFile, formats, parse


def failures(folder: Path, expected: dict[str, Any]) -> Iterator[str]:
    file = SourceFile(str(folder / expected["file"]), in_folder=False, piped=False)
    data = file.read()
    try:
        document = parse(file, data)
    except SourceError as error:
        if "must_refuse" not in expected and "must_name_page" not in expected:
            yield f"refused: {error.cause}"
        return
    if "must_refuse" in expected:
        yield "read, though it must be refused"
        return
    if "must_name_page" in expected and expected["must_name_page"] not in document.unread_pages:
        yield f"page {expected['must_name_page']} is not named as unread"
    if "must_match" in expected and not re.search(expected["must_match"], document.text):
        yield f"no match: {expected['must_match']}"
    yield from (f"present: {text!r}" for text in expected.get("must_not_contain", ()) if text in document.text)
    position = 0
    for number, phrase in enumerate(expected.get("must_contain", ())):
        pattern = re.compile(r"\s+".join(map(re.escape, phrase.split())))
        match = pattern.search(document.text, position)
        if match is None:
            yield f"{'out of order' if pattern.search(document.text) else 'missing'}: {phrase}"
            continue
        position = match.start()
        if "page" in expected and (page := document.page_at(position)) != expected["page"][number]:
            yield f"on page {page}, not {expected['page'][number]}: {phrase}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    lines = (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    files = [json.loads(line) for line in lines if line.strip()]
    passed = 0
    # The expectations describe a plain install, in which a scan is refused.
    with patch.object(formats, "ocr_installed", return_value=False):
        for expected in files:
            found = list(failures(folder, expected))
            passed += not found
            print("FAIL" if found else "ok  ", expected["file"], *(f"\n     {failure}" for failure in found))
    print(f"{passed} of {len(files)} files as expected")
    return 0 if passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
