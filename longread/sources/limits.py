"""The most that longread reads, and the exception with which a reader turns a file down."""

MIB = 1 << 20

MAX_FILE_BYTES = 512 * MIB
MAX_UNPACKED_BYTES = 512 * MIB  # everything in a DOCX, pictures included
MAX_MARKUP_BYTES = 128 * MIB  # a parsed tree takes several times the memory of its markup
MAX_PAGE_BYTES = 64 * MIB  # the drawing commands of one PDF page
MAX_PAGES = 50_000
MAX_ELEMENT_DEPTH = 1000
MAX_FOLDER_DEPTH = 100


class Refusal(Exception):
    """Why some bytes cannot be read. Readers never see a file's name, so `parse` adds it."""


def too_large(limit: int, measure: str = "") -> str:
    return f"too large (over {limit // MIB} MiB {measure}".rstrip() + ")"


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(too_large(limit, "unpacked"))
