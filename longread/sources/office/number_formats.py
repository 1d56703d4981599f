"""A cell's number as Excel shows it: 0.125 may be 12.5%, and 45323 a day."""

import re
from functools import lru_cache

from xlfmt import format_value

from longread.sources.notation import signed

# The formats that files name by number alone. Where Excel follows the reader's country, these take no side.
BUILT_IN = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00"])),
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??", "yyyy-mm-dd", "d-mmm-yyyy", "d-mmm"], 9)),
    **dict(enumerate(["mmm-yyyy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss", "yyyy-mm-dd hh:mm"], 17)),
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"], 45)),
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00"),
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
}
_LOCALE = re.compile(r"\[\$-[^\]]*\]")  # xlfmt would take it for a dollar sign
_NUMERIC_DATE = re.compile(r"(?<![dmy])(dd?|mm?)\\?[./-](dd?|mm?)\\?[./-]y{2,4}", re.IGNORECASE)


@lru_cache(maxsize=4096)
def shown(value: str, code: str, date1904: bool = False) -> str:
    try:
        number = float(value)
        # In a narrow column, General rounds a long number. The cell still holds all of it.
        if code.lower() in ("general", "@", ""):
            return f"{number:.15g}"
        text = " ".join(format_value(number, _unambiguous(code), date1904=date1904).split())
    except (ValueError, ArithmeticError):  # not a number, or not one that the format can show
        return value
    return signed(text) if number < 0 else text


@lru_cache(maxsize=256)
def _unambiguous(code: str) -> str:
    """01/02/2024 is a day in January to some readers and in February to others."""
    return _NUMERIC_DATE.sub("yyyy-mm-dd", _LOCALE.sub("", code))
