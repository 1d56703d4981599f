"""Documents inside an Office file: a pasted workbook, or a body that a report generator left in another format."""

import re
from importlib import import_module
from pathlib import PurePosixPath

from longread.sources.archive import ZIP_START, Archive, format_of
from longread.sources.notation import UNREAD_OBJECT
from longread.sources.office.package import Part
from longread.sources.signatures import format_by_start
from longread.sources.text import decode
from longread.sources.typeset import clean
from longread.text.document import Document

_READER_BY_SUFFIX = {".rtf": "rtf", ".mht": "mhtml", ".mhtml": "mhtml", ".htm": "html", ".html": "html"}
_UNREAD = Document(UNREAD_OBJECT, "typeset")


def read_object(part: Part | None) -> Document:
    """An object that another program draws. Most are in the old binary formats."""
    if part is None or not re.search(r"\.(doc|xls|ppt)[xm]$", part.path, re.IGNORECASE):
        return _UNREAD
    return _read_package(part.read(), part.archive)


def read_chunk(part: Part | None) -> Document:
    """An altChunk, which Word converts when it opens the file. Generators often give it a meaningless name."""
    if part is None:
        return _UNREAD
    data, suffix = part.read(), PurePosixPath(part.path).suffix.lower()
    if data.startswith(ZIP_START):
        return _read_package(data, part.archive)
    if reader := format_by_start(data) or _READER_BY_SUFFIX.get(suffix):
        return import_module(f"longread.sources.{'mhtml' if reader == 'mail' else reader}").read(data)
    text = decode(data)
    if suffix != ".txt" and text.lstrip().startswith("<"):
        return import_module("longread.sources.html").read(data)
    return Document(clean(text).strip(), "typeset")


def _read_package(data: bytes, outer: Archive) -> Document:
    found = format_of(data)
    if found not in ("docx", "pptx", "xlsx"):
        return _UNREAD
    return import_module(f"longread.sources.office.{found}").read(data, outer)
