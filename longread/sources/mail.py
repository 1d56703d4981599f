"""E-mail, as one message or a mailbox of them: a section for each, with its main headers and its body."""

import re
from collections.abc import Iterator
from email.message import Message
from itertools import chain, groupby, pairwise

from longread.sources import mhtml
from longread.sources.html import parse_markup
from longread.sources.html.styles import apply_styles
from longread.sources.html.writer import PageWriter
from longread.sources.limits import Refusal
from longread.sources.mime import header, header_text, parse_message, text_of
from longread.sources.text import decode
from longread.sources.typeset import CELL, LINE, Heading, TextBuilder, clean, one_line
from longread.text.document import Document
from longread.text.sentences import sentence_spans

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
# Not every program escapes a "From" that opens a line of the body, so a time and a header must follow.
_MESSAGE_START = re.compile(rb"^(?:\xef\xbb\xbf)?From .*\d:\d\d.*\n(?=[!-9;-~]+:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read(data: bytes) -> Document:
    if _MESSAGE_START.match(data.lstrip()):
        return _read_mailbox(data.lstrip())
    message = parse_message(data)
    kind = message.get_content_type()
    if not any(name in message for name in (*_HEADERS, "Content-Type")):
        return Document(decode(data), "plain")
    if kind == "multipart/related" and "To" not in message and "@" not in header(message, "From"):
        return mhtml.read(data)
    if kind in _ENCRYPTED and message.get_param("smime-type") != "signed-data":
        raise Refusal("an encrypted message; save a decrypted copy")
    _write_message(builder := TextBuilder(), message, header(message, "Subject"))
    return builder.document()


def _read_mailbox(data: bytes) -> Document:
    builder = TextBuilder()
    bounds = chain((start.span() for start in _MESSAGE_START.finditer(data)), [(len(data), len(data))])
    for number, ((_, start), (end, _)) in enumerate(pairwise(bounds), start=1):
        message = parse_message(_ESCAPED_FROM.sub(rb"\1", data[start:end]))
        _write_message(builder, message, f"message {number}: {header(message, 'Subject')}".removesuffix(": "))
    return builder.document()


def _write_message(builder: TextBuilder, message: Message, title: str = "") -> None:
    builder.mark(Heading(title))
    builder.paragraph(LINE.join(f"{name}: {value}" for name in _HEADERS if (value := header(message, name))))
    for text in _texts(message):
        builder.paragraph(text)


def _texts(part: Message) -> Iterator[str]:
    kind, name = part.get_content_type(), header_text(part.get_filename(""))
    inner = [each for each in part.get_payload() if isinstance(each, Message)] if part.is_multipart() else []
    if kind == "multipart/alternative" and inner:
        # The richest form comes last. The plain one often loses the tables, or only says "view this in a browser".
        forms = [form for form in reversed(inner) if form.get_content_type() != "text/calendar"]
        yield from next((texts for form in forms or inner if any(texts := list(_texts(form)))), [])
    elif kind == "message/rfc822" and inner:
        _write_message(forwarded := TextBuilder(), inner[0])
        yield forwarded.text()
    elif inner:
        for each in inner:
            yield from _texts(each)
    elif part.get_content_maintype() in ("text", "multipart") and kind != "text/rtf":
        yield name and f"Attachment: {name}"
        yield _body(part, is_prose=kind == "text/plain" and not name)
    elif "signature" not in kind and not (kind.startswith("image/") and "Content-ID" in part):
        yield f"Attachment, not read: {name or kind}"


def _body(part: Message, is_prose: bool) -> str:
    text = text_of(part)
    if part.get_content_subtype() == "html":
        root, builder = parse_markup(text), TextBuilder()
        apply_styles(root, [])
        PageWriter(builder).write(root)
        return builder.text()
    text = clean(text).strip(LINE)
    if not is_prose:
        return text
    soft_break = None
    if str(part.get_param("format")).lower() == "flowed":
        soft_break = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    levels = groupby(text.split(LINE), key=_quote_depth)
    return LINE.join(_unwrapped(list(lines), depth, soft_break) for depth, lines in levels).rstrip()


def _quote_depth(line: str) -> int:
    return line.count(">", 0, len(line) - len(_QUOTE_MARKS.sub("", line)))


def _unwrapped(lines: list[str], depth: int, soft_break: str | None) -> str:
    """Mail programs wrap lines in mid-sentence. A flowed message marks where, with a space at the line's end."""
    text = LINE.join(_QUOTE_MARKS.sub("", line) for line in lines)
    if soft_break is not None:
        text = re.sub(r"(?<!^--) \n(?!\n)", soft_break, text, flags=re.MULTILINE)
    else:
        edges = [0, *chain.from_iterable(sentence_spans(text, "plain", 0, len(text))), len(text)]
        pieces = [text[start:end] for start, end in pairwise(edges)]
        pieces[1::2] = [sentence if CELL in sentence else one_line(sentence) for sentence in pieces[1::2]]
        text = "".join(pieces)
    return LINE.join(f"{'> ' * depth}{line}".rstrip(" ") for line in text.split(LINE))
