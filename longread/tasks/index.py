"""Caches all that any later question about the sources could need."""

from collections.abc import Iterable

from longread.backends.chat import Chat
from longread.corpus.indexing import index_file
from longread.corpus.ingest import OpenFile
from longread.corpus.passages import IndexedFile, unread_pages
from longread.errors import LongreadError
from longread.modeling.hardware import explaining_out_of_memory
from longread.results import IndexResult
from longread.retrieval.ranking import Retriever
from longread.store import Cache


def index(files: Iterable[OpenFile], cache: Cache, chat: Chat, retriever: Retriever) -> IndexResult:
    count = chunks = tokens = stored = 0
    unread: dict[str, list[int]] = {}
    counted: set[str] = set()  # identical files share an entry
    with explaining_out_of_memory(chat.name):
        for file in retriever.prepared(map(_indexed, files)):
            chat.memory.prepare(file)
            if cache.failure:
                raise LongreadError(f"{cache.folder}: the index cannot be stored ({cache.failure})")
            stored += 0 if file.entry.key in counted else cache.size_of(file.entry)
            counted.add(file.entry.key)
            if stored > cache.capacity:
                cap = f"{cache.capacity / 1e9:g} GB"
                raise LongreadError(f"{file.name}: the index outgrows the cache's {cap}; raise LONGREAD_CACHE_GB")
            count, chunks, tokens = count + 1, chunks + len(file.tokens), tokens + int(file.tokens.sum())
            unread |= unread_pages([file])
    return IndexResult(count, chunks, tokens, unread)


def _indexed(file: OpenFile) -> IndexedFile:
    if file.entry.cache is None:
        raise LongreadError(f"{file.name}: piped or password-protected input is stored only with --keep")
    return index_file(file)
