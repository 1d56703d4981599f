"""Rebuild the example EPUB and PDF from their Markdown: python examples/src/build.py"""

from datetime import UTC, datetime
from pathlib import Path

from ebooklib import epub
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Table

SOURCES = Path(__file__).resolve().parent
MARKDOWN = MarkdownIt("commonmark", {"typographer": True}).enable(["table", "smartquotes"])
BODY = ParagraphStyle("body", fontName="Times-Roman", fontSize=11, leading=15, spaceAfter=8)
ITEM = ParagraphStyle("item", BODY, leftIndent=18, bulletFontName="Times-Roman", bulletFontSize=11)
HEADINGS = {
    tag: ParagraphStyle(tag, BODY, fontName="Helvetica-Bold", fontSize=size, leading=size + 4, spaceBefore=size)
    for tag, size in {"h1": 18, "h2": 14, "h3": 11}.items()
}
TABLE_STYLE = [
    ("FONT", (0, 0), (-1, 0), "Times-Bold"),
    ("FONT", (0, 1), (-1, -1), "Times-Roman"),
    ("ALIGN", (1, 0), (-1, -1), "RIGHT"),
    ("GRID", (0, 0), (-1, -1), 0.5, "grey"),
]


def build_epub(source: Path, target: Path) -> None:
    """Write one EPUB chapter for each second-level heading."""
    head, *chapters = source.read_text(encoding="utf-8").split("\n## ")
    book = epub.EpubBook()
    book.set_identifier(f"longread-example-{source.stem}")
    book.set_title(head.removeprefix("# ").strip())
    book.set_language("en")
    for number, chapter in enumerate(chapters, 1):
        page = epub.EpubHtml(title=chapter.partition("\n")[0], file_name=f"chapter-{number}.xhtml", lang="en")
        page.content = MARKDOWN.render(f"# {chapter}")
        book.add_item(page)
        book.toc.append(page)
        book.spine.append(page)
    book.add_item(epub.EpubNcx())
    book.add_item(epub.EpubNav())
    epub.write_epub(str(target), book, {"mtime": datetime(2026, 1, 1, tzinfo=UTC), "raise_exceptions": True})


class Report(SimpleDocTemplate):
    """A PDF whose section headings become outline entries."""

    def afterFlowable(self, flowable: Flowable) -> None:
        if isinstance(flowable, Paragraph) and flowable.style.name in ("h2", "h3"):
            title = flowable.getPlainText()
            self.canv.bookmarkPage(title)
            self.canv.addOutlineEntry(title, title, level=int(flowable.style.name[1]) - 2)


def draw_margins(canvas: Canvas, report: Report) -> None:
    width, height = A4
    canvas.setFont("Helvetica", 8)
    canvas.drawString(report.leftMargin + 6, height - 45, report.title)
    canvas.drawCentredString(width / 2, 40, str(report.page))


def markup(node: SyntaxTreeNode) -> str:
    """Render the first run of inline text under a node as HTML, which ReportLab understands."""
    return MARKDOWN.renderInline(next(child.content for child in node.walk() if child.type == "inline"))


def build_pdf(source: Path, target: Path) -> None:
    blocks = SyntaxTreeNode(MARKDOWN.parse(source.read_text(encoding="utf-8"))).children
    story: list[Flowable] = []
    for block in blocks:
        if block.type == "table":
            rows = [[markup(cell) for cell in row.children] for row in block.walk() if row.type == "tr"]
            story.append(Table(rows, style=TABLE_STYLE, spaceAfter=8))
        elif block.type == "ordered_list":
            story += [Paragraph(markup(item), ITEM, bulletText=f"{n}.") for n, item in enumerate(block.children, 1)]
        else:
            story.append(Paragraph(markup(block), HEADINGS.get(block.tag, BODY)))
        story[-1].keepWithNext = block.type in ("heading", "table")
    report = Report(str(target), pagesize=A4, title=markup(blocks[0]), author="", invariant=True)
    report.build(story, onFirstPage=draw_margins, onLaterPages=draw_margins)


if __name__ == "__main__":
    build_epub(SOURCES / "the-ferry.md", SOURCES.parent / "the-ferry.epub")
    build_pdf(SOURCES / "tidal-report.md", SOURCES.parent / "tidal-report.pdf")
