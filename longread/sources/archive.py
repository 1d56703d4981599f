"""The zip container of EPUB, Office and OpenDocument files."""

import posixpath
import unicodedata
from io import BytesIO
from urllib.parse import unquote
from zipfile import ZipFile

from longread.sources import limits

ZIP_START = b"PK\x03\x04"

_FORMAT_BY_PART = {"word/document": "docx", "ppt/presentation": "pptx", "xl/workbook.xml": "xlsx"}
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."
_FORMAT_BY_MEDIA_TYPE = {b"text": "odt", b"spreadsheet": "ods", b"presentation": "odp"}


def format_of(data: bytes) -> str | None:
    try:
        archive = ZipFile(BytesIO(data))
        names = [_key(name) for name in archive.namelist()]
        media_type = archive.open("mimetype").read(100) if "content.xml" in names and "mimetype" in names else b""
    except Exception:  # the caller goes by the file's name, and its reader reports the damage
        return None
    if "meta-inf/container.xml" in names:
        return "epub"
    if media_type:
        return _FORMAT_BY_MEDIA_TYPE.get(media_type.strip().removeprefix(_OPEN_DOCUMENT).split(b"-")[0], "unsupported")
    if "xl/workbook.bin" in names:
        return "unsupported"
    return next((found for part, found in _FORMAT_BY_PART.items() for name in names if name.startswith(part)), None)


def beside(path: str, href: str) -> str:
    """Where a link in the member at `path` leads."""
    return posixpath.join(posixpath.dirname(path), unquote(href))


def _key(path: str) -> str:
    """Files made on Windows and macOS spell a path's case and accents in more than one way."""
    return unicodedata.normalize("NFC", posixpath.normpath(unquote(path).replace("\\", "/"))).lstrip("/").casefold()


class Archive:
    """The members of a zip. A missing one reads as empty, and all that is read counts towards the limit."""

    def __init__(self, data: bytes, outer: "Archive | None" = None) -> None:
        """A document embedded in `outer` shares its limit."""
        self._zip = ZipFile(BytesIO(data))
        if any(member.flag_bits & 1 for member in self._zip.infolist()):
            raise limits.Refusal("encrypted as a zip file; save a copy without the password")
        self._members = {_key(member.filename): member for member in self._zip.infolist()}
        self._members |= {member.filename: member for member in self._zip.infolist()}
        self._outermost: Archive = outer._outermost if outer else self
        self._depth: int = outer._depth + 1 if outer else 0
        self._unpacked = 0
        limits.check_depth(self._depth, limits.MAX_EMBEDDING_DEPTH)

    def resolve(self, path: str) -> str:
        member = self._members.get(posixpath.normpath(path)) or self._members.get(_key(path))
        return member.filename if member else path

    def holds(self, path: str) -> bool:
        return self.resolve(path) in self._members

    def read(self, path: str) -> bytes:
        member = self._members.get(self.resolve(path))
        if member is None:
            return b""
        self._outermost._unpacked += member.file_size
        limits.check_unpacked(self._outermost._unpacked, limits.MAX_MARKUP_BYTES)
        with self._zip.open(member) as stream:
            return stream.read(member.file_size)
