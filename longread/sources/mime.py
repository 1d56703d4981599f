"""The parts of a MIME message, which both e-mail and web archives are."""

import email
import email.policy
from email.message import Message

import webencodings

from longread.sources import limits
from longread.sources.text import decode
from longread.sources.typeset import one_line


def parse_message(data: bytes) -> Message:
    return email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip())


def header(message: Message, name: str) -> str:
    """Read as free text, since the strict parsers for addresses and dates drop what they do not understand."""
    values = (value for key, value in message.raw_items() if key.lower() == name.lower())
    return ", ".join(map(header_text, values))


def header_text(value: str) -> str:
    return one_line(str(email.policy.default.header_fetch_parse("Subject", value)))


def content_of(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def text_of(part: Message) -> str:
    content, label = content_of(part), part.get_content_charset("us-ascii")
    limits.check_markup(len(content))
    # A label means what it does in a browser, where Latin-1 stands for Windows-1252. ASCII is only the default.
    declared = None if label.endswith("ascii") else webencodings.lookup(label)
    return webencodings.decode(content, declared)[0].replace("\r\n", "\n") if declared else decode(content)
