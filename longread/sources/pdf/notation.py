"""Writes out what only place or a line shows: scripts, fractions, drawn minus signs and struck-out text."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

import regex

from longread.sources.notation import Look, script_by_offset, spelled_out
from longread.sources.pdf.geometry import Row, Rule, Rules, Span, merged, overlap, rules_between

_NOTE_LIST = regex.compile(r"\d+(?:, ?\d+)*,?")
_MARK = regex.compile(r"[-−+]?\d{1,3},?")
_STRUCK = spelled_out("…", Look(struck=True)).removesuffix("…]")
_STRUCK_IN_MID_SENTENCE = regex.compile(rf"{regex.escape(_STRUCK)}[^\]]*[^.!?\]]\]$")
_LONGEST_SCRIPT = 14
_LONGEST_BAR = 240  # in points


def with_scripts_marked(words: Row) -> Row:
    if len(words) == 1 or all(abs(word.baseline - words[0].baseline) < 0.4 for word in words):
        return words
    # A line may start with a note's number.
    base = words[1] if _level(words[0], words[1]) > 0 and len(words[0].text) <= 3 else words[0]
    levels: list[int] = []
    for word, reach in zip(words, accumulate((word.right for word in words), max, initial=words[0].left), strict=False):
        touches = word.left - reach < 0.2 * base.size
        level = _level(word, base)
        if not (touches or level == levels[-1] or _MARK.fullmatch(word.text)):
            level = 0
        levels.append(level)
        base = base if level else word
    marked: Row = []
    for level, group in groupby(zip(levels, words, strict=True), lambda pair: pair[0]):
        run = [word for _, word in group]
        if level:
            text = _script("".join(word.text for word in run), level)
            marked.append(replace(merged(run, text), is_attached=run[0].is_attached, is_struck=run[0].is_struck))
        else:
            marked += run
    return marked


def _level(word: Span, base: Span) -> int:
    """1 for a superscript, -1 for a subscript, or else 0."""
    rise, scale = (base.baseline - word.baseline) / base.size, word.size / base.size
    if len(word.text) > _LONGEST_SCRIPT or not 0.4 < scale < 1.02:
        return 0
    if word.text in ("A", "E") and base.text[-1] in "LT" and word.left < base.right:  # the logos of TeX
        return 0
    if scale > 0.9:
        is_shifted_figure = abs(rise) > 0.2 and abs(word.left - base.right) < 0.1 * base.size and _MARK.match(word.text)
        return (1 if rise > 0 else -1) if is_shifted_figure else 0
    return 1 if rise > 0.18 else -1 if rise < -0.07 else 0


def _script(text: str, level: int) -> str:
    notes = regex.split("(,)", text) if _NOTE_LIST.fullmatch(text) else [text]
    return "".join(spelled_out(note, Look(script_by_offset(level))) for note in notes)


def with_struck_text_marked(words: Row, text_of: Callable[[Row], str]) -> Row:
    if not any(word.is_struck for word in words):
        return words
    marked: Row = []
    for is_struck, group in groupby(words, lambda word: word.is_struck):
        run = list(group)
        marked += (
            [replace(merged(run, spelled_out(text_of(run), Look(struck=True))), is_struck=True)] if is_struck else run
        )
    return marked


def join_struck_lines(lines: list[Span]) -> None:
    """Leaves one mark on a struck-out sentence that wraps."""
    for above, line in reversed(list(pairwise(lines))):
        if line.text.startswith(_STRUCK) and _STRUCK_IN_MID_SENTENCE.search(above.text):
            above.text, line.text = above.text.removesuffix("]"), line.text.removeprefix(_STRUCK)


def add_drawn_minus_signs(words: list[Span], rules: Rules) -> None:
    """Some programs draw the sign as a line. The ticks on a chart's axis look the same, but touch that axis."""
    for before, word in zip([None, *words], words if rules.level else (), strict=False):
        if not word.text[0].isdigit() or word.is_struck:
            continue
        for rule in rules_between(rules.level, word.baseline - 0.42 * word.size, word.baseline - 0.2 * word.size):
            is_sign = 0.25 < (rule.end - rule.start) / word.size < 0.8 and -0.3 < word.left - rule.end < 0.2 * word.size
            is_free = before is None or not before.box.holds((rule.start + rule.end) / 2, rule.at)
            axes = rules_between(rules.upright, rule.start - 1, rule.end + 1)
            if is_sign and is_free and not any(axis.reaches(rule.at, 1) for axis in axes):
                word.text, word.left = f"−{word.text}", rule.start
                break


def with_fractions_joined(words: list[Span], rules: list[Rule]) -> list[Span]:
    """A fraction is a bar that just fits what is above and below it, on the line of the words beside it."""
    above: dict[Rule, Row] = {}
    below: dict[Rule, Row] = {}
    bars = [rule for rule in rules if rule.end - rule.start < _LONGEST_BAR]
    for word in words if bars else ():
        for bar in rules_between(bars, word.baseline - 1.25 * word.size, word.baseline + 0.7 * word.size):
            rise = (word.baseline - bar.at) / word.size
            if bar.reaches(word.left, 1) and bar.reaches(word.right, 1.5) and not 0 < rise < 0.45:
                (below if rise > 0 else above).setdefault(bar, []).append(word)
    replaced: dict[int, Span | None] = {}
    for bar, top in above.items():
        parts = top + below.get(bar, [])
        if bar in below and not any(id(part) in replaced for part in parts):
            fraction = _fraction(bar, top, below[bar], words)
            replaced |= {**dict.fromkeys(map(id, parts)), id(top[0]): fraction} if fraction else {}
    return [kept for word in words if (kept := replaced.get(id(word), word))]


def _fraction(bar: Rule, top: Row, bottom: Row, words: list[Span]) -> Span | None:
    upper, lower = _term(top), _term(bottom)
    is_centred = all(abs(term.centre[0] - (bar.start + bar.end) / 2) < 0.3 * term.size for term in (upper, lower))
    if not is_centred or bar.end - bar.start > max(upper.width, lower.width) + 0.7 * upper.size:
        return None
    whole = merged([upper, lower], f"{upper.text}/{lower.text}")
    beside = [
        word
        for word in words
        if 0.1 < (word.baseline - bar.at) / word.size < 0.45 and -1.2 * word.size < overlap(word, whole) < 1
    ]
    if not beside:
        return None
    # Its own margins keep 2 and 1/2 from reading as 21/2.
    line, margin = beside[0], min(0.15 * beside[0].size, whole.width / 3)
    return replace(whole, left=whole.left + margin, baseline=line.baseline, size=line.size)


def _term(words: Row) -> Span:
    words = with_scripts_marked(sorted(words, key=lambda word: word.left))
    text = "".join(
        (" " if at and word.left - words[at - 1].right > 0.15 * word.size else "") + word.text
        for at, word in enumerate(words)
    )
    return merged(words, f"({text})" if regex.search(r".[ +−/-]", text) else text)
