"""Divides the sources into the parts that are summarized one by one, and chooses what to read of each."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from longread.corpus.excerpts import Reading
from longread.corpus.passages import Passage, even_runs, tokens_in, within
from longread.tasks.salience import Salience


class Part(NamedTuple):
    chunks: list[Passage]
    heading: str | None


def even_parts(chunks: Sequence[Passage], count: int, heading: str | None = None) -> list[Part]:
    return [Part(run, heading) for run in even_runs(chunks, count)]


def fitting_parts(part: Part, limit: int) -> list[Part]:
    """The same text, in runs of at most `limit` tokens (or one chunk)."""
    if tokens_in(part.chunks) <= limit or len(part.chunks) == 1:
        return [part]
    runs = even_parts(part.chunks, min(len(part.chunks), math.ceil(1.1 * tokens_in(part.chunks) / limit)), part.heading)
    if len(runs) == 1:
        runs = [Part(part.chunks[:1], part.heading), Part(part.chunks[1:], part.heading)]
    return [piece for run in runs for piece in fitting_parts(run, limit)]


def section_parts(chunks: Sequence[Passage], several_files: bool, most: int) -> list[Part]:
    """One part for each section. Past `most`, the shortest join a neighbour, whose heading then spans both."""

    def section_of(chunk: Passage) -> str | None:
        return chunk.file.document.section_at((chunk.start + chunk.end) // 2)

    def heading(chunk: Passage) -> str:
        section = section_of(chunk)
        return " · ".join(filter(None, (chunk.file.title if several_files or not section else None, section)))

    sections = [list(run) for _, run in groupby(chunks, heading)]
    longest = sorted(range(len(sections)), key=lambda index: -tokens_in(sections[index]))[:most]
    starts = [0, *sorted(longest)[1:], len(sections)]
    runs = [[chunk for section in sections[start:end] for chunk in section] for start, end in pairwise(starts)]
    # A title page does not lend the file's name to the sections after it.
    ends = [(run[0] if several_files else next(filter(section_of, run), run[0]), run[-1]) for run in runs]
    return [Part(run, " – ".join(dict.fromkeys(map(heading, pair)))) for run, pair in zip(runs, ends, strict=True)]


def reading_of(part: Part, salience: Salience, window_tokens: int, memory_tokens: int) -> Reading:
    """The most salient chunks in the window, and the next in memory. A file's opening says what it is about."""
    ranked = sorted(part.chunks, key=lambda chunk: -salience.density(chunk.text) * (1.5 if chunk.chunk < 2 else 1))
    window = within(ranked, window_tokens) or ranked[:1]
    return Reading(window, within(ranked[len(window) :], memory_tokens))
