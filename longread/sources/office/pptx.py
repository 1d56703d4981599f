"""PowerPoint decks: a section for each slide, with its title first and its speaker's notes last."""

from functools import cache

from longread.sources.archive import Archive
from longread.sources.markup import Element, attribute, child, children, name_of, nearest, parse_xml
from longread.sources.office.drawings import GRAPHICS, write_body, write_graphic, write_shape_table
from longread.sources.office.package import Part, main_part
from longread.sources.slides import write_slide
from longread.sources.typeset import TextBuilder
from longread.text.document import Document

_TITLES = ("title", "ctrTitle")


def read(data: bytes, outer: Archive | None = None) -> Document:
    deck = main_part(Archive(data, outer))
    builder = TextBuilder()
    layout_at = cache(lambda path: parse_xml(deck.archive.read(path)))
    missing = []
    for number, entry in enumerate(children(deck.root(), "sldIdLst/sldId"), start=1):
        part = deck.linked(entry)
        if part is None:
            missing.append(f"slide {number}")
            continue
        slide = part.root()
        layouts = [layout_at(layout.path) for layout in part.related("slideLayout")]
        title, body, notes, footer = (TextBuilder() for _ in range(4))
        for shape in nearest(slide, ("sp", "tbl", *GRAPHICS), ("Fallback",)):
            role = attribute(_placeholder(shape), "type")
            if role != "sldNum":
                target = title if role in _TITLES else footer if role in ("ftr", "dt") else body
                _write_shape(target, shape, part, layouts)
        for page in part.related("notesSlide"):
            for shape in nearest(page.root(), ("sp",), ("Fallback",)):
                if attribute(_placeholder(shape), "type", "body") == "body":
                    write_body(notes, child(shape, "txBody"))
        write_slide(builder, number, slide.get("show") in ("0", "false"), title, body, notes)
        builder.add_margins([footer.text()])
    return builder.document(missing_parts=missing)


def _placeholder(shape: Element) -> Element | None:
    return child(shape, "nvSpPr/nvPr/ph")


def _write_shape(builder: TextBuilder, shape: Element, part: Part, layouts: list[Element]) -> None:
    if name_of(shape) == "tbl":
        write_shape_table(builder, shape)
    elif name_of(shape) != "sp":
        write_graphic(builder, shape, part)
    else:
        index = attribute(_placeholder(shape), "idx")
        models = (model for layout in layouts for model in layout.iter("{*}sp") if index)
        same = [model for model in models if attribute(_placeholder(model), "idx") == index]
        styles = [style for model in same for style in children(model, "txBody/lstStyle")]
        write_body(builder, child(shape, "txBody"), styles)
