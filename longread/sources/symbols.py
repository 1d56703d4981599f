"""Fonts that draw one character for the code of another: in Symbol, "m" is μ."""

_PRIVATE_CODES = range(0xF000, 0xF100)  # Office stores these fonts' codes either as they are, or moved up to here


def _from(first: int, characters: str) -> dict[int, str]:
    return dict(enumerate(characters, first))


_FONTS = {
    "symbol": _from(0x20, " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_")
    | _from(0x60, "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼")
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑")
    | _from(0xF1, "⟩∫"),
    # Of the picture fonts, only what carries meaning in a form or a list: boxes, ticks, bullets, arrows and faces.
    "wingdings": _from(0x4A, "☺😐☹")
    | _from(0x6C, "●○■☐☐☐☐")
    | {0x20: " ", 0x28: "☎", 0x2A: "✉", 0x76: "❖", 0x78: "☒", 0x9F: "•", 0xA1: "○", 0xA4: "◉", 0xA7: "▪", 0xA8: "☐"}
    | {0xD8: "➢"}
    | _from(0xDF, "←→↑↓↖↗↙↘←→↑↓")
    | _from(0xFB, "✗✓☒☑"),
    "wingdings 2": _from(0x4F, "✗✓☒☑☒☒") | {0x20: " ", 0x2A: "☐", 0x98: "●", 0x99: "○", 0xA3: "☐"},
    "wingdings 3": {0x20: " "},
    "webdings": {0x20: " ", 0x61: "✓", 0x63: "☐", 0x72: "✗"},
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def as_drawn(text: str, font: str) -> str:
    """The characters that the font shows. A picture with no known character becomes U+FFFD."""
    glyphs = _FONTS.get(font.lower())
    if glyphs is None:
        return text
    return "".join(_drawn(character, glyphs) for character in text)


def private_as_drawn(text: str, font: str) -> str:
    """For a font that applies only to the moved codes, and not to the ordinary letters around them."""
    return "".join(as_drawn(character, font) if ord(character) in _PRIVATE_CODES else character for character in text)


def _drawn(character: str, glyphs: dict[int, str]) -> str:
    code = ord(character) - _PRIVATE_CODES.start if ord(character) in _PRIVATE_CODES else ord(character)
    return character if code > 0xFF or character.isspace() else glyphs.get(code, "\ufffd")
