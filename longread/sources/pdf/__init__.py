"""PDF. A page goes from words to spans, loses its furniture, is cut into columns, and becomes lines and paragraphs."""

from collections.abc import Iterator
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources import limits
from longread.sources.limits import Refusal
from longread.sources.pdf.assembly import Assembly
from longread.sources.pdf.columns import regions
from longread.sources.pdf.continuation import rejoined
from longread.sources.pdf.furniture import remove_furniture
from longread.sources.pdf.geometry import PageText, usual_size
from longread.sources.pdf.lines import lines_of
from longread.sources.pdf.paragraphs import Paragraph, paragraphs_of
from longread.sources.pdf.scans import is_scanned, recognize
from longread.sources.pdf.structure import Structure
from longread.sources.pdf.words import read_words
from longread.text.document import Document


def read(data: bytes, password: str | None, use_ocr: bool) -> Document:
    pdf, needed_password = _open(data, password)
    with closing(pdf):
        if len(pdf) > limits.MAX_PAGES:
            raise Refusal(f"too large (over {limits.MAX_PAGES:,} pages)")
        structure = Structure(data, needed_password)
        structure.check_unpacked_size()
        results = [_read_page(pdf, index, use_ocr) for index in range(len(pdf))]
    pages = [page for page, _ in results]
    unread = tuple(number for number, (_, was_read) in enumerate(results, start=1) if not was_read)
    if unread and not any(page.spans for page, was_read in results if was_read):
        advice = (
            "and OCR found no text" if use_ocr else "with no readable text layer; to read it, install longread[ocr]"
        )
        raise Refusal(f"scanned, {advice}")
    remove_furniture(pages)
    assembly = Assembly(list(rejoined(list(_paragraphs(pages)))), len(pages))
    return Document(
        assembly.text,
        "typeset",
        pages=assembly.pages(structure.labels(len(pages))),
        sections=assembly.sections(structure.bookmarks()),
        unread_pages=unread,
        protected=needed_password is not None,
    )


def _open(data: bytes, password: str | None) -> tuple[pypdfium2.PdfDocument, str | None]:
    """Tries without the password first: one given for another file must not make this one count as protected."""
    for attempt in (None, password) if password else (None,):
        try:
            return pypdfium2.PdfDocument(data, attempt), attempt
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_SECURITY:
                raise Refusal("encrypted with DRM or a certificate, which longread cannot open") from error
            if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                raise
    raise Refusal(
        "encrypted, and the password is wrong" if password else "encrypted; give its password with --password"
    )


def _read_page(pdf: pypdfium2.PdfDocument, index: int, use_ocr: bool) -> tuple[PageText, bool]:
    """A page's text, and whether that is all there is to read on it."""
    try:
        page = pdf[index]
    except pypdfium2.PdfiumError as error:
        raise Refusal(f"damaged: page {index + 1} cannot be loaded") from error
    with closing(page):
        text = read_words(page)
        if not is_scanned(page, text):
            return text, True
        if use_ocr and (recognized := recognize(page)).spans:
            return recognized, True
        return text, False


def _paragraphs(pages: list[PageText]) -> Iterator[Paragraph]:
    body_size = usual_size(span for page in pages for span in page.spans)
    for index, page in enumerate(pages):
        for spans in (page.spans, *page.sideways):
            for rows in regions(spans):
                for paragraph in paragraphs_of(lines_of(rows, index), body_size):
                    paragraph.is_sideways = spans is not page.spans
                    yield paragraph
