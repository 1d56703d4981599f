"""Office and OpenDocument files built in memory from a little of their XML."""

from source_builders import zipped

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_OFFICE_PREFIXES = f'xmlns:r="{RELATIONSHIPS}" ' + " ".join(f'xmlns:{name}="urn:{name}"' for name in "wmapc")
_OPEN_PREFIXES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {"o": "office", "t": "text", "b": "table", "s": "style", "d": "drawing", "f": "form"}.items()
)


def part(tag, content):
    return f"<{tag} {_OFFICE_PREFIXES}>{content}</{tag}>"


def _links(targets):
    links = (f'<Relationship Id="{path}" Type="{RELATIONSHIPS}/{kind}" Target="{path}"/>' for path, kind in targets)
    return f"<Relationships>{''.join(links)}</Relationships>"


def package(main, content, parts):
    """`parts` maps a name beside the main part, which is also its link's id, to its kind and content."""
    folder, name = main.split("/")
    return zipped(
        {
            "_rels/.rels": _links([(main, "officeDocument")]),
            main: content,
            f"{folder}/_rels/{name}.rels": _links((path, kind) for path, (kind, _) in parts.items()),
            **{f"{folder}/{path}": content for path, (_, content) in parts.items() if content is not None},
        }
    )


def docx(body, parts=None, **by_kind):
    linked = {f"{kind}.xml": (kind, part(f"w:{kind}", content)) for kind, content in by_kind.items()}
    return package("word/document.xml", part("w:document", f"<w:body>{body}</w:body>"), linked | (parts or {}))


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def pptx(*slides):
    """A slide of None is listed but missing."""
    listing = "".join(f'<p:sldId id="{300 + n}" r:id="s{9 - n}.xml"/>' for n in range(len(slides)))
    parts = {f"s{9 - n}.xml": ("slide", slide and part("p:sld", slide)) for n, slide in enumerate(slides)}
    return package("ppt/presentation.xml", part("p:presentation", f"<p:sldIdLst>{listing}</p:sldIdLst>"), parts)


def xlsx(rows, after="", styles="", settings=""):
    """A row is its XML, or a list of strings and numbers."""

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    data = "".join(f"<row>{row if isinstance(row, str) else ''.join(map(cell, row))}</row>" for row in rows)
    parts = {
        "sheet.xml": ("worksheet", part("worksheet", f"<sheetData>{data}</sheetData>{after}")),
        "styles.xml": ("styles", part("styleSheet", styles)),
    }
    book = part("workbook", f'{settings}<sheets><sheet name="Costs" r:id="sheet.xml"/></sheets>')
    return package("xl/workbook.xml", book, parts)


def open_document(kind, body, styles="", members=None):
    content = f"<o:automatic-styles>{styles}</o:automatic-styles><o:body><o:{kind}>{body}</o:{kind}></o:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<o:document-content {_OPEN_PREFIXES}>{content}</o:document-content>",
            **(members or {}),
        }
    )
