"""Chooses the passages that the model reads for a question."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, zip_longest

from longread.backends.chat import Chat
from longread.corpus.excerpts import Reading, excerpts
from longread.corpus.passages import Corpus, Passage
from longread.retrieval.ranking import Ranking
from longread.text.sentences import is_inside_a_list

_MOST_SHARES = 6  # files that can each be given a share of one window
_MOST_CONTINUED = 2  # chunks on either side, for a list that runs over


def filled(passages: Iterable[Passage], limit: int, chat: Chat) -> list[Passage]:
    """The first passages that fit in `limit` tokens as the model is shown them, and at least one."""
    window: list[Passage] = []
    for passage in passages:
        if passage not in window and passage.text.strip():
            limit -= chat.count(excerpts([passage]))
            if limit < 0 and window:
                break
            window.append(passage)
    return window


def whole(corpus: Corpus, chat: Chat) -> Reading | None:
    """All of the sources, if they fit."""
    limit = chat.budget.window
    if corpus.tokens.sum() > 2 * limit:  # too long by any tokenizer
        return None
    reading = Reading(list(corpus.chunks()))
    return reading if chat.count(reading.text) <= limit else None


def narrow(ranking: Ranking, chat: Chat) -> Reading:
    """The chunks that lead the ranking."""
    leaders = chain.from_iterable(map(_with_its_list, islice(ranking.chunks(), ranking.leaders)))
    return _with_memory(filled(leaders, chat.budget.glance, chat), ranking, chat)


def wide(rankings: list[Ranking], read: Collection[Passage], chat: Chat) -> Reading:
    """The best chunk with its neighbours, and others that have not been read. The rankings take turns."""
    first, best = rankings[0], rankings[0].best[0].passage
    ranked = chain.from_iterable(map(_with_its_list, in_turns(ranking.chunks() for ranking in rankings)))
    unread = (chunk for chunk in ranked if chunk not in read)
    neighbours = (chunk for chunk in (best.neighbour(1), best.neighbour(-1)) if chunk and chunk not in read)
    leaders = (next(chunks) for chunks in _by_file(first))  # each of a few files has a place
    chunks = chain([best], islice(unread, 3), leaders, neighbours, unread)
    return _with_memory(filled(chunks, chat.budget.window, chat), first, chat)


def shared(ranking: Ranking, chat: Chat) -> Reading | None:
    """An equal share for each of a few files: its opening, which says what it is, and its best chunks."""
    if not (by_file := _by_file(ranking)):
        return None
    shares = (chain([file.chunk(0)], chunks) for file, chunks in zip(ranking.corpus.files, by_file, strict=True))
    each = chat.budget.window // len(by_file)
    return _with_memory([chunk for share in shares for chunk in filled(share, each, chat)], ranking, chat)


def in_turns(sequences: Iterable[Iterable[Passage]]) -> Iterator[Passage]:
    return filter(None, chain.from_iterable(zip_longest(*sequences)))


def _by_file(ranking: Ranking) -> list[Iterator[Passage]]:
    """Each file's chunks, best first, if there are a few files."""
    files = ranking.corpus.files
    if not 1 < len(files) <= _MOST_SHARES:
        return []
    return [filter(lambda chunk, file=file: chunk.file is file, ranking.chunks()) for file in files]  # type: ignore[misc]


def _with_its_list(chunk: Passage) -> Iterator[Passage]:
    yield chunk
    for step in () if chunk.is_code else (1, -1):
        edge = chunk
        for _ in range(_MOST_CONTINUED):
            beside = edge.neighbour(step)
            if beside is None or not is_inside_a_list(chunk.file.document.text, max(edge.start, beside.start)):
                break
            yield (edge := beside)


def _with_memory(window: list[Passage], ranking: Ranking, chat: Chat) -> Reading:
    return Reading(window, chat.memory.choose(ranking.chunks(), window, chat.budget.memory))
