"""The keys of files' entries. Each starts with a name for the file's bytes, so that all its readings can be found."""

from pathlib import Path

from longread.sources.limits import MAX_FILE_BYTES
from longread.store.keys import key_of

_SIZE_DIGITS = 10
_CONTENT_DIGITS = _SIZE_DIGITS + 32


def entry_key(data: bytes, *reading: object) -> str:
    """`reading` is everything besides the bytes that decides the text."""
    content = content_name(data)
    return content + key_of(content, *reading)[:16]


def content_name(data: bytes) -> str:
    return f"{len(data):0{_SIZE_DIGITS}}{key_of(data)}"


def content_in(key: str) -> str | None:
    """None for the shorter keys of models and of format 1."""
    return key[:_CONTENT_DIGITS] if len(key) > _CONTENT_DIGITS and key[:_SIZE_DIGITS].isdecimal() else None


def size_in(content: str) -> int:
    return int(content[:_SIZE_DIGITS])


def bytes_at(path: Path, sizes: set[int] | None = None) -> bytes | None:
    """None unless it is a regular file that could be in the cache, and has one of the sizes."""
    try:
        size = path.stat().st_size
        wanted = path.is_absolute() and path.is_file() and size <= MAX_FILE_BYTES and (sizes is None or size in sizes)
        return path.read_bytes() if wanted else None
    except (OSError, ValueError):
        return None
