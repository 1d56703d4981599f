"""What was added on top of a page: filled-in fields, typed text, strike-outs, stamps and comments."""

import ctypes
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources.pdf.drawings import objects_of
from longread.sources.pdf.forms import TICKED, UNTICKED
from longread.sources.pdf.geometry import Rule, Span, turned
from longread.sources.typeset import one_line

_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FIELD = 1 << 13
_BUTTONS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
# These are known only by their look, so they are made part of the page and read with it.
_DRAWN = (pdfium.FPDF_ANNOT_STAMP, pdfium.FPDF_ANNOT_INK, pdfium.FPDF_ANNOT_LINE)
_COMMENTED = (pdfium.FPDF_ANNOT_TEXT, pdfium.FPDF_ANNOT_HIGHLIGHT, pdfium.FPDF_ANNOT_CARET, pdfium.FPDF_ANNOT_STRIKEOUT)

Rectangle = tuple[float, float, float, float]  # left, bottom, right and top, in the PDF's own coordinates


class _Entry(NamedTuple):
    text: str
    place: Rectangle


@dataclass
class Annotations:
    entries: list[_Entry] = field(default_factory=list)
    struck: list[Rectangle] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    # Once stamps are part of the page, it must be loaded again, and their objects start at this index.
    stamped_from: int | None = None

    def answers(self, turn: int, size: float) -> Iterator[Span]:
        """Takes the size of the page's text, so that a value passes for part of its line."""
        for text, place in self.entries:
            box = turned(turn, *place)
            middle = box.centre[1] if box.height < 3 * size else box.top + size
            is_box = text in (TICKED, UNTICKED)
            left, right = box.left + (0 if is_box else 2), box.right - (0 if is_box else 2)
            right = right if is_box else min(right, left + 0.5 * size * len(text))
            yield Span(text, left, max(right, left + 1), middle + 0.3 * size, size, 0)

    def stamped_objects(self, page: pypdfium2.PdfPage) -> set[bytes]:
        """By address."""
        added = () if self.stamped_from is None else islice(objects_of(page), self.stamped_from, None)
        return {bytes(item) for item, _, _ in added}

    def strikes(self, turn: int) -> Iterator[Rule]:
        for place in self.struck:
            box = turned(turn, *place)
            yield Rule(box.centre[1], box.left, box.right)


def read_annotations(page: pypdfium2.PdfPage) -> Annotations:
    found, drawn = Annotations(), set()
    count = pdfium.FPDFPage_GetAnnotCount(page)
    for index in range(count):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            kind = pdfium.FPDFAnnot_GetSubtype(annotation)
            if not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN and not _add(found, annotation, kind, page.formenv):
                drawn.add(index)
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)
    if drawn:
        for index in sorted(set(range(count)) - drawn, reverse=True):
            pdfium.FPDFPage_RemoveAnnot(page, index)
        found.stamped_from = sum(1 for _ in objects_of(page))
        pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
    return found


def _add(found: Annotations, annotation: Any, kind: int, form: Any) -> bool:
    """False if only its look says what it holds."""
    text = ""
    if kind == pdfium.FPDF_ANNOT_WIDGET:
        text = _field_value(annotation, form)
    elif kind == pdfium.FPDF_ANNOT_FREETEXT:
        text = _value(annotation, b"Contents") or html.unescape(re.sub("<[^>]*>", " ", _value(annotation, b"RC")))
        if not text.strip():
            return False
    elif kind in _COMMENTED and (comment := _value(annotation, b"Contents")):
        found.comments.append(f"[comment: {comment}]")
    if text := one_line(text):
        found.entries.append(_Entry(text, _rectangle(annotation)))
    if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
        found.struck += list(_quadrilaterals(annotation)) or [_rectangle(annotation)]
    return kind not in _DRAWN


def _field_value(widget: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form.raw, widget) if form else -1
    state = _value(widget, b"AS")
    if kind < 0:  # merging or splitting a file often loses the list of fields, and leaves their widgets
        return (UNTICKED if state == "Off" else TICKED) if state else _value(widget, b"V")
    if kind in _BUTTONS:
        return TICKED if (state != "Off" if state else pdfium.FPDFAnnot_IsChecked(form.raw, widget)) else UNTICKED
    if kind in _CHOICES:
        options = range(pdfium.FPDFAnnot_GetOptionCount(form.raw, widget))
        chosen = [at for at in options if pdfium.FPDFAnnot_IsOptionSelected(form.raw, widget, at)]
        if chosen:
            return ", ".join(_string(pdfium.FPDFAnnot_GetOptionLabel, form.raw, widget, at) for at in chosen)
    elif (
        kind != pdfium.FPDF_FORMFIELD_TEXTFIELD
        or pdfium.FPDFAnnot_GetFormFieldFlags(form.raw, widget) & _PASSWORD_FIELD
    ):
        return ""
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form.raw, widget)


def _value(annotation: Any, key: bytes) -> str:
    return _string(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _string(get: Any, *subject: Any) -> str:
    length = get(*subject, None, 0)
    buffer = (pdfium.FPDF_WCHAR * (length // 2 + 1))()
    get(*subject, buffer, ctypes.sizeof(buffer))
    return one_line(bytes(buffer).decode("utf-16-le", "ignore"))


def _rectangle(annotation: Any) -> Rectangle:
    rect = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, rect)
    return _bounds((rect.left, rect.right), (rect.bottom, rect.top))


def _quadrilaterals(annotation: Any) -> Iterator[Rectangle]:
    quad = pdfium.FS_QUADPOINTSF()
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        yield _bounds((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4))


def _bounds(xs: tuple[float, ...], ys: tuple[float, ...]) -> Rectangle:
    return min(xs), min(ys), max(xs), max(ys)
