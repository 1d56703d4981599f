import pytest
from source_builders import HARBOUR, read, refusal, titled, xhtml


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
        ("<p>Ten m<sup>2</sup>.</p>", "Ten m²."),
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


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("2<sup>2<sup>3</sup></sup>, CO<sub>2</sub>, 1<sup>st</sup>, Acme<sup>®</sup>", "2^(2^3), CO₂, 1st, Acme®"),
        ("<style>.n{vertical-align:super}</style>48<span class=n>2</span>", "48²"),
        ("<style>.o{text-decoration:line-through red}</style><b class=o>40</b>55", "[struck out: 40] 55"),
        ("50 <font face=Symbol>m</font>g", "50 μg"),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>l", "1 1/2 l"),
        ("<math><msup><mn>10</mn><mrow><mo>−</mo><mn>3</mn></mrow></msup><annotation>no</annotation></math>", "10⁻³"),
        ("<span style='display:none'><math><msqrt><mn>2</mn></msqrt></math></span><img>", "√2"),
        ("<p style='display:flex'><span>10</span><span>20</span></p>", "10 20"),
        (
            "<ol type=a><li><p>A<ol type=I reversed><li>B<li>C</ol><li><li value=27>D</ol>",
            "a. A\n\nII. B\n\nI. C\n\naa. D",
        ),
        ("<style>ol{list-style:lower-roman}</style><ol><li hidden>A<li>B</ol>", "i. B"),
        ("<ol style='list-style:none'><li>1) A</ol>", "1) A"),
        (
            "<input type=radio>Yes<input type=radio checked>No <input value=Ann><input type=hidden value=x>",
            "☐ Yes ☒ No Ann",
        ),
        ("Berth: <select><option>North<option selected>South</select>", "Berth: South"),
    ],
)
def test_what_position_and_drawing_say_is_spelled_out(page, expected):
    assert read(page.encode(), "a.html").text == expected


@pytest.mark.parametrize(
    ("sheet", "shown"),
    [
        ("div > .a {display: none}", False),
        ("<!-- p {visibility: hidden} -->", False),
        ("@media screen {#b {display: none}} .a {display: block}", False),
        (".a {display: none !important} #b {display: block}", False),
        (".a {display: none} #b {display: block}", True),
        (".a {display: none} @media (min-width: 40em) {.a {display: block}}", True),
        ("@media print {.a {display: none}} @media (max-width: 40em) {.a {display: none}}", True),
        (".a::before, .a:hover, .a:unknown {display: none} body {display: none}", True),
    ],
)
def test_the_cascade_decides_what_is_hidden(sheet, shown):
    page = f"<style>{sheet}</style><div><p class=a id=b>Maybe</p>Always</div>"
    assert read(page.encode(), "a.html").text == "Maybe\n\n" * shown + "Always"


def test_a_panel_that_a_click_unfolds_is_read():
    assert read(b"<button aria-controls=a>Fee?</button><p id=a hidden>55", "a.html").text == "Fee?\n\n55"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<tr><th rowspan=2>Quay<th colspan=2>Crates<tr><th>In<th>Out<tr><td>N<td>1",
            "Quay\tCrates\tCrates\nQuay\tIn\tOut\nN\t1\t",
        ),
        ("<tr><td>A<td rowspan=0>B<td>C<tr><td>1<td>3", "A\tB\tC\n1\tB\t3"),
        ("<tfoot><tr><td colspan=2>Sum<td>9</tfoot><thead><tr><th rowspan=9>A<th>B<th>C</thead>", "A\tB\tC\nSum\t\t9"),
        (
            "<caption>Fees</caption><tr><th>A<th>B<tr><td>1<td><ul>" + "<li>x" * 5 + "</ul>",
            "Fees\n\nA\tB\n1\tx x x x x",
        ),
        ("<tr><th>A<th>B<tr><td style='visibility:hidden'>0<td><table><tr><td>1<td>2</table>", "A\tB\n\t1 2"),
        ("<tr><td><p>Laid out.</p><table><tr><td>1<td>2</table>", "Laid out.\n\n1\t2"),
    ],
)
def test_every_row_has_a_cell_for_every_column(rows, expected):
    assert read(f"Before<table>{rows}</table>After".encode(), "a.html").text == f"Before\n\n{expected}\n\nAfter"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<header><a>Home</a><h1>Pier</h1></header><div role=main>Text.</div><div>Cookies?</div>", "Pier\n\nText."),
        (f"<main>Text.</main><p>{HARBOUR} {HARBOUR}</p><aside>Ads</aside>", f"Text.\n\n{HARBOUR} {HARBOUR}"),
        (
            "<article>Text.<footer>By Ann</footer></article><p>More.</p><footer>Legal</footer>",
            "Text.\n\nBy Ann\n\nMore.",
        ),
        ("<div role=navigation>Home</div>Text.<footer>Total 420</footer>", "Text.\n\nTotal 420"),
        ("<nav>Home</nav>", "Home"),
    ],
    ids=range(5),
)
def test_menus_are_left_out_and_doubtful_text_is_kept(page, expected):
    assert read(page.encode(), "a.html").text == expected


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
