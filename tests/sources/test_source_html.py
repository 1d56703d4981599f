import pytest
from source_builders import read, refusal, titled, xhtml


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "<p>Wrapped\n   in <em>the</em> sou<b>rce</b>.<p>Next&nbsp;one &amp; all.",
            "Wrapped in the source.\n\nNext one & all.",
        ),
        ("<p>港は嵐の\n翌年に<b>造られ</b>\nた。</p>", "港は嵐の翌年に造られた。"),
        ("<p>한국어는\n띄어 쓴다</p>", "한국어는 띄어 쓴다"),
        ("<ul><li>Nets</li><li>Ropes</li></ul>", "Nets\n\nRopes"),
        ("One<br/>two<br/><br/>Three", "One\ntwo\n\nThree"),
        ("<div><div>Tide out,</div><div>boats down.</div></div>", "Tide out,\nboats down."),
        (
            "<table><tr><th>A</th><th>B</th><th>C</th></tr><tr><td><p>1<br>a</p></td><td/><td>3</td></tr></table>",
            "A\tB\tC\n1 a\t\t3",
        ),
        ("<table><tr><td><h1>Layout</h1><p>One.</p><p>Two.</p></td></tr></table>", "Layout\n\nOne.\n\nTwo."),
        ("<pre>if a:\n    <b>b</b> <i>c</i>\n\nd</pre>", "if a:\n    b c\n\nd"),
        ("<script src='a.js'/><p>Shown<script>a < b</script><style>p {}</style><!-- no -->.</p>", "Shown."),
        ("<p>Shown<span hidden=''> not</span><span style='display: none'> not</span>.</p>", "Shown."),
        ("<p>The storm<a epub:type='noteref' href='n.xhtml#1'>1</a> came.</p>", "The storm came."),
        ("<p>It<sup><a href='#n'>2</a></sup> came<a href='#m'>[3]</a>, see <a href='#s'>4</a>.</p>", "It came, see 4."),
        ("<p>Ten m<sup>2</sup>.</p>", "Ten m2."),
        (
            "<p>The <span epub:type='pagebreak'>12</span>storm <span class='pagenum'>{13}</span>came.</p>",
            "The storm came.",
        ),
        (
            "<p class='page-break'>A whole paragraph that starts a new page.</p>",
            "A whole paragraph that starts a new page.",
        ),
        ("<p><ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>へ</p>", "港へ"),
        ("<p>har\xadbour o\ufb03ce\0 &#xD800;<![CDATA[a < b]]></p>", "harbour office \ufffda < b"),
        ("<p>Inside.</p></body></html><p>After the end.</p>", "Inside.\n\nAfter the end."),
    ],
)
def test_markup_becomes_the_text_that_a_reader_sees(body, expected):
    document = read(xhtml(body).encode(), "page.html")
    assert (document.text, document.kind) == (expected, "typeset")


def test_headings_are_sections():
    page = b"<h1>Guide<a class='headerlink' href='#g'>#</a></h1><p>Text.</p><h2>The<br>harbour</h2>"
    assert titled(read(page, "PAGE.HTM")) == [("Guide", "Guide"), ("The harbour", "The")]


def test_a_piped_page_in_a_declared_code_page():
    page = '<!DOCTYPE html><meta charset="windows-1251"><p>Гавань построили после шторма.</p>'
    assert read(page.encode("cp1251"), "-").text == "Гавань построили после шторма."


def test_deep_nesting_is_read_or_refused_but_never_cut_short():
    assert read(b"<font>a " * 900 + b"end", "old.html").text.endswith("a end")
    assert refusal(b"<p>Start</p>" + b"<div>" * 5000 + b"end", "deep.html") == "nested too deeply"
    assert refusal(b"<p>Start</p><p hidden>" + b"<b>" * 5000 + b"</p>end", "deep.html") == "nested too deeply"
