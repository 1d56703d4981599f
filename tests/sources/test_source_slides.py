from office_builders import pptx
from source_builders import read, titled


def shape(*paragraphs, role=""):
    placeholder = f'<p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>' if role else ""
    return f"<p:sp>{placeholder}<p:txBody>{''.join(paragraphs)}</p:txBody></p:sp>"


def line(text, numbering="", level=0):
    bullet = f"<a:buAutoNum {numbering}/>" if numbering else ""
    return f'<a:p><a:pPr lvl="{level}">{bullet}</a:pPr><a:r><a:t>{text}</a:t></a:r></a:p>'


def test_the_title_comes_first_and_a_footer_comes_once():
    margins = shape(line("Harbour board"), role="ftr") + shape(line("1"), role="sldNum")
    first = f"<p:grpSp>{shape(line('Grouped.'))}</p:grpSp>{shape(line('Pier'), role='title')}{margins}"
    document = read(pptx(first, None, shape(line("Last.")) + margins))
    assert document.text == "Pier\n\nGrouped.\n\nHarbour board\n\nLast."
    assert titled(document) == [("slide 1: Pier", "Pier"), ("slide 3", "Last.")]
    assert document.missing_parts == ("slide 2",)


def test_automatic_numbers():
    step, detail = 'type="arabicPeriod" startAt="4"', 'type="alphaLcParenR"'
    slide = shape(
        line("Close", step), line("slowly", detail, 1), line("", step), line("Drain", step), line("all", detail, 1)
    )
    assert read(pptx(slide)).text == "4. Close\n\na) slowly\n\n5. Drain\n\na) all"
