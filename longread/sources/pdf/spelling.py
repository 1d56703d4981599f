"""From the characters that a font reports to those that a reader sees."""

import unicodedata
from functools import lru_cache
from string import ascii_letters

import regex

from longread.sources.pdf.accents import with_accents_combined
from longread.sources.symbols import as_drawn
from longread.sources.typeset import clean

LINE_END_HYPHEN = "\x02"  # PDFium's mark, after which it leaves the line break out
UNMAPPED = regex.compile(r"[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ufffd\p{Private_Use}]")

_SYMBOL_FONT = regex.compile(rb"(?:\w{6}\+)?(?:(?P<symbol>Symbol(?!a)|StandardSym)|Wingdings\W?(?P<set>[23])?)")
_TEX_SYMBOL_FONT = regex.compile(rb"CMSY\d|LMMathSymbols")
_TEX_SYMBOLS = {0x00: "−", 0x01: "·", 0x06: "±", 0x14: "≤", 0x15: "≥", 0x30: "′"}
_PRIVATE_PAGE = 0xF000  # word processors add this to the codes of a symbol font
_BRACKET_PIECES = dict.fromkeys(range(0xF8E5, 0xF8FF), "")  # tall brackets in formulas are built from these
_ANY_FONT = {
    **{ord(code): as_drawn(code, "Symbol") for code in "\uf02d\uf06d\uf0b0\uf0b1\uf0b3\uf0b4\uf0b7"},
    **{ord(code): as_drawn(code, "Wingdings") for code in "\uf076\uf0a7\uf0a8\uf0d8\uf0fc\uf0fe"},
    # Adobe's private codes for old-style figures and small capitals.
    **{0xF700 + ord(character): character for character in "0123456789abcdefghijklmnopqrstuvwxyz"},
    **_BRACKET_PIECES,
}
_RIGHT_TO_LEFT_LIGATURES = {
    unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFC00, 0xFDF3), *range(0xFEF5, 0xFEFD))
}


@lru_cache
def font_alphabet(font_name: bytes) -> dict[int, str]:
    """For `str.translate`. Symbol fonts report the letter on the key, so that 50 μg would read as 50 mg."""
    if _TEX_SYMBOL_FONT.search(font_name):
        return _ANY_FONT | _TEX_SYMBOLS
    if not (match := _SYMBOL_FONT.match(font_name)):
        return _ANY_FONT
    family = "Symbol" if match["symbol"] else f"Wingdings {(match['set'] or b'').decode()}".strip()
    # PDFium names most of Symbol's signs rightly, so only its letters are taken for codes.
    plain = map(ord, ascii_letters) if match["symbol"] else range(0x21, 0x100)
    drawn = {
        code: as_drawn(chr(code), family) for code in (*plain, *range(_PRIVATE_PAGE + 0x21, _PRIVATE_PAGE + 0x100))
    }
    return _ANY_FONT | {code: symbol for code, symbol in drawn.items() if symbol != "\ufffd"}


def is_symbol_font(font_name: bytes) -> bool:
    return font_alphabet(font_name) is not _ANY_FONT


def spelled(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    # PDFium gives a character outside the basic plane as two surrogates.
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").replace(LINE_END_HYPHEN, "-")
    ending = "-" if word.endswith("\xad") else ""
    return unicodedata.normalize("NFC", clean(with_accents_combined(word))) + ending


def in_reading_order(ligature: str) -> str:
    """PDFium reverses the letters of one right-to-left glyph with the rest, unless it spelled the glyph out itself."""
    is_right = ligature in _RIGHT_TO_LEFT_LIGATURES and ligature[::-1] not in _RIGHT_TO_LEFT_LIGATURES
    return ligature if is_right else ligature[::-1]
