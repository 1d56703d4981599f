"""The code page of each font in an RTF file, as the file declares it."""

from typing import NamedTuple

from longread.sources.limits import Refusal
from longread.sources.rtf.groups import Group, Word, inner_groups, words_of
from longread.sources.symbols import is_symbol_font

_CODE_PAGE_BY_CHARSET = {0: 1252, 77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254}
_CODE_PAGE_BY_CHARSET |= {163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 255: 850}
_CODE_PAGE_BY_WORD = {"mac": 10000, "pc": 437, "pca": 850}
_MAC_CODECS = {10000: "mac_roman", 10006: "mac_greek", 10007: "mac_cyrillic", 10029: "mac_latin2"}


class Font(NamedTuple):
    name: str
    code_page: int

    def decode(self, data: bytes) -> str:
        if data.isascii():
            return data.decode()
        if is_symbol_font(self.name):
            return data.decode("latin-1")
        try:
            return data.decode(_MAC_CODECS.get(self.code_page, f"cp{self.code_page}"), errors="replace")
        except LookupError as error:
            raise Refusal(f"written in code page {self.code_page}, which longread cannot read") from error


def fonts_of(document: Group) -> dict[int | None, Font]:
    """By number, with the document's default under None."""
    header = words_of(document)
    by_word = next((page for word, page in _CODE_PAGE_BY_WORD.items() if word in header), 1252)
    default = Font("", header.get("ansicpg") or by_word)
    fonts: dict[int | None, Font] = {}
    number = None
    for table in inner_groups(document, "fonttbl"):
        # Each font may have a group of its own, or all may share the table's.
        for item in (item for entry in table for item in (entry if isinstance(entry, list) else [entry])):
            font = fonts.get(number, default)
            if isinstance(item, bytes):
                fonts[number] = font._replace(name=font.name + item.decode("latin-1").strip(" ;"))
            elif isinstance(item, Word) and item.name == "f":
                number = item.number
            elif isinstance(item, Word) and item.name == "fcharset":
                fonts[number] = font._replace(code_page=_CODE_PAGE_BY_CHARSET.get(item.number or 0, default.code_page))
    first = fonts.get(header.get("deff"), default)
    return fonts | {None: default if first.code_page == _CODE_PAGE_BY_CHARSET[0] else first}
