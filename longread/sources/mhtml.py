"""A web page saved as one file, with its style sheets and frames."""

from contextlib import suppress
from functools import partial
from urllib.parse import urljoin

from longread.sources.html import read_page
from longread.sources.mime import content_of, header, parse_message, text_of
from longread.sources.typeset import TextBuilder
from longread.text.document import Document


def read(data: bytes) -> Document:
    parts = list(parse_message(data).walk())
    sheets = {
        header(part, "Content-Location") or f"cid:{header(part, 'Content-ID').strip('<>')}": content_of(part)
        for part in parts
        if part.get_content_type() == "text/css"
    }
    pages = [part for part in parts if part.get_content_subtype() in ("html", "xhtml+xml")]
    builder = TextBuilder()
    for page in pages or [part for part in parts if part.get_content_type() == "text/plain"]:
        builder.append(read_page(text_of(page), partial(_style_sheet, sheets, header(page, "Content-Location"))))
    return builder.document()


def _style_sheet(sheets: dict[str, bytes], page_address: str, href: str) -> bytes:
    with suppress(ValueError):  # an address that is not well formed
        return sheets.get(href) or sheets.get(urljoin(page_address, href), b"")
    return b""
