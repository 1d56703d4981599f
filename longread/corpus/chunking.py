"""Cuts a document into chunks that together cover its text, at sentence or line ends wherever one is in reach."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from longread.text.document import Document
from longread.text.sentences import sentence_starts

FORMAT_VERSION = 1
CHUNK_TOKENS = 256
_WORTH_ENDING_EARLY = 150  # a chunk this full ends with its paragraph
_LONGEST_PIECE = 16 * CHUNK_TOKENS  # characters; longer text is halved without being tokenized
_BATCH = 2048

CountTokens = Callable[[Sequence[str]], list[int]]


class Cut(NamedTuple):
    start: int
    end: int
    tokens: int


def cut_into_chunks(document: Document, count: CountTokens, start: int, end: int) -> list[Cut]:
    """The chunks of text[start:end]."""
    text = document.text
    starts = list(sentence_starts(text, document.kind, start, end))
    sentences = _measure(text, pairwise(chain([start], starts, [end])), count, frozenset())
    # Tokens merge across a join, so a sum of sentences' counts is only an estimate, and each chunk is counted again.
    return list(_measure(text, _pack(document, sentences), count, frozenset(starts)))


def _measure(
    text: str, spans: Iterable[tuple[int, int]], count: CountTokens, sentence_ends: frozenset[int]
) -> Iterator[Cut]:
    """Counts each span's tokens, and halves those that are over the limit."""
    remaining = iter(spans)
    while batch := list(islice(remaining, _BATCH)):
        pieces = [text[start:end] if end - start <= _LONGEST_PIECE else None for start, end in batch]
        distinct = list({piece for piece in pieces if piece is not None})
        counts: dict[str | None, int] = dict(zip(distinct, count(distinct), strict=True))
        for (start, end), piece in zip(batch, pieces, strict=True):
            if piece is not None and counts[piece] <= CHUNK_TOKENS:
                yield Cut(start, end, counts[piece])
            else:
                middle = _middle(text, start, end, sentence_ends)
                yield from _measure(text, [(start, middle), (middle, end)], count, sentence_ends)


def _middle(text: str, start: int, end: int, sentence_ends: frozenset[int]) -> int:
    middle, quarter = (start + end) // 2, (end - start) // 4
    if sentence_ends and (inside := sentence_ends.intersection(range(start + 1, end))):
        return min(inside, key=lambda offset: (abs(offset - middle), offset))
    for separator in ("\n", "; ", ", ", "，", " "):
        found = text.rfind(separator, start + quarter, end - quarter - 1)
        if found >= 0:
            return found + len(separator)
    return middle


def _pack(document: Document, sentences: Iterable[Cut]) -> Iterator[tuple[int, int]]:
    section_starts = {section.start for section in document.sections}
    held: list[Cut] = []
    tokens = 0
    for sentence in sentences:
        new_section = sentence.start in section_starts and tokens > CHUNK_TOKENS // 8
        while held and (new_section or tokens + sentence.tokens > CHUNK_TOKENS):
            keep = len(held) if new_section else _best_end(document.text, held)
            yield held[0].start, held[keep - 1].end
            held = held[keep:]
            tokens = sum(cut.tokens for cut in held)
        held.append(sentence)
        tokens += sentence.tokens
    if held:
        yield held[0].start, held[-1].end


def _best_end(text: str, sentences: list[Cut]) -> int:
    """How many of the sentences make the best chunk."""
    best, tokens = len(sentences), 0
    for index, sentence in enumerate(sentences, 1):
        tokens += sentence.tokens
        if tokens >= _WORTH_ENDING_EARLY and text.endswith("\n\n", 0, sentence.end):
            best = index
    return best
