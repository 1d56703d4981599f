"""Reads one page: its words, with what is drawn through, around and on top of them."""

from collections import defaultdict
from contextlib import closing

import pypdfium2

from longread.sources.pdf.annotations import Annotations
from longread.sources.pdf.drawings import Drawings, read_drawings
from longread.sources.pdf.forms import with_answers
from longread.sources.pdf.frames import stood_upright
from longread.sources.pdf.geometry import PageText, turned, usual_size
from longread.sources.pdf.glyphs import Glyphs, Word
from longread.sources.pdf.ligatures import UnnamedGlyphs
from longread.sources.pdf.notation import add_drawn_minus_signs, with_fractions_joined
from longread.sources.pdf.overprints import apart_from_watermarks, without_copies
from longread.sources.pdf.spans import is_right_to_left, spans_from
from longread.sources.pdf.strikes import with_strikes_found

_SIZE_ON_EMPTY_PAGE = 10.0


def read_words(page: pypdfium2.PdfPage, annotations: Annotations, unnamed: UnnamedGlyphs) -> tuple[PageText, Drawings]:
    with closing(page.get_textpage()) as text_page:
        glyphs = Glyphs(text_page, unnamed, annotations.stamped_objects(page))
        is_garbled = glyphs.is_garbled
        found, watermarks = apart_from_watermarks(without_copies([] if is_garbled else glyphs.words()))
        (turn, main), *others = _by_direction(found) or [(page.get_rotation() // 90, [])]
        drawings = read_drawings(page, turn)
        rules = drawings.rules
        main, strikes = with_strikes_found(main, sorted([*rules.level, *annotations.strikes(turn)]), glyphs)
        rules.level = [rule for rule in rules.level if rule not in strikes]
    words = with_fractions_joined([word.span for word in main], rules.level)
    add_drawn_minus_signs(words, rules)
    mirrored = is_right_to_left(glyphs.text)
    sideways = []
    for other_turn, group in others:
        spans = spans_from([word.span for word in group], mirrored, [])
        cells = [None if mirrored else stood_upright(span, (other_turn - turn) % 4, rules) for span in spans]
        words += filter(None, cells)
        sideways.append([span for span, cell in zip(spans, cells, strict=True) if not cell])
    answers = list(annotations.answers(turn, usual_size(words) or _SIZE_ON_EMPTY_PAGE))
    paper = turned(turn, *page.get_bbox())
    text = PageText(
        spans_from(with_answers(words, answers, drawings), mirrored, rules.upright),
        paper.top,
        paper.bottom,
        turn,
        mirrored,
        rules.mirrored() if mirrored else rules,
        sideways=sideways,
        overlays=watermarks + annotations.comments,
        is_garbled=is_garbled,
    )
    return text, drawings


def _by_direction(words: list[Word]) -> list[tuple[int, list[Word]]]:
    """The direction with the most text comes first."""
    by_turn = defaultdict(list)
    for word in words:
        by_turn[word.style.turn].append(word)
    return sorted(by_turn.items(), key=lambda group: -sum(len(word.span.text) for word in group[1]))
