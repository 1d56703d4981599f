"""From the sources that a user names to indexed files, through the cache."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from longread import chunking, progress, terms
from longread.corpus import IndexedFile
from longread.document import Document, Page, Section
from longread.errors import SourceError
from longread.keys import key_of
from longread.options import SourceOptions
from longread.postings import Postings
from longread.sources import STDIN, Skipped, SourceFile, discover, parse, variant
from longread.store import Cache, Entry


class OpenFile(NamedTuple):
    name: str
    title: str
    document: Document
    entry: Entry


def cache_name(source: str) -> str:
    """What the cache lists a source as."""
    return source if source == STDIN or source.startswith("model:") else os.path.realpath(source)


def open_sources(sources: Sequence[str], options: SourceOptions, cache: Cache) -> Iterator[OpenFile]:
    """Each distinct file of the sources. A bad file in a folder is reported and left out; any other is an error."""
    found = {source: list(discover(source, options.include, options.exclude)) for source in sources}
    skipped: list[Skipped] = []
    seen: set[str] = set()
    with progress.step("Reading", sum(map(len, found.values()))) as advance:
        for source, files in found.items():
            skipped_before = len(skipped)
            for file in files:
                if isinstance(file, Skipped):
                    skipped.append(file)
                elif (identity := cache_name(file.name)) not in seen:
                    seen.add(identity)
                    try:
                        yield _open(file, source, STDIN if file.piped else identity, options, cache)
                    except SourceError as error:
                        if not file.in_folder:
                            raise
                        skipped.append(Skipped(file.name, error.cause))
                advance(1)
            if len(skipped) - skipped_before == len(files):
                detail = f" ({_tally(skipped[skipped_before:])})" if files else ""
                raise SourceError(source, f"holds no readable files{detail}")
    if options.list_skipped:
        for name, reason in skipped:
            progress.notice(f"skipped {name}: {reason}")
    elif skipped:
        progress.notice(f"{_tally(skipped)}; --list-skipped names them")


def _tally(skipped: list[Skipped]) -> str:
    reasons = Counter(reason.split(";")[0].split(" (")[0] for _, reason in skipped)
    counts = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    return f"skipped {len(skipped)} file{'s' * (len(skipped) > 1)}: {counts}"


def _open(file: SourceFile, source: str, identity: str, options: SourceOptions, cache: Cache) -> OpenFile:
    data = file.read()
    entry = cache.entry(key_of(data, variant(file), options.password), identity)
    unkept = Entry(None, entry.key, identity)
    if file.piped and not options.keep:
        entry = unkept
    if stored := entry.get("document"):
        fields = json.loads(stored)
        fields["pages"] = tuple(Page(*page) for page in fields["pages"])
        fields["sections"] = tuple(Section(*section) for section in fields["sections"])
        document = Document(**fields | {"unread_pages": tuple(fields["unread_pages"])})
    else:
        document = parse(file, data, options.password)
        if document.protected and not options.keep:
            entry = unkept
        entry.put("document", json.dumps(asdict(document)).encode())
    if document.unread_pages:
        pages = ", ".join(map(str, document.unread_pages))
        progress.notice(f"{file.name}: scanned pages were not read: {pages}; install the `ocr` extra to read them")
    title = os.path.relpath(file.name, source) if file.in_folder else Path(file.name).name
    return OpenFile(file.name, title, document, entry)


def index_file(file: OpenFile, order: int, count: chunking.CountTokens, tokenizer_revision: str) -> IndexedFile:
    record = "index-" + key_of(tokenizer_revision, chunking.FORMAT_VERSION, terms.FORMAT_VERSION)
    if stored := file.entry.get(record):
        arrays = safetensors.numpy.load(stored)
    else:
        cuts = chunking.cut_into_chunks(file.document, count)
        arrays = {
            "edges": np.array([0] + [cut.end for cut in cuts], np.int64),
            "tokens": np.array([cut.tokens for cut in cuts], np.int64),
            **Postings.build(file.document.text[cut.start : cut.end] for cut in cuts)._asdict(),
        }
        file.entry.put(record, safetensors.numpy.save(arrays))
    edges, tokens = arrays.pop("edges"), arrays.pop("tokens")
    return IndexedFile(file.name, file.title, order, file.document, file.entry, edges, tokens, Postings(**arrays))
