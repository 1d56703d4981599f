"""Plain-text notation for what documents show by position or by drawing. Without it, 10⁶ would read as 106."""

import re
from typing import Literal, NamedTuple

from longread.text.sentences import split_sentences

Script = Literal["", "super", "sub"]

UNREAD_OBJECT = "[embedded object, not read]"

_FIGURES = "0123456789+-−–=()"
_SCRIPT_FIGURES = {
    "super": str.maketrans(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"),
    "sub": str.maketrans(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}
# As in 1st, XIXe, Mme and a trade mark: these are raised for looks alone.
_WORD_ENDING = re.compile(r"st|nd|rd|th|[eè]re?s?|(i?[eè])?mes?|es?|res?|lles?|nde|tm|[ºª]", re.IGNORECASE)
_LONGEST_SCRIPT = 60  # anything longer is small print
_ONE_TERM = re.compile(r"\d+([.,]\d+)?|[^\W\d]+|\([^()]*\)|.?")
_SIGN = re.compile(r"[-−–(▲△]|\b[CD]R\b", re.IGNORECASE)


class Look(NamedTuple):
    """The formatting that changes what text means."""

    script: Script = ""
    struck: bool = False


PLAIN = Look()


def spelled_out(text: str, look: Look) -> str:
    is_for_looks = len(text) > _LONGEST_SCRIPT or (look.script == "super" and _WORD_ENDING.fullmatch(text))
    if look.script and not is_for_looks:
        text = scripted(text, look.script)
    if look.struck:
        # A citation may quote any one sentence, so each carries the warning.
        return " ".join(f"[struck out: {sentence}]" for sentence in split_sentences(text))
    return text


def scripted(text: str, script: Script) -> str:
    """Such as ⁶, ₂ or ^(n+1)."""
    if not any(map(str.isalnum, text)) and not set(text) <= set("+-−–"):
        return text
    if set(text) <= set(_FIGURES):
        return text.translate(_SCRIPT_FIGURES[script])
    if text[0] == "[" and text[-1] == "]":
        return text
    return ("^" if script == "super" else "_") + grouped(text)


def grouped(text: str) -> str:
    """In brackets, unless it is a single term."""
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def script_by_offset(offset: float) -> Script:
    return "super" if offset > 0 else "sub" if offset < 0 else ""


def signed(shown: str) -> str:
    """A negative number as a spreadsheet shows it, with a minus sign where only its colour told."""
    return f"-{shown}" if re.search("[1-9]", shown) and not _SIGN.search(shown) else shown


def tick_box(ticked: bool) -> str:
    return "☒" if ticked else "☐"
