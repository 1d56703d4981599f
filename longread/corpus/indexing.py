"""A document's chunks and keyword index, through the cache."""

import numpy as np
import safetensors.numpy

from longread.corpus import chunking
from longread.corpus.ingest import OpenFile
from longread.corpus.passages import IndexedFile
from longread.corpus.postings import Postings
from longread.store.keys import key_of
from longread.text import terms


def index_file(file: OpenFile, order: int, count: chunking.CountTokens, tokenizer_revision: str) -> IndexedFile:
    record = "index-" + key_of(tokenizer_revision, file.span, chunking.FORMAT_VERSION, terms.FORMAT_VERSION)
    if stored := file.entry.get(record):
        arrays = safetensors.numpy.load(stored)
    else:
        cuts = chunking.cut_into_chunks(file.document, count, *file.span)
        arrays = {
            "edges": np.array([cuts[0].start] + [cut.end for cut in cuts], np.int64),
            "tokens": np.array([cut.tokens for cut in cuts], np.int64),
            **Postings.build(file.document.text[cut.start : cut.end] for cut in cuts)._asdict(),
        }
        file.entry.put(record, safetensors.numpy.save(arrays))
    edges, tokens = arrays.pop("edges"), arrays.pop("tokens")
    return IndexedFile(file.name, file.title, order, file.document, file.entry, edges, tokens, Postings(**arrays))
