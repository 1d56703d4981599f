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
    # Offsets into a UTF-8 file are a promise, so it is never left to a guess.
    if not _has_wide_characters(data):
        with suppress(UnicodeDecodeError):
            return data.decode()
    import chardet

    # A long file may be plain ASCII until its last line, so all of it is examined.
    encoding = chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]
    if encoding is None:
        raise NotText
    return data.decode(encoding, errors="replace")


def _has_wide_characters(data: bytes) -> bool:
    """Latin text in UTF-16 or UTF-32 is also valid UTF-8, with NULs between the letters."""
    head = data[:4096]
    return abs(head[::2].count(0) - head[1::2].count(0)) > max(len(head) // 8, 8)
