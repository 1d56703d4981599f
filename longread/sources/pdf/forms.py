"""Puts answers beside their questions: tick boxes that are drawn, and values that lie on a blank."""

from collections.abc import Iterator
from dataclasses import replace

from longread.sources.notation import tick_box
from longread.sources.pdf.drawings import Drawings, Shape
from longread.sources.pdf.geometry import Box, Rules, Span, overlap, rules_between, share_baseline

TICKED, UNTICKED = tick_box(True), tick_box(False)
_TICKS = frozenset("xX×✓✔✕✖✗✘●■•")
_SMALLEST_BOX = 5  # in points
_OWN_LABEL, _FARTHEST_LABEL = 1.5, 3  # in ems
_MOST_SHAPES = 1500  # a scatter plot has more


def with_answers(words: list[Span], answers: list[Span], drawings: Drawings) -> list[Span]:
    """Takes words in drawing order. Answers are drawn last, so each is moved to its place in its line."""
    words = list(words)
    for answer in answers:
        _insert(words, answer)
    for frame, label in list(_tick_boxes(words, drawings)):
        inside = [word for word in words if frame.box.holds(*word.centre)]
        if any(word.text not in _TICKS for word in inside):
            continue
        is_ticked = bool(inside) or any(_is_tick_in(frame, shape) for shape in drawings.shapes)
        words = [word for word in words if not any(word is tick for tick in inside)]
        text = TICKED if is_ticked else UNTICKED
        left, right = frame.box.left, frame.box.right
        if -overlap(label, frame.box) < _OWN_LABEL * label.size:  # so that no table puts them in two cells
            left, right = min(left, label.right + 0.3 * label.size), max(right, label.left - 0.3 * label.size)
        _insert(words, Span(text, left, right, label.baseline, label.size, 0))
    return _with_blanks_filled(words)


def _insert(words: list[Span], answer: Span) -> None:
    """It takes the size and baseline of the nearest word in its line, and follows the one before it."""
    line = [at for at, word in enumerate(words) if share_baseline(word, answer)]
    if not line:
        above = [at for at, word in enumerate(words) if word.baseline < answer.baseline and overlap(word, answer) > 0]
        at = max(above, key=lambda at: (round(words[at].baseline), at), default=len(words) - 1)
        while 0 <= at < len(words) - 1 and share_baseline(words[at], words[at + 1]):
            at += 1
        words.insert(at + 1, replace(answer, order=words[at].order if words else 0))
        return
    at = max(line, key=lambda at: overlap(words[at], answer))
    near = words[at]
    words.insert(
        at + (near.left <= answer.left), replace(answer, baseline=near.baseline, size=near.size, order=near.order)
    )


def _tick_boxes(words: list[Span], drawings: Drawings) -> Iterator[tuple[Shape, Span]]:
    """Hollow squares and circles of a letter's size, each with the word that it stands beside."""
    if len(drawings.shapes) > _MOST_SHAPES:
        return
    frames: list[Shape] = []
    for shape in sorted(drawings.shapes, key=lambda shape: -shape.box.width):
        box = shape.box
        is_even = box.width >= _SMALLEST_BOX and abs(box.width - box.height) < 0.2 * box.width
        if not (is_even and shape.is_stroked and not shape.is_solid and (shape.is_rectangle or shape.is_round)):
            continue
        if any(frame.box.holds(*box.centre) for frame in frames) or _is_in_grid(box, drawings.rules):
            continue
        line = [word for word in words if abs(word.centre[1] - box.centre[1]) < 0.5 * word.size]
        labels = [word for word in line if not box.holds(*word.centre) and 0.5 < box.width / word.size < 2.2]
        label = max(labels, key=lambda word: overlap(word, box), default=None)
        # A square far from its label is a box in a column of boxes. A lone circle is a point in a figure.
        if label and overlap(label, box) < 1 and sum(len(word.text) for word in labels) > 1:
            is_near = -overlap(label, box) < _FARTHEST_LABEL * label.size and len(label.text) > 1
            if shape.is_rectangle or is_near:
                frames.append(shape)
                yield shape, label


def _is_in_grid(box: Box, rules: Rules) -> bool:
    edges = rules_between(rules.level, box.top - 1, box.top + 1)
    return any(rule.reaches(box.centre[0]) and rule.end - rule.start > 1.5 * box.width for rule in edges)


def _is_tick_in(frame: Shape, shape: Shape) -> bool:
    if not frame.box.holds(*shape.box.centre) or shape.box.width > 2 * frame.box.width:
        return False
    return shape.is_solid or (shape.is_stroked and not shape.is_rectangle and not shape.is_round)


def _with_blanks_filled(words: list[Span]) -> list[Span]:
    """What is written on a row of underscores, or in a printed box, takes its place."""
    blanks = [word for word in words if word.text.startswith("___") or word.text in (UNTICKED, "□")]
    fillings: dict[int, list[Span]] = {}
    for blank in blanks:
        if id(blank) in fillings:
            continue
        found = [
            word
            for word in words
            if word is not blank
            and overlap(word, blank) > 0.5 * min(word.width, blank.width)
            and -0.3 < (blank.baseline - word.baseline) / blank.size < 0.7
            and id(word) not in fillings
            and not word.text.startswith("___")
        ]
        if not blank.text.startswith("_"):
            found = [word for word in found if word.text in _TICKS or word.text in (TICKED, UNTICKED)]
            written = [replace(blank, text=TICKED if any(word.text != UNTICKED for word in found) else UNTICKED)]
        elif found:
            written = [replace(word, baseline=blank.baseline, order=blank.order) for word in found]
            written.sort(key=lambda word: word.left)
            written[0].left, written[-1].right = blank.left + 0.2 * blank.size, max(written[-1].right, blank.right)
        if found:
            fillings |= {id(word): [] for word in found} | {id(blank): written}
    return [part for word in words for part in fillings.get(id(word), [word])] if fillings else words
