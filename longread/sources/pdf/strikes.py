"""Text with a line through it, which must not read as current."""

from collections.abc import Iterator

from longread.sources.pdf.geometry import Rule, rules_between
from longread.sources.pdf.glyphs import Glyphs, Word

_LOWEST, _HIGHEST = 0.14, 0.5  # in ems above the baseline
_OVERHANG = 1.0  # in ems: a rule that runs further past the text belongs to a table or a chart


def with_strikes_found(words: list[Word], rules: list[Rule], glyphs: Glyphs) -> tuple[list[Word], set[Rule]]:
    """Sets `is_struck`, and cuts a word that is struck only in part. Also returns the rules that strike."""
    crossed: dict[Rule, list[Word]] = {}
    for word in words if rules else ():
        span = word.span
        for rule in rules_between(rules, span.baseline - _HIGHEST * span.size, span.baseline - _LOWEST * span.size):
            if min(rule.end, span.right) - max(rule.start, span.left) > min(0.35 * span.size, 0.7 * span.width):
                crossed.setdefault(rule, []).append(word)
    strikes = {word.span.order: rule for rule, line in crossed.items() if _fits(rule, line) for word in line}
    parts = [part for word in words for part in _parts(word, strikes.get(word.span.order), glyphs)]
    return parts, set(strikes.values())


def _fits(rule: Rule, words: list[Word]) -> bool:
    spans = [word.span for word in words]
    slack = _OVERHANG * spans[0].size
    is_within = rule.start > min(span.left for span in spans) - slack and rule.end < max(s.right for s in spans) + slack
    # A struck table row has gaps, and its rule runs from border to border.
    is_row = len(spans) > 1 and len({round(span.baseline) for span in spans}) == 1
    is_row = is_row and sum(span.width for span in spans) > 0.3 * (rule.end - rule.start)
    return (is_within or is_row) and any(character.isalnum() for span in spans for character in span.text)


def _parts(word: Word, strike: Rule | None, glyphs: Glyphs) -> Iterator[Word]:
    if strike is None:
        yield word
        return
    for part, is_struck in glyphs.split(word, strike.start, strike.end):
        part.span.is_struck = is_struck
        yield part
