"""Rejoins a paragraph or table that a column or page break cut in two, and moves what interrupts it out of the way."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import regex

from longread.sources.pdf.geometry import is_value, same_size
from longread.sources.pdf.lines import Line
from longread.sources.pdf.paragraphs import CAPTION, WRAP, Paragraph, starts_item, starts_mid_sentence
from longread.sources.typeset import CELL, LINE

_MOST_INTERRUPTIONS = 40  # the labels of a chart are a paragraph each
_LAST_SENTENCE_START = regex.compile(r"(?r)(?<=\p{Ll}{3}[.!?][\"”’)]?) (?=\p{Lu})|(?<=[。！？])(?=[^」』）])")


def rejoined(paragraphs: list[Paragraph]) -> Iterator[Paragraph]:
    waiting = deque(paragraphs)
    while waiting:
        paragraph = waiting.popleft()
        while waiting and _is_rest_of_table(paragraph, waiting[0].lines[0]):
            paragraph.add(LINE, waiting.popleft().lines[0])
        while (count := _interruptions(paragraph, waiting)) is not None:
            between = [waiting.popleft() for _ in range(count)]
            rest = waiting.popleft()
            # Text must stay with its page, so the notes on a page that the sentence leaves go before the sentence.
            left_behind = [other for other in between if other.lines[0].page < rest.lines[0].page]
            if left_behind:
                cut = _cut_before_last_sentence(paragraph)
                if cut is None:
                    waiting.extendleft(reversed([*between, rest]))
                    break
                finished, paragraph = cut
                yield from [finished, *left_behind] if finished.lines else left_behind
            paragraph.joints += [WRAP, *rest.joints]
            paragraph.lines += rest.lines
            paragraph.is_cut_off = rest.is_cut_off
            waiting.extendleft(reversed(between[len(left_behind) :]))
        yield paragraph


def _is_rest_of_table(table: Paragraph, line: Line) -> bool:
    """Rows that go on over the page without a header stay under the one they have."""
    first, last = table.lines[0], table.lines[-1]
    if not (last.is_table and line.is_table and line.page == last.page + 1):
        return False
    header, row = (part.text.partition(LINE)[0].split(CELL) for part in (first, line))
    is_data = any(map(is_value, row)) or (first.span.bold and not line.span.bold)
    return len(row) == len(header) and row != header and is_data


def _interruptions(paragraph: Paragraph, following: deque[Paragraph]) -> int | None:
    """How many footnotes, captions and tables lie between a paragraph and its rest, or None if it has no rest."""
    if not paragraph.is_cut_off or paragraph.is_aside:
        return None
    last, size = paragraph.lines[-1], paragraph.lines[-1].span.size
    for count, other in enumerate(islice(following, _MOST_INTERRUPTIONS)):
        first = other.lines[0]
        if first.page > last.page + 1 or (other.size > 1.1 * size and not other.is_aside):
            return None
        if other.is_aside or first.is_table or not same_size(other.size, size) or CAPTION.match(first.text):
            continue
        if first.span.bold != last.span.bold or starts_item(first.text):
            return None
        after_break = first.page > last.page or first.span.baseline < last.span.baseline + size / 2
        if starts_mid_sentence(first.text):
            is_next_line = first.span.baseline < last.span.baseline + 1.4 * size and first.span.left == last.span.left
            return count if after_break or count or is_next_line else None
        # A capital may start a name or a German noun as well as a sentence, so both halves must look like prose.
        is_prose = last.span.width > 12 * size and (len(other.lines) > 1 or first.text[-1] in ".!?。")
        is_indented = len(other.lines) > 1 and first.span.left - other.lines[1].span.left > 0.7 * size
        return count if after_break and is_prose and not is_indented else None
    return None


def _cut_before_last_sentence(paragraph: Paragraph) -> tuple[Paragraph, Paragraph] | None:
    """None when the sentence started on an earlier page."""
    lines, joints = paragraph.lines, paragraph.joints
    for index in range(len(lines) - 1, -1, -1):
        line = lines[index]
        if line.page != lines[-1].page:
            return None
        if start := _LAST_SENTENCE_START.search(line.text):
            before = replace(line, span=replace(line.span, text=line.text[: start.start()]))
            after = replace(line, span=replace(line.span, text=line.text[start.end() :]))
            return Paragraph([*lines[:index], before], joints[:index]), Paragraph(
                [after, *lines[index + 1 :]], joints[index:]
            )
        if index and _LAST_SENTENCE_START.search(f"{lines[index - 1].text[-6:]} {line.text[0]}"):
            return Paragraph(lines[:index], joints[: index - 1]), Paragraph(lines[index:], joints[index:])
    return Paragraph([]), paragraph
