from email.message import EmailMessage

import pytest
from source_builders import read, refusal, titled

HEAD = "From: Zoë <clerk@example.org>\nSubject: Café\n\n"


def message(body="Closed.", **options):
    built = EmailMessage()
    built["From"], built["Subject"] = "Zoë <clerk@example.org>", "Café"
    built.set_content(body, **options)
    return built


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "windows-1252"])
def test_encoded_headers_and_bodies(charset, transfer, line_end):
    data = bytes(message("The café costs 55 €.", charset=charset, cte=transfer)).replace(b"\n", line_end)
    document = read(data, "-")
    assert document.text == f"{HEAD}The café costs 55 €."
    assert document.section_at(60) == "Café"


@pytest.mark.parametrize(
    ("body", "settings", "expected"),
    [
        ("It is\nclosed.\n\n- nets\n- ropes", {}, "It is closed.\n\n- nets\n- ropes"),
        ("> Is it\n> open?\nNo.", {}, "> Is it open?\nNo."),
        ("Ask \nAnn\nBen", {"format": "flowed"}, "Ask Ann\nBen"),
        ("har \nbour", {"format": "flowed", "delsp": "yes"}, "harbour"),
    ],
)
def test_wrapped_lines_are_joined(body, settings, expected):
    assert read(bytes(message(body, params=settings)), "a.eml").text == HEAD + expected


@pytest.mark.parametrize(("line_end", "padding"), [("\r", ""), ("\r\n", "  ")])
def test_soft_breaks_with_other_line_ends(line_end, padding):
    lines = ["Content-Type: text/plain", "Content-Transfer-Encoding: quoted-printable", "", f"har={padding}", "bour"]
    assert read(line_end.join(lines).encode(), "a.eml").text == "harbour"


def test_one_form_of_the_body_and_every_attachment_read_or_named():
    built = message("View this in a browser.")
    built.add_alternative("<table><tr><td>Deck<td>420</table>", subtype="html")
    built.add_attachment("a,b\n1,2\n", subtype="csv", filename="rates.csv")
    built.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="reçu.pdf")
    built.add_attachment(message("Forwarded."))
    attached = f"Attachment: rates.csv\n\na,b\n1,2\n\nAttachment, not read: reçu.pdf\n\n{HEAD}Forwarded."
    assert read(bytes(built), "a.eml").text == f"{HEAD}Deck\t420\n\n{attached}"


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
def test_a_mailbox_has_a_section_for_each_message(name):
    start = "From clerk@example.org Mon Jan  1 10:00:00 2024\n"
    data = f"{start}Subject: Pier\n\n>From May.\n\nFrom here on.\n\n{start}To: Zoë\n\nNoted.\n".encode()
    document = read(data, name)
    assert document.text == "Subject: Pier\n\nFrom May.\n\nFrom here on.\n\nTo: Zoë\n\nNoted."
    assert titled(document) == [("message 1: Pier", "Subject: Pier"), ("message 2", "To: Zoë")]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("From: Ann\nTo: Ben\n\nA typed\nmemo.\n", "-"),
        (f"From {'a' * 40} Mon Sep 17 00:00:00 2001\nFrom: Ann\n\n+line\n", "-"),
        ("Note: no message.\n", "a.eml"),
    ],
)
def test_text_that_only_resembles_mail_is_itself(text, name):
    assert read(text.encode(), name).text == text


def test_an_encrypted_message_is_refused():
    assert "encrypted" in refusal(b"Content-Type: application/pkcs7-mime\n\nMIAG", "a.eml")


@pytest.mark.parametrize("name", ["page.mht", "-"])
def test_a_saved_page_with_its_style_sheet(name):
    page = '<link rel="stylesheet" href="s.css"><nav>Home</nav><h1>Pier</h1><p class="old">40</p><p>55</p>'
    parts = "".join(
        f"--b\nContent-Type: text/{kind}\nContent-Location: https://example.org/{path}\n\n{content}\n"
        for kind, path, content in [("html", "pier", page), ("css", "s.css", ".old { display: none }")]
    )
    document = read(f"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n{parts}--b--".encode(), name)
    assert (document.text, titled(document)) == ("Pier\n\n55", [("Pier", "Pier")])
