"""Pages that hold a picture of text, and reading them with the optional OCR library."""

from functools import cache
from statistics import median
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources.limits import Refusal
from longread.sources.pdf.geometry import PageText, Span
from longread.sources.typeset import one_line

_STAMP_MARGIN = 0.12  # of the page's height: where scanners and archives stamp a line of real text
_LONGEST_STAMP = 300
_FEWEST_OUTLINES = 200  # text converted to curves is a path for each letter
_FATAL_ONLY = 4
_DOTS_PER_INCH = 200
_LONGEST_SIDE = 2400  # in pixels


def is_scanned(page: pypdfium2.PdfPage, text: PageText) -> bool:
    is_stamp = sum(len(span.text) for span in text.spans) < _LONGEST_STAMP
    if not is_stamp or not all(text.is_near_edge(span, _STAMP_MARGIN) for span in text.spans):
        return False
    picture_area, area, outlines = 0.0, 0.0, 0
    for item in page.get_objects():
        if item.level == 0:
            left, bottom, right, top = item.get_bounds()
            area = (right - left) * (top - bottom)
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            # The bounds of an image inside a form are not in the page's units, so the form's stand for them.
            picture_area, area = picture_area + area, 0.0
        outlines += item.type == pdfium.FPDF_PAGEOBJ_PATH
    share = picture_area / max(page.get_width() * page.get_height(), 1)
    return share > (0.4 if text.spans else 0.05) or outlines > _FEWEST_OUTLINES or text.is_garbled


@cache
def _engine() -> Any:
    try:
        import onnxruntime
        from rapidocr import RapidOCR
    except ImportError as error:
        raise Refusal(f"scanned, and the OCR library does not load ({one_line(str(error))})") from error
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)  # it writes straight to standard error

    # The check for upside-down lines turns over upright ones too, and they come out as noise.
    return RapidOCR(
        params={"Global.use_cls": False, "Global.log_level": "critical", "Global.max_side_len": _LONGEST_SIDE}
    )


def recognize(page: pypdfium2.PdfPage) -> PageText:
    scale = min(_DOTS_PER_INCH / 72, _LONGEST_SIDE / max(page.get_size()))
    result = _engine()(page.render(scale=scale).to_pil())
    spans = []
    for order, (box, found) in enumerate(zip(result.boxes, result.txts, strict=True) if result.txts else []):
        (left, top), (right, _), _, (_, bottom) = (box / scale).tolist()
        if text := one_line(found):
            spans.append(Span(text, left, right, float(box[:, 1].mean()) / scale, max(0.8 * (bottom - top), 1), order))
    # A box's height depends on the letters in it, and would pass for a change of font.
    usual = median(span.size for span in spans) if spans else 0
    for span in spans:
        span.size = usual if 0.6 * usual < span.size < 1.4 * usual else span.size
    return PageText(spans, 0.0, page.get_height())
