"""A slide as a section, whichever format held it."""

from longread.sources.typeset import Heading, TextBuilder, one_line


def write_slide(
    builder: TextBuilder, number: int, hidden: bool, title: TextBuilder, body: TextBuilder, notes: TextBuilder
) -> None:
    heading = one_line(title.text())
    parts = [heading, body.text(), notes.text() and f"Notes: {notes.text()}"]
    if any(parts):
        builder.mark(Heading(f"slide {number}{' (hidden)' * hidden}{heading and ': '}{heading}"))
    for part in parts:
        builder.paragraph(part)
