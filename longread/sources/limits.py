"""The most that longread reads, and the exception with which a reader turns a file down."""

MIB = 1 << 20

MAX_FILE_BYTES = 512 * MIB
MAX_MARKUP_BYTES = 128 * MIB  # a parsed tree takes several times the memory of its markup
MAX_TEXT_LENGTH = 128 * MIB  # a few bytes of markup can repeat a cell or a row any number of times
MAX_REPEATED_CELLS = 2_000_000
MAX_PAGE_BYTES = 64 * MIB  # the drawing commands of one PDF page
MAX_PAGES = 50_000
MAX_ELEMENT_DEPTH = 1000
MAX_GROUP_DEPTH = 256  # of RTF groups, to match the XML parser's own limit
MAX_EMBEDDING_DEPTH = 5
MAX_FOLDER_DEPTH = 100


class Refusal(Exception):
    """Why some bytes cannot be read. Readers never see a file's name, so `parse` adds it."""


def too_large(limit: int, measure: str = "") -> str:
    return f"too large (over {limit // MIB} MiB {measure}".rstrip() + ")"


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(too_large(limit, "unpacked"))


def check_markup(size: int) -> None:
    if size > MAX_MARKUP_BYTES:
        raise Refusal(too_large(MAX_MARKUP_BYTES, "of markup"))


def check_text(length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise Refusal(too_large(MAX_TEXT_LENGTH, "of text"))


def check_depth(depth: int, limit: int) -> None:
    if depth > limit:
        raise Refusal("nested too deeply")
