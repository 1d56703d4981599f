"""PDF."""

import pypdfium2

from longread.document import Document, Page
from longread.sources.limits import Refusal
from longread.sources.typeset import TextBuilder


def read(data: bytes, password: str | None) -> Document:
    try:
        pdf = pypdfium2.PdfDocument(data, password)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Refusal("encrypted; give its password with --password") from error
        raise
    builder = TextBuilder()
    for index, page in enumerate(pdf):
        builder.mark(index)
        builder.flow(page.get_textpage().get_text_range() + "\n")
    text = builder.text()
    pages = tuple(Page(builder.offsets.get(index, len(text)), str(index + 1)) for index in range(len(pdf)))
    return Document(text, "typeset", pages, protected=password is not None)
