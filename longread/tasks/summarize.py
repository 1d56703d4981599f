"""Summarizes part by part, checks each drafted sentence against its own part, and merges what survives."""

import json
import math
from collections.abc import Sequence

from longread import progress
from longread.code import is_repository
from longread.corpus import Corpus, Passage
from longread.keys import key_of
from longread.language import is_english
from longread.models import Models
from longread.readers.reader import Reading
from longread.results import Summary
from longread.sentences import count_words
from longread.tasks import repository
from longread.tasks.merging import Candidate, merge, own_words, tidy
from longread.tasks.parts import even_parts, fitting_parts, reading_of, section_parts, tokens_in
from longread.tasks.reporting import Claim, report
from longread.tasks.salience import Salience
from longread.tasks.support import SHORTEST_SENTENCE, Support

_FORMAT_VERSION = 1  # of cached drafts; the prompts and the check are part of it
_WINDOW_TOKENS = 1400
_CPU_PARTS = 14  # the time budget: each part takes about ten seconds on two cores
_GPU_PARTS = 64
_GPU_BATCH = 8
_PART_WORDS = range(30, 90)
_SPARE = 1.4  # drafts are this much longer than needed, since some sentences fail the check
_MOST_QUOTES = 4


def summarize(corpus: Corpus, models: Models, words: int, focus: str | None, full: bool, by_section: bool) -> Summary:
    files, layout = corpus.files, []
    if is_repository(corpus) and not by_section:
        layout = repository.layout(corpus, words // 2)
        words -= sum(count_words(claim.text) for claim in layout)
        files = files if full or focus else repository.introductions(corpus)
    chunks = [chunk for file in files for chunk in file.chunks() if chunk.text.strip()]
    salience = Salience(chunks, focus)
    window = min(_WINDOW_TOKENS, models.reader.context_tokens - 450)
    memory = models.options.memory_tokens * models.has_memory

    most = _GPU_PARTS if models.on_gpu else _CPU_PARTS
    if by_section:
        parts = section_parts(chunks, len(files) > 1)
    else:
        by_length = min(most, math.ceil(tokens_in(chunks) / window), max(2, words // 10))
        parts = even_parts(chunks, max(by_length, math.ceil(_SPARE * words / _PART_WORDS.stop)))
    if full:
        parts = [piece for part in parts for piece in fitting_parts(part, max(window, memory))]
    elif len(parts) > most:
        window = max(window * most // len(parts), 300)
    readings = [reading_of(part, salience, window, memory) for part in parts]

    part_words = min(max(round(_SPARE * words / len(parts)), _PART_WORDS.start), _PART_WORDS.stop)
    candidates = []
    for number, (part, claims) in enumerate(zip(parts, _draft(readings, part_words, focus, models), strict=True)):
        candidates += [Candidate(claim._replace(heading=part.heading), number, True) for claim in claims]
        candidates += [Candidate(claim, number, False) for claim in own_words(part, salience, part_words)]
    summary = report(merge(candidates, salience, words) + layout, readings, corpus, models.name)
    read = summary.tokens.window + summary.tokens.memory
    if read < tokens_in([chunk for file in corpus.files for chunk in file.chunks() if chunk.text.strip()]):
        progress.notice(f"read the most salient {read:,} of {summary.tokens.source:,} tokens; --full reads them all")
    return summary


def _draft(readings: Sequence[Reading], words: int, focus: str | None, models: Models) -> list[list[Claim]]:
    """The supported sentences about each reading. Each batch is cached, so an interrupted run resumes."""
    size = _GPU_BATCH if models.on_gpu else 1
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
    support = Support(chunks, models.entailment(english), english, _MOST_QUOTES)
    tidied = dict.fromkeys(text for text in map(tidy, sentences) if count_words(text) >= SHORTEST_SENTENCE)
    return [Claim(text, evidence) for text in tidied if (evidence := support.evidence_for(text))]
