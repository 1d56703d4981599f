"""Bytes to text."""

from contextlib import suppress

from longread.sources.limits import Refusal


class NotText(Refusal):
    def __init__(self) -> None:
        super().__init__("binary")


def decode(data: bytes) -> str:
    """The text without a byte-order mark, and with LF line ends."""
    text = _characters(data).removeprefix("\ufeff")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def _characters(data: bytes) -> str:
    # Offsets into a UTF-8 file are a promise, so it is never left to a guess. UTF-16 can pass for UTF-8 full of NULs.
    if data.count(0) <= max(len(data) // 10, 8):
        with suppress(UnicodeDecodeError):
            return data.decode()
    from charset_normalizer import from_bytes

    match = from_bytes(data).best()
    if match is None or "\0" in str(match):
        raise NotText
    return str(match)
