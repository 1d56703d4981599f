"""PDF.

A page goes from glyphs to words to spans, and loses its furniture. Its framed tables are set aside, and the rest is cut
into columns, which become lines, further tables and paragraphs.
"""

from collections.abc import Iterator
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources import limits
from longread.sources.limits import Refusal
from longread.sources.pdf.annotations import read_annotations
from longread.sources.pdf.assembly import Assembly
from longread.sources.pdf.columns import regions
from longread.sources.pdf.continuation import rejoined
from longread.sources.pdf.frames import with_ruled_tables
from longread.sources.pdf.furniture import remove_furniture
from longread.sources.pdf.geometry import PageText, Rules, Span, usual_size
from longread.sources.pdf.headings import headings_among
from longread.sources.pdf.ligatures import UnnamedGlyphs
from longread.sources.pdf.lines import Line, lines_of
from longread.sources.pdf.paragraphs import Paragraph, paragraphs_of
from longread.sources.pdf.scans import has_only_stamps, is_scanned, with_recognized_text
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
        _refuse_placeholder(pdf, structure)
        pdf.init_forms()
        unnamed = UnnamedGlyphs()
        results = [_read_page(pdf, index, use_ocr, unnamed) for index in range(len(pdf))]
    pages = [page for page, _ in results]
    scanned = {index for index, (_, was_read) in enumerate(results) if not was_read}
    damaged = set(filter(structure.is_damaged, range(len(pages))))
    if damaged and not any(page.spans for page in pages):
        raise Refusal("damaged: the text of its pages cannot be unpacked")
    if scanned and all(has_only_stamps(page) if at in scanned else not page.spans for at, page in enumerate(pages)):
        advice = (
            "and OCR found no text" if use_ocr else "with no readable text layer; to read it, install longread[ocr]"
        )
        raise Refusal(f"scanned, {advice}")
    unnamed.spell_out(pages)
    remove_furniture(pages)
    body_size = usual_size(span for page in pages for span in page.spans)
    paragraphs = list(rejoined(list(_paragraphs(pages, body_size))))
    assembly = Assembly(paragraphs, len(pages))
    outline = assembly.sections_at_bookmarks(structure.bookmarks())
    return Document(
        assembly.text,
        "typeset",
        pages=assembly.pages(structure.labels(len(pages))),
        sections=outline or assembly.sections_at_headings(headings_among(paragraphs, body_size)),
        unread_pages=tuple(index + 1 for index in sorted(scanned | damaged)),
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


def _refuse_placeholder(pdf: pypdfium2.PdfDocument, structure: Structure) -> None:
    """The one page of these files only asks for another viewer."""
    kind = pdf.get_formtype()
    has_no_fields = kind == pdfium.FORMTYPE_XFA_FOREGROUND and len(pdf) == 1 and not structure.has_fields()
    if kind == pdfium.FORMTYPE_XFA_FULL or has_no_fields:
        raise Refusal("an XFA form, whose content is not on its pages; print it to a new PDF from Adobe Reader")
    if len(pdf) == 1 and structure.is_portfolio():
        raise Refusal("a PDF portfolio; save the files inside it, and give those")


def _load_page(pdf: pypdfium2.PdfDocument, index: int) -> pypdfium2.PdfPage:
    try:
        return pdf[index]
    except pypdfium2.PdfiumError as error:
        raise Refusal(f"damaged: page {index + 1} cannot be loaded") from error


def _read_page(pdf: pypdfium2.PdfDocument, index: int, use_ocr: bool, unnamed: UnnamedGlyphs) -> tuple[PageText, bool]:
    """A page's text, and whether that is all there is to read on it."""
    page = _load_page(pdf, index)
    annotations = read_annotations(page)
    if annotations.stamped_from is not None:
        page.close()
        page = _load_page(pdf, index)
    with closing(page):
        text, drawings = read_words(page, annotations, unnamed)
        if not is_scanned(page, text, drawings):
            return text, True
        if use_ocr and (recognized := with_recognized_text(page, text)):
            return recognized, True
        return text, False


def _paragraphs(pages: list[PageText], body_size: float) -> Iterator[Paragraph]:
    overlays: set[str] = set()
    for index, page in enumerate(pages):
        for spans in (page.spans, *page.sideways):
            is_aside = spans is not page.spans
            rules = Rules() if is_aside else page.rules
            for rows in regions(with_ruled_tables(spans, rules)):
                for paragraph in paragraphs_of(lines_of(rows, index, rules), body_size):
                    paragraph.is_aside = is_aside
                    yield paragraph
        for text in page.overlays:
            if text not in overlays:  # a watermark is on every page, and once is enough
                overlays.add(text)
                yield Paragraph([Line(Span(text, 0, 0, page.bottom, body_size, 0), index)], is_aside=True)
