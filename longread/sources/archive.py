"""The zip container that EPUB and DOCX share."""

from io import BytesIO
from zipfile import ZipFile

from longread.sources.limits import Refusal


def format_of(data: bytes) -> str | None:
    try:
        names = ZipFile(BytesIO(data)).namelist()
    except Exception:  # the caller goes by the file's name, and its reader reports the damage
        return None
    if "META-INF/container.xml" in names:
        return "epub"
    return "docx" if any(name.startswith("word/document") for name in names) else None


def open_archive(data: bytes) -> ZipFile:
    archive = ZipFile(BytesIO(data))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise Refusal("encrypted as a zip file; save a copy without the password")
    return archive
