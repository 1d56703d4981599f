"""DrawingML: the text of shapes, tables, diagrams and charts, in all three kinds of Office file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from longread.sources.equations import office_math
from longread.sources.markup import Element, attribute, child, children, integer, name_of, nearest
from longread.sources.notation import Look, script_by_offset
from longread.sources.numerals import numeral
from longread.sources.office.charts import write_chart
from longread.sources.office.embedded import read_object
from longread.sources.office.package import Part
from longread.sources.symbols import as_drawn, private_as_drawn
from longread.sources.tables import Row, write_table
from longread.sources.typeset import PARAGRAPH, TextBuilder

GRAPHICS = ("relIds", "chart", "oleObj", "OLEObject")

_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_BULLETS = ("buAutoNum", "buNone", "buChar", "buBlip")


def write_graphic(builder: TextBuilder, graphic: Element, part: Part) -> None:
    """Writes one of `GRAPHICS`."""
    name = name_of(graphic)
    target = part.linked(graphic, "dm" if name == "relIds" else "id")
    if target and name == "relIds":
        for body in _diagram_bodies(target.root()):
            write_body(builder, body)
    elif target and name == "chart" and (chart := target.root()).find(".//{*}ser") is not None:
        write_chart(builder, chart)
    else:
        builder.paragraph(read_object(target).text)


def _diagram_bodies(model: Element) -> Iterator[Element]:
    """SmartArt lists its boxes as they were added, and its connections give the order in which they show."""
    bodies = {point.get("modelId"): child(point, "t") for point in children(model, "ptLst/pt")}
    below = defaultdict(list)
    for link in sorted(children(model, "cxnLst/cxn"), key=lambda link: integer(link.get("srcOrd"), 0)):
        if link.get("type", "parOf") == "parOf":
            below[link.get("srcId")].append(link.get("destId"))
    pending = list(reversed(bodies))
    while pending:
        point = pending.pop()
        pending += reversed(below.pop(point, []))
        if (body := bodies.pop(point, None)) is not None:
            yield body


def write_shape_table(builder: TextBuilder, table: Element) -> None:
    rows = []
    for source in children(table, "tr"):
        rows.append(Row())
        for column, cell in enumerate(children(source, "tc")):
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
                content = TextBuilder()
                write_body(content, child(cell, "txBody"))
                rows[-1].add(content, column, integer(cell.get("gridSpan"), 1), integer(cell.get("rowSpan"), 1))
    write_table(builder, rows)


def write_body(builder: TextBuilder, body: Element | None, inherited: Sequence[Element] = ()) -> None:
    """`inherited` has the list styles of the slide's layout, which may be what numbers the paragraphs."""
    counts: dict[int, tuple[tuple[str, int], int]] = {}  # for each level, its numbering and how many items it has had
    for paragraph in children(body, "p"):
        pieces = list(nearest(paragraph, ("r", "fld", "br", "oMath"), ("Fallback",)))
        if not any(text.strip() for piece in pieces for text in piece.itertext()):
            continue
        level = integer(attribute(child(paragraph, "pPr"), "lvl"), 0)
        styles = [child(style, f"lvl{level + 1}pPr") for style in (*children(body, "lstStyle"), *inherited)]
        numbering = _numbering([child(paragraph, "pPr"), *styles])
        earlier, count = counts.get(level, (None, 0))
        counts = {above: counted for above, counted in counts.items() if above < level}
        builder.separate(PARAGRAPH)
        if numbering:
            count = count if numbering == earlier else 0
            counts[level] = numbering, count + 1
            builder.label(_label(numbering[0], numbering[1] + count))
        for piece in pieces:
            _write_piece(builder, piece)
        builder.separate(PARAGRAPH)


def _numbering(properties: list[Element | None]) -> tuple[str, int] | None:
    bullets = (bullet for each in properties if each is not None for bullet in each if name_of(bullet) in _BULLETS)
    bullet = next(bullets, None)
    if bullet is None or name_of(bullet) != "buAutoNum":
        return None
    return bullet.get("type", ""), integer(bullet.get("startAt"), 1)


def _label(scheme: str, number: int) -> str:
    """A scheme has a name such as "alphaLcParenR"."""
    pattern = next((pattern for ending, pattern in _PUNCTUATION.items() if scheme.endswith(ending)), "{}.")
    return pattern.format(numeral(number, _NUMERALS.get(scheme[:7], "1"), doubled_letters=True))


def _write_piece(builder: TextBuilder, piece: Element) -> None:
    if name_of(piece) == "br":
        builder.break_line()
    elif name_of(piece) == "oMath":
        builder.insert(office_math(piece))
    else:
        style = child(piece, "rPr")
        script = script_by_offset(integer(attribute(style, "baseline"), 0))
        look = Look(script, attribute(style, "strike", "noStrike") != "noStrike")
        text = private_as_drawn(piece.findtext("{*}t") or "", attribute(child(style, "sym"), "typeface"))
        builder.flow(as_drawn(text, attribute(child(style, "latin"), "typeface")), look)
