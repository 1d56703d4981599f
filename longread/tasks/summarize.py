"""Summarizes part by part, checks each drafted sentence against its own part, and merges what survives."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from longread import progress
from longread.corpus.code import is_repository
from longread.corpus.passages import Corpus, Passage, tokens_in
from longread.models import Models
from longread.readers.reader import Reading
from longread.results import Summary
from longread.store.keys import key_of
from longread.tasks import repository
from longread.tasks.drafts import leans_on_previous, tidy
from longread.tasks.merging import merge
from longread.tasks.parts import PROMPT_TOKENS, even_parts, fitting_parts, reading_of, section_parts
from longread.tasks.reporting import Claim, report
from longread.tasks.salience import Salience
from longread.tasks.support import SHORTEST_SENTENCE, Support
from longread.text.language import is_english
from longread.text.sentences import count_words

_FORMAT_VERSION = 1  # of cached drafts; the prompts and the check are part of it
_PART_WORDS = range(25, 60)
_SPARE = 1.5  # drafts are this much longer than needed, since some sentences fail the check
_SECTION_WORDS = 12  # the least that an outline can say about a section


class _Budget(NamedTuple):
    window: int  # tokens that the model reads of each part
    stretch: int  # tokens in a part
    parts: int
    batch: int


# A part takes about four seconds on two cores. A small model also invents less about a short window than a long one.
_CPU = _Budget(window=512, stretch=1000, parts=24, batch=5)
_GPU = _Budget(window=1400, stretch=1400, parts=64, batch=8)


def summarize(corpus: Corpus, models: Models, words: int, focus: str | None, full: bool, by_section: bool) -> Summary:
    files, layout = corpus.files, []
    if is_repository(corpus) and not by_section:
        layout = repository.layout(corpus, words // 2)
        words -= sum(count_words(claim.text) for claim in layout)
        files = files if full or focus else repository.introductions(corpus)
    chunks = [chunk for file in files for chunk in file.chunks() if chunk.text.strip()]
    salience = Salience(chunks, focus)
    budget = _GPU if models.on_gpu else _CPU
    window = min(budget.window, models.reader.context_tokens - PROMPT_TOKENS)
    memory = models.memory_tokens

    if by_section:
        parts = section_parts(chunks, len(files) > 1, min(budget.parts, max(1, words // _SECTION_WORDS)))
    else:
        by_length = min(budget.parts, math.ceil(tokens_in(chunks) / budget.stretch), max(3, words // 8))
        parts = even_parts(chunks, max(by_length, math.ceil(_SPARE * words / _PART_WORDS.stop)))
    if full:
        parts = [piece for part in parts for piece in fitting_parts(part, max(window, memory))]
    readings = [reading_of(part, salience, window, memory) for part in parts]

    part_words = min(max(round(_SPARE * words / len(parts)), _PART_WORDS.start), _PART_WORDS.stop)
    drafts = _draft(readings, part_words, focus, models, budget.batch)
    claims = merge(parts, drafts, salience, words, every_heading=by_section)
    summary = report(claims + layout, readings, corpus, models)
    read = summary.tokens.window + summary.tokens.memory
    if not full and read < summary.tokens.source:
        progress.notice(
            f"read the most salient {read:,} of {summary.tokens.source:,} tokens; summarize --full reads all"
        )
    return summary


def _draft(readings: Sequence[Reading], words: int, focus: str | None, models: Models, size: int) -> list[list[Claim]]:
    """The supported sentences about each reading. Each batch is cached, so an interrupted run resumes."""
    batches = math.ceil(len(readings) / size)
    size = math.ceil(len(readings) / batches)  # a last batch of one would cost as much as a full one
    drafts: list[list[Claim]] = []
    with progress.step("Summarizing", len(readings)) as advance:
        for first in range(0, len(readings), size):
            batch = readings[first : first + size]
            drafts += _draft_batch(batch, words, focus, models)
            advance(len(batch))
    return drafts


def _draft_batch(batch: Sequence[Reading], words: int, focus: str | None, models: Models) -> list[list[Claim]]:
    chunks = [chunk for reading in batch for chunk in (*reading.window, *reading.memory)]
    file = chunks[0].file
    spans = [[[(chunk.start, chunk.end) for chunk in part] for part in (each.window, each.memory)] for each in batch]
    record = "summary-" + key_of(_FORMAT_VERSION, models.reader.fingerprint, file.title, spans, words, focus)
    # A draft about several files could outlive `cache forget` of one of them.
    cacheable = all(chunk.file is file for chunk in chunks)
    if cacheable and (stored := file.entry.get(record)):
        return [
            [Claim(text, [chunks[0].part(*span) for span in evidence]) for text, evidence in claims]
            for claims in json.loads(stored)
        ]
    written = models.reader.summarize(batch, words, focus)
    drafts = [_supported(sentences, reading, models) for sentences, reading in zip(written, batch, strict=True)]
    if cacheable:
        plain = [[(text, [(p.start, p.end) for p in evidence]) for text, evidence, _ in claims] for claims in drafts]
        file.entry.put(record, json.dumps(plain).encode())
    return drafts


def _supported(sentences: list[str], reading: Reading, models: Models) -> list[Claim]:
    chunks: list[Passage] = [*reading.window, *reading.memory]
    english = is_english([chunk.text for chunk in reading.window if not chunk.is_code])
    support = Support(chunks, models.entailment(english), english)
    claims, previous_stands = [], False
    for text in dict.fromkeys(map(tidy, sentences)):
        worth_checking = count_words(text) >= SHORTEST_SENTENCE and (previous_stands or not leans_on_previous(text))
        claim = support.claim_from(text) if worth_checking else None
        previous_stands = claim is not None
        claims += [claim] if claim else []
    return claims
