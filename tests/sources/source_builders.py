"""Small documents built in memory."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfgen.canvas import Canvas

from longread.errors import SourceError
from longread.sources import SourceFile, parse

HARBOUR = (
    "The harbour was built in the year after the great storm, when the fishing fleet had lost nine boats and the town "
    "could no longer pretend that the old wooden jetty would do for another winter."
)
ORCHARD = (
    "Behind the church lies an orchard of pear trees, which the monks planted and which still yields enough fruit in a "
    "good autumn to keep the small press at the bottom of the lane busy for a month."
)
RAILWAY = (
    "When the railway came it passed four miles to the north, because the owner of the marsh would not sell, and so "
    "the market moved away and the square has been quiet on most days ever since."
)


def read(data, name="file", password=None, in_folder=False):
    return parse(SourceFile(name, in_folder=in_folder, piped=False), data, password)


def refusal(data, name="file", **options):
    with pytest.raises(SourceError) as raised:
        read(data, name, **options)
    assert raised.value.source == name
    assert "\n" not in str(raised.value)
    return raised.value.cause


def wrapped(text, width, size=10):
    return simpleSplit(text, "Helvetica", size, width)


class Pdf:
    """Letter-sized pages, with y counted from the bottom."""

    def __init__(self, **options):
        self._buffer = BytesIO()
        self.canvas = Canvas(self._buffer, pagesize=(612, 792), **options)

    def lines(self, lines, x=72, y=700, size=10, font="Helvetica"):
        self.canvas.setFont(font, size)
        for number, line in enumerate(lines):
            self.canvas.drawString(x, y - 1.2 * size * number, line)
        return self

    def scan(self, *lines):
        picture = Image.new("L", (850, 1100), "white")
        for number, line in enumerate(lines):
            ImageDraw.Draw(picture).text((100, 200 + 34 * number), line, font=ImageFont.load_default(26), fill="black")
        self.canvas.drawImage(ImageReader(picture), 0, 0, 612, 792)
        return self

    def page(self):
        self.canvas.showPage()
        return self

    def data(self):
        self.canvas.save()
        return self._buffer.getvalue()

    def text(self):
        return read(self.data()).text


def zipped(members):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mapped_pdf(lines):
    """A page that shows any characters at all, in the order given, through a font's character map."""
    codes = {character: code for code, character in enumerate(sorted(set("".join(lines))), start=65)}
    pairs = " ".join(f"<{code:02x}> <{key.encode('utf-16-be', 'surrogatepass').hex()}>" for key, code in codes.items())
    code_space = "1 begincodespacerange <00> <ff> endcodespacerange"
    cmap = f"begincmap {code_space} {len(codes)} beginbfchar {pairs} endbfchar endcmap"
    shown = " ".join(f"<{bytes(map(codes.get, line)).hex()}> Tj T*" for line in lines)
    content = f"BT /F 10 Tf 12 TL 72 700 Td {shown} ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(content)} >> stream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /ToUnicode 6 0 R >>",
        f"<< /Length {len(cmap)} >> stream\n{cmap}\nendstream",
    ]
    body = "".join(f"{number} 0 obj {source} endobj\n" for number, source in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF".encode()


def xhtml(body, head=""):
    return (
        '<?xml version="1.0" encoding="utf-8"?><html xmlns="http://www.w3.org/1999/xhtml" '
        f'xmlns:epub="http://www.idpf.org/2007/ops"><head><title/>{head}</head><body>{body}</body></html>'
    )


def epub(hrefs, members, extra_items="", media_type="application/xhtml+xml"):
    """The spine is `hrefs`. The package file is OPS/book.opf, and `members` are named by their path in the zip."""
    items = "".join(f'<item id="c{n}" href="{href}" media-type="{media_type}"/>' for n, href in enumerate(hrefs))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(hrefs)))
    package = f'<package xmlns="http://www.idpf.org/2007/opf"><manifest>{extra_items}{items}</manifest><spine>{spine}</spine></package>'
    container = (
        '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
        '<rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>'
    )
    return zipped(
        {"mimetype": "application/epub+zip", "META-INF/container.xml": container, "OPS/book.opf": package, **members}
    )


def titled(document):
    """Each section's title, with the first line of its text."""
    return [(section.title, document.text[section.start :].split("\n")[0]) for section in document.sections]
