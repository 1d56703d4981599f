"""The parts of a MIME message, which both e-mail and web archives are."""

import email
import email.policy
import quopri
import re
from email.message import Message

import webencodings

from longread.sources import limits
from longread.sources.text import decode
from longread.sources.typeset import one_line

_PADDED_BREAK = re.compile(r"=[ \t]++(?=\r?\n)")


def parse_message(data: bytes) -> Message:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    return email.message_from_bytes(data if b"\n" in data else data.replace(b"\r", b"\n"))


def header(message: Message, name: str) -> str:
    """Read as free text, since the strict parsers for addresses and dates drop what they do not understand."""
    values = (value for key, value in message.raw_items() if key.lower() == name.lower())
    return ", ".join(map(header_text, values))


def header_text(value: str) -> str:
    return one_line(str(email.policy.default.header_fetch_parse("Subject", value)))


def content_of(part: Message) -> bytes:
    # Mail servers may pad a line, and Python's decoder then misses the soft break at its end.
    if header(part, "Content-Transfer-Encoding").lower() == "quoted-printable":
        encoded = part.get_payload()
        if isinstance(encoded, str) and encoded.isascii():
            return quopri.decodestring(_PADDED_BREAK.sub("=", encoded).encode())
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def text_of(part: Message) -> str:
    content, label = content_of(part), part.get_content_charset("us-ascii")
    limits.check_markup(len(content))
    # A label means what it does in a browser, where Latin-1 stands for Windows-1252. ASCII is only the default.
    declared = None if label.endswith("ascii") else webencodings.lookup(label)
    return webencodings.decode(content, declared)[0].replace("\r\n", "\n") if declared else decode(content)
