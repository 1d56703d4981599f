"""Pages that hold a picture of text, and reading them with the optional OCR library."""

from dataclasses import replace
from functools import cache
from statistics import median
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources.limits import Refusal
from longread.sources.pdf.drawings import Drawings, objects_of
from longread.sources.pdf.geometry import Box, PageText, Span, collide, turned
from longread.sources.typeset import one_line

_STAMP_MARGIN = 0.12  # of the page's height: where scanners and archives stamp a line of real text
_LONGEST_STAMP = 300
_FEWEST_OUTLINES = 200  # text converted to curves is a path for each letter
_SMALLEST_PICTURE = 0.15  # of the page
_TEXT_LAYER = 0.08  # the share of a picture that real text covers when it is a background, or was recognized before
_FATAL_ONLY = 4
_DOTS_PER_INCH = 200
_LONGEST_SIDE = 2400  # in pixels, as are the next three
_GLANCE_SIDE = 1100
_STRIP = 96
_LINE_HEIGHTS = (4, 40)
# Pieces of lines, each a strip wide. Amid real text it takes more, since the labels of a chart are no loss.
_FEWEST_PIECES, _FEWEST_PIECES_AMID_TEXT = 3, 30


def has_only_stamps(text: PageText) -> bool:
    return sum(len(span.text) for span in text.spans) < _LONGEST_STAMP


def is_scanned(page: pypdfium2.PdfPage, text: PageText, drawings: Drawings) -> bool:
    """Whether some of the page's writing is only a picture."""
    paper = turned(text.turn, *page.get_bbox())
    area = sum(_area(_clipped(picture, paper)) for picture in drawings.pictures)
    share, is_sparse = area / max(_area(paper), 1), has_only_stamps(text)
    has_outlines = drawings.path_count > _FEWEST_OUTLINES
    is_bare = is_sparse and all(text.is_near_edge(span, _STAMP_MARGIN) for span in text.spans)
    if text.is_garbled or (is_bare and (share > (0.4 if text.spans else 0.05) or has_outlines)):
        return True
    boxes = [_box_on_page(span, text) for span in text.spans]
    if is_sparse and has_outlines and _written_pieces(page, text.turn, [paper], boxes) >= _FEWEST_PIECES_AMID_TEXT:
        return True
    if share < _SMALLEST_PICTURE:
        return False
    covered = sum(_area(box) for box in boxes if any(picture.holds(*box.centre) for picture in drawings.pictures))
    if not is_sparse and covered > _TEXT_LAYER * area:
        return False
    fewest = _FEWEST_PIECES if is_sparse and share > 0.4 else _FEWEST_PIECES_AMID_TEXT
    return _written_pieces(page, text.turn, drawings.pictures, boxes) >= fewest


def _area(box: Box) -> float:
    return max(box.width, 0) * max(box.height, 0)


def _clipped(box: Box, to: Box) -> Box:
    return Box(max(box.left, to.left), min(box.right, to.right), max(box.top, to.top), min(box.bottom, to.bottom))


def _box_on_page(span: Span, text: PageText) -> Box:
    return span.box._replace(left=-span.right, right=-span.left) if text.is_mirrored else span.box


def _rendered(page: pypdfium2.PdfPage, turn: int, scale: float, **options: Any) -> pypdfium2.PdfBitmap:
    """With text that is turned so many quarters upright."""
    rotation = (90 * turn - page.get_rotation()) % 360
    return page.render(scale=scale, rotation=rotation, draw_annots=False, may_draw_forms=False, **options)


def _written_pieces(page: pypdfium2.PdfPage, turn: int, pictures: list[Box], real_text: list[Box]) -> int:
    """Writing, unlike a photograph, is thin bands of sharp edges with plain paper between them."""
    paper, scale = turned(turn, *page.get_bbox()), _GLANCE_SIDE / max(page.get_size())
    grey = _rendered(page, turn, scale, grayscale=True).to_numpy().astype(np.int16)
    grey = grey.reshape(grey.shape[:2])
    wanted = np.zeros(grey.shape, bool)
    for boxes, value, margin in ((pictures, True, 0), (real_text, False, 2)):
        for box in (_clipped(box, paper) for box in boxes):
            top, bottom, left, right = (
                max(round(place * scale) + step, 0)
                for place, step in (
                    (box.top - paper.top, -margin),
                    (box.bottom - paper.top, margin),
                    (box.left - paper.left, -margin),
                    (box.right - paper.left, margin),
                )
            )
            wanted[top:bottom, left:right] = value
    edges = (np.abs(grey[:, 2:] - grey[:, :-2]) > 50) & wanted[:, 1:-1]
    return max(_bands(edges), _bands(((np.abs(grey[2:] - grey[:-2]) > 50) & wanted[1:-1]).T))


def _bands(edges: np.ndarray) -> int:
    """Counted in narrow strips, so that the lines of a crooked scan stay apart."""
    count = in_bands = 0
    for start in range(0, edges.shape[1], _STRIP):
        per_row = edges[:, start : start + _STRIP].sum(axis=1)
        changes = np.flatnonzero(np.diff(per_row > 8, prepend=False, append=False))
        for top, bottom in zip(changes[::2], changes[1::2], strict=True):
            if _LINE_HEIGHTS[0] <= bottom - top <= _LINE_HEIGHTS[1] and per_row[top:bottom].max() > 24:
                count, in_bands = count + 1, in_bands + int(per_row[top:bottom].sum())
    # A photograph has a few such bands by chance, among many more edges.
    return count if count >= _FEWEST_PIECES_AMID_TEXT or in_bands > 0.4 * edges.sum() else 0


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


def with_recognized_text(page: pypdfium2.PdfPage, text: PageText) -> PageText | None:
    """None if OCR finds nothing. The page's real text is kept as it is, and hidden from OCR."""
    for item, kind, _ in objects_of(page) if not text.is_garbled else ():
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            pdfium.FPDFPageObj_SetIsActive(item, False)
    turn = page.get_rotation() // 90 if has_only_stamps(text) else text.turn
    found = _recognized(page, turn)
    if not found:
        return None
    paper = turned(turn, *page.get_bbox())
    if turn != text.turn or text.is_mirrored:
        return PageText(found, paper.top, paper.bottom, sideways=[text.spans, *text.sideways], overlays=text.overlays)
    stamps = [span for span in text.spans if any(collide(span.box, other.box) for other in found)]
    spans = [span for span in text.spans if span not in stamps] + found
    return replace(text, spans=spans, overlays=[span.text for span in stamps] + text.overlays)


def _recognized(page: pypdfium2.PdfPage, turn: int) -> list[Span]:
    paper, scale = turned(turn, *page.get_bbox()), min(_DOTS_PER_INCH / 72, _LONGEST_SIDE / max(page.get_size()))
    result = _engine()(_rendered(page, turn, scale).to_pil())
    spans = []
    for order, (box, found) in enumerate(zip(result.boxes, result.txts, strict=True) if result.txts else []):
        corners = box / scale + (paper.left, paper.top)
        (left, top), (right, _), _, (_, bottom) = corners.tolist()
        if text := one_line(found):
            spans.append(Span(text, left, right, float(corners[:, 1].mean()), max(0.8 * (bottom - top), 1), order))
    # A box's height depends on the letters in it, and would pass for a change of font.
    usual = median(span.size for span in spans) if spans else 0
    for span in spans:
        span.size = usual if 0.6 * usual < span.size < 1.4 * usual else span.size
        span.baseline += 0.3 * span.size
    return spans
