"""What the Python API returns. `--json` prints the same fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    id: int
    source: str
    chunk: int
    start: int  # in code points; `longread text SOURCE` sliced [start:end] is the quote
    end: int
    quote: str
    page: int | None  # physical, from 1
    page_label: str | None  # as printed
    line: int | None
    section: str | None
    before: str  # the text around the quote
    after: str


@dataclass(frozen=True)
class Hit(Citation):
    score: float


@dataclass(frozen=True)
class Sentence:
    text: str
    citations: list[int]
    heading: str | None = None  # of its section, in a summary by section


@dataclass(frozen=True)
class Tokens:
    source: int
    window: int  # read as text in a prompt
    memory: int  # read through cached encodings


@dataclass(frozen=True)
class Coverage:
    """Which stretches of a source, as [start, end) pairs, the model read."""

    source: str
    length: int
    window: list[tuple[int, int]]
    memory: list[tuple[int, int]]


@dataclass(frozen=True)
class Summary:
    found: bool
    text: str
    sentences: list[Sentence]
    citations: list[Citation]
    model: str
    tokens: Tokens
    coverage: list[Coverage]
    unread_pages: dict[str, list[int]]  # scanned pages, by source


@dataclass(frozen=True)
class Answer(Summary):
    question: str
    nearest: list[Hit]  # only when nothing was found


@dataclass(frozen=True)
class SearchResult:
    query: str
    hits: list[Hit]
    unread_pages: dict[str, list[int]]


@dataclass(frozen=True)
class IndexResult:
    files: int
    chunks: int
    tokens: int
    unread_pages: dict[str, list[int]]
