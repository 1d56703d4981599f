"""What a page draws besides text: rules, small shapes and pictures."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from longread.sources.pdf.geometry import Box, Rule, Rules, turned

_THICKEST_RULE = 2.5  # in points, as are the next three
_STRAIGHT = 0.3
_JOINING_GAP = 1.5
_LARGEST_SHAPE = 26
_DEEPEST_FORM = 15
# A map or a plot has far more, and no table among them.
_MOST_PATHS = 12_000
_MOST_SEGMENTS = 40_000

Point = tuple[float, float]


class Shape(NamedTuple):
    """A path about the size of a letter."""

    box: Box
    is_rectangle: bool
    is_round: bool
    is_solid: bool  # filled with a dark colour
    is_stroked: bool


@dataclass
class Drawings:
    rules: Rules = field(default_factory=Rules)
    shapes: list[Shape] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    path_count: int = 0


def read_drawings(page: pypdfium2.PdfPage, turn: int) -> Drawings:
    drawings, segments = Drawings(), 0
    for item, kind, outer in objects_of(page):
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            drawings.pictures.append(turned(turn, *_matrix(item).multiply(outer).on_rect(0, 0, 1, 1)))
        elif kind == pdfium.FPDF_PAGEOBJ_PATH:
            drawings.path_count += 1
            if drawings.path_count <= _MOST_PATHS and segments <= _MOST_SEGMENTS:
                segments += pdfium.FPDFPath_CountSegments(item)
                _add_path(drawings, item, outer, turn)
    drawings.rules = Rules(_joined(drawings.rules.level), _joined(drawings.rules.upright))
    return drawings


def objects_of(page: pypdfium2.PdfPage) -> Iterator[tuple[Any, int, pypdfium2.PdfMatrix]]:
    """Each object with its type, and the matrix that takes it out of the forms that it is nested in."""

    def walk(items: Iterator[Any], outer: pypdfium2.PdfMatrix, depth: int) -> Iterator[Any]:
        for item in items:
            kind = pdfium.FPDFPageObj_GetType(item)
            if kind != pdfium.FPDF_PAGEOBJ_FORM:
                yield item, kind, outer
            elif depth < _DEEPEST_FORM:
                inner = (pdfium.FPDFFormObj_GetObject(item, at) for at in range(pdfium.FPDFFormObj_CountObjects(item)))
                yield from walk(inner, _matrix(item).multiply(outer), depth + 1)

    raw = page.raw
    items = (pdfium.FPDFPage_GetObject(raw, at) for at in range(pdfium.FPDFPage_CountObjects(raw)))
    return walk(items, pypdfium2.PdfMatrix(), 0)


def lightness(get_colour: Any, *subject: Any) -> float:
    """From 0 for black to 1 for white, of the colour that a PDFium function reports, as it looks on white paper."""
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
    if not get_colour(*subject, red, green, blue, alpha):
        return 0.0
    return 1 - alpha.value / 255 * (1 - (0.3 * red.value + 0.59 * green.value + 0.11 * blue.value) / 255)


def _matrix(item: Any) -> pypdfium2.PdfMatrix:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(item, matrix)
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _add_path(drawings: Drawings, path: Any, outer: pypdfium2.PdfMatrix, turn: int) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
    if not filled.value and not stroked.value:
        return
    for points, is_curved in _subpaths(path, _matrix(path).multiply(outer), turn):
        xs, ys = zip(*points, strict=True)
        box = Box(min(xs), max(xs), min(ys), max(ys))
        width, height = box.width, box.height
        if height <= _THICKEST_RULE and width > 1.5 * height:
            drawings.rules.level.append(Rule(box.centre[1], box.left, box.right))
        elif width <= _THICKEST_RULE and height > 1.5 * width:
            drawings.rules.upright.append(Rule(box.centre[0], box.top, box.bottom))
        elif min(width, height) > _THICKEST_RULE:
            edges = [] if is_curved else list(pairwise(points))
            level = [Rule(y, min(x, u), max(x, u)) for (x, y), (u, v) in edges if abs(y - v) < _STRAIGHT < abs(x - u)]
            upright = [Rule(x, min(y, v), max(y, v)) for (x, y), (u, v) in edges if abs(x - u) < _STRAIGHT < abs(y - v)]
            if max(width, height) <= _LARGEST_SHAPE:
                is_solid = bool(filled.value) and lightness(pdfium.FPDFPageObj_GetFillColor, path) < 0.6
                is_rectangle = len(level) == 2 and len(upright) in (1, 2)
                is_round = is_curved and len(points) > 9 and abs(points[0][0] - points[-1][0]) < _STRAIGHT
                drawings.shapes.append(Shape(box, is_rectangle, is_round, is_solid, bool(stroked.value)))
            # The outline of a letter or an arrow has straight edges too.
            if stroked.value and all(abs(x - u) < _STRAIGHT or abs(y - v) < _STRAIGHT for (x, y), (u, v) in edges):
                drawings.rules.level += level
                drawings.rules.upright += upright


def _subpaths(path: Any, matrix: pypdfium2.PdfMatrix, turn: int) -> Iterator[tuple[list[Point], bool]]:
    """The points of each, and whether it has a curve."""
    a, b, c, d, e, f = (matrix.rotate(90 * turn) if turn else matrix).get()
    x, y = ctypes.c_float(), ctypes.c_float()
    points: list[Point] = []
    is_curved = False
    for index in range(min(pdfium.FPDFPath_CountSegments(path), _MOST_SEGMENTS)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO and points:
            yield points, is_curved
            points, is_curved = [], False
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        points.append((a * x.value + c * y.value + e, -(b * x.value + d * y.value + f)))
        is_curved |= kind == pdfium.FPDF_SEGMENT_BEZIERTO
    if points:
        yield points, is_curved


def _joined(pieces: list[Rule]) -> list[Rule]:
    """Word processors draw a table's rules one cell at a time."""
    lines: list[list[Rule]] = []
    for piece in sorted(pieces):
        if not lines or piece.at - lines[-1][0].at > 0.8:
            lines.append([])
        lines[-1].append(piece)
    rules: list[Rule] = []
    for line in lines:
        first = len(rules)
        for piece in sorted(line, key=lambda piece: piece.start):
            if len(rules) > first and piece.start <= rules[-1].end + _JOINING_GAP:
                rules[-1] = rules[-1]._replace(end=max(piece.end, rules[-1].end))
            else:
                rules.append(piece)
    return sorted(rules)
