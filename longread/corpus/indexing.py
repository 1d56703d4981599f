"""A document's chunks and keyword index, through the cache. Neither depends on the chat model."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import safetensors.numpy
import tokenizers

from longread import progress
from longread.corpus import chunking
from longread.corpus.ingest import OpenFile
from longread.corpus.passages import Corpus, IndexedFile
from longread.corpus.postings import Postings
from longread.modeling.hub import Checkpoint
from longread.modeling.tokenizer import plain_tokenizer
from longread.store.entry import in_bytes
from longread.store.keys import key_of
from longread.text import terms

_MEASURE = "HuggingFaceTB/SmolLM2-135M-Instruct"  # only its vocabulary is used
_ARRAYS = in_bytes(safetensors.numpy.save, safetensors.numpy.load)


@cache
def _vocabulary() -> tokenizers.Tokenizer:
    return plain_tokenizer(Checkpoint.find(_MEASURE))


def count_tokens(texts: Sequence[str]) -> list[int]:
    """The measure of chunks, and of the token counts in results."""
    return list(map(len, _vocabulary().encode_batch_fast(list(texts), add_special_tokens=False)))


def index_file(file: OpenFile, order: int = 0) -> IndexedFile:
    def build() -> dict[str, np.ndarray]:
        cuts = chunking.cut_into_chunks(file.document, count_tokens, *file.span)
        return {
            "edges": np.array([cuts[0].start] + [cut.end for cut in cuts], np.int64),
            "tokens": np.array([cut.tokens for cut in cuts], np.int64),
            **Postings.build(file.document.text[cut.start : cut.end] for cut in cuts)._asdict(),
        }

    record = "index-" + key_of(_MEASURE, file.span, chunking.FORMAT_VERSION, terms.FORMAT_VERSION)
    arrays = file.entry.cached(record, build, _ARRAYS)
    edges, tokens = arrays.pop("edges"), arrays.pop("tokens")
    return IndexedFile(file.name, file.title, order, file.document, file.entry, edges, tokens, Postings(**arrays))


def index_files(files: Sequence[OpenFile]) -> Corpus:
    indexed = []
    with progress.step("Indexing", len(files)) as advance:
        for order, file in enumerate(files):
            indexed.append(index_file(file, order))
            advance(1)
    return Corpus(indexed)
