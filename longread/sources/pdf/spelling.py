"""From the characters that a font reports to those that a reader sees."""

import unicodedata
from functools import lru_cache

import regex
from pypdf._codecs import charset_encoding

from longread.sources.pdf.accents import with_accents_combined
from longread.sources.typeset import clean

LINE_END_HYPHEN = "\x02"  # PDFium's mark, after which it leaves the line break out
UNMAPPED = regex.compile(r"[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ufffd\p{Private_Use}]")

_SYMBOL_FONT = regex.compile(rb"(\w{6}\+)?(Symbol|StandardSym)(?!a)")
_TEX_SYMBOL_FONT = regex.compile(rb"CMSY\d|LMMathSymbols")
_TEX_SYMBOLS = {0x00: "−", 0x01: "·", 0x06: "±", 0x14: "≤", 0x15: "≥", 0x30: "′"}
_PRIVATE_PAGE = 0xF000  # word processors add this to the codes of a symbol font
_SYMBOL = dict(enumerate(charset_encoding["/Symbol"]))
_WINGDINGS = {
    **dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), "☐"),
    **dict.fromkeys((0x78, 0xFD, 0xFE), "☒"),
    **dict.fromkeys((0x6C, 0x6E, 0x76, 0x9F, 0xA7, 0xD8), "•"),
    0xFB: "✗",
    0xFC: "✓",
}
_WINGDINGS_2 = {0x4F: "✗", 0x50: "✓", 0xA3: "☐", **dict.fromkeys((0x51, 0x52, 0x53, 0x54), "☒")}
_BRACKET_PIECES = dict.fromkeys(range(0xF8E5, 0xF8FF), "")  # tall brackets in formulas are built from these
_ANY_FONT = {
    **{_PRIVATE_PAGE + code: _SYMBOL[code] for code in (0x2D, 0x6D, 0xB0, 0xB1, 0xB3, 0xB4, 0xB7)},
    **{_PRIVATE_PAGE + code: _WINGDINGS[code] for code in (0x76, 0xA7, 0xA8, 0xD8, 0xFC, 0xFE)},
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
    if b"wingdings" in font_name.lower() and not font_name.endswith(b"3"):
        own = _WINGDINGS_2 if font_name.endswith(b"2") else _WINGDINGS
        plain = own
    elif _TEX_SYMBOL_FONT.search(font_name):
        own = plain = _TEX_SYMBOLS
    elif _SYMBOL_FONT.match(font_name):
        own = {code: symbol for code, symbol in _SYMBOL.items() if code > 0x20}
        plain = {code: symbol for code, symbol in own.items() if code < 0x80 and chr(code).isalpha()}
    else:
        return _ANY_FONT
    return {**_ANY_FONT, **plain, **{_PRIVATE_PAGE + code: symbol for code, symbol in own.items()}}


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
