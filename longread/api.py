"""The Python API. torch is imported only once the sources have been read, so a bad path fails at once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longread.corpus.ingest import OpenFile, Source, open_sources
from longread.errors import LongreadError
from longread.options import DEFAULT_HITS, DEFAULT_WORDS, ModelOptions, Precision, SourceOptions
from longread.results import Answer, IndexResult, SearchResult, Summary, TrainingResult
from longread.sources import STDIN, SourceFile
from longread.store import Cache

if TYPE_CHECKING:
    from longread.corpus.passages import IndexedFile
    from longread.documents import Documents
    from longread.models import Models

Sources = Source | Sequence[Source]


class Longread:
    """Keeps models loaded between calls. Takes the fields of `ModelOptions`; its methods, those of `SourceOptions`.

    Use one from one thread at a time.
    """

    def __init__(self, **options: Any) -> None:
        self.options = ModelOptions(**options)

    @cached_property
    def models(self) -> "Models":
        from longread.models import Models

        return Models(self.options)

    @contextmanager
    def open(self, sources: Sources, **options: Any) -> Iterator["Documents"]:
        """Reads the sources once, for any number of questions."""
        settings = SourceOptions(**options)
        with Cache(settings.cache) as cache:
            files = list(open_sources(_listed(sources), settings, cache))
            from longread.documents import Documents

            yield Documents(files, self.models)

    def ask(self, sources: Sources, question: str, **options: Any) -> Answer:
        with self.open(sources, **options) as documents:
            return documents.ask(question)

    def search(self, sources: Sources, query: str, k: int = DEFAULT_HITS, **options: Any) -> SearchResult:
        with self.open(sources, **options) as documents:
            return documents.search(query, k)

    def summarize(
        self,
        sources: Sources,
        words: int = DEFAULT_WORDS,
        focus: str | None = None,
        full: bool = False,
        by_section: bool = False,
        **options: Any,
    ) -> Summary:
        with self.open(sources, **options) as documents:
            return documents.summarize(words, focus, full, by_section)

    def index(self, sources: Sources, **options: Any) -> IndexResult:
        """Fills the cache, holding one file in memory at a time."""
        from longread.corpus.passages import unread_pages

        settings = SourceOptions(**options)
        files = chunks = tokens = 0
        unread: dict[str, list[int]] = {}
        stored = 0
        counted: set[str] = set()  # identical files share an entry
        with Cache() as cache:
            for file in open_sources(_listed(sources), settings, cache):
                if file.entry.cache is None or not settings.cache:
                    raise LongreadError(f"{file.name}: piped or password-protected input is stored only with --keep")
                indexed = self._prepare(file)
                if cache.failure:
                    raise LongreadError(f"{cache.folder}: the index cannot be stored ({cache.failure})")
                stored += 0 if file.entry.key in counted else cache.size_of(file.entry)
                counted.add(file.entry.key)
                if stored > cache.capacity:
                    cap = f"{cache.capacity / 1e9:g} GB"
                    raise LongreadError(f"{file.name}: the index outgrows the cache's {cap}; raise LONGREAD_CACHE_GB")
                files, chunks, tokens = files + 1, chunks + len(indexed.tokens), tokens + int(indexed.tokens.sum())
                unread |= unread_pages([indexed])
        return IndexResult(files, chunks, tokens, unread)

    def _prepare(self, file: OpenFile) -> "IndexedFile":
        from longread.documents import prepare

        return prepare(file, self.models)


def _listed(sources: Sources) -> Sequence[Source]:
    listed = [sources] if isinstance(sources, str | os.PathLike | SourceFile) else sources
    if not listed:
        raise LongreadError("no source was given")
    return listed


def _lies_in(name: str, *places: str | os.PathLike[str]) -> bool:
    return name != STDIN and any(Path(name).resolve().is_relative_to(Path(place).resolve()) for place in places)


def _split(options: dict[str, Any]) -> tuple[Longread, dict[str, Any]]:
    for_models = {name: value for name, value in options.items() if name in ModelOptions.__dataclass_fields__}
    others = {name: value for name, value in options.items() if name not in for_models}
    return Longread(**{"cache_weights": options.get("cache", True), **for_models}), others


def ask(sources: Sources, question: str, **options: Any) -> Answer:
    """Loads the models for one question."""
    reader, others = _split(options)
    return reader.ask(sources, question, **others)


def search(sources: Sources, query: str, **options: Any) -> SearchResult:
    """Loads the reranker for one query."""
    reader, others = _split(options)
    return reader.search(sources, query, **others)


def summarize(sources: Sources, **options: Any) -> Summary:
    """Loads the models for one summary."""
    reader, others = _split(options)
    return reader.summarize(sources, **others)


def train(
    sources: Sources,
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    precision: Precision | str = Precision.AUTO,
    **options: Any,
) -> TrainingResult | None:
    """Trains a memory into the folder `out`, or resumes doing so. Of several processes, all but the first get None."""
    from longread.training.folder import RunFolder
    from longread.training.recipe import read_recipe

    settings, folder = SourceOptions(**options), RunFolder(Path(out))
    plan = read_recipe(recipe, None if model is None else os.fspath(model))
    with Cache(settings.cache) as cache:
        files = open_sources(_listed(sources), settings, cache)
        # The run's own files may lie in a source folder, and would make it a different source on resuming.
        texts = [each.document.text[slice(*each.span)] for each in files if not _lies_in(each.name, out, recipe)]
    from longread.training.run import run_training

    return run_training(texts, plan, folder, device, Precision(precision))
