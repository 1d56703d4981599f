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
    place: str | None  # within the section, such as "row 14" or "00:12:31"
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
    unread_pages: dict[str, list[int]]  # scanned or damaged pages, by source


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


@dataclass(frozen=True)
class MemoryScores:
    """How well a trained model predicts held-out text. The first four are perplexities."""

    no_memory: float
    right_chunks: float  # with the preceding text in memory
    wrong_chunks: float  # with another document's
    window: float  # with the preceding text in the decoder's window
    gap_closed: float | None  # by the right chunks, of the gap in loss between no memory and the window, if any
    accuracy: float  # on the next token, with no memory
    copy_accuracy: float  # the same with the text itself in memory

    def __str__(self) -> str:
        gap = "" if self.gap_closed is None else f" The memory closes {self.gap_closed:.0%} of the gap."
        return (
            f"perplexity {self.no_memory:.1f} with no memory, {self.right_chunks:.1f} with the right chunks, "
            f"{self.wrong_chunks:.1f} with wrong ones, and {self.window:.1f} with the text in the window.{gap} "
            f"It copies {self.copy_accuracy:.0%} of tokens, where no memory predicts {self.accuracy:.0%}."
        )


@dataclass(frozen=True)
class TrainingResult:
    model: str  # the folder, for `--model`
    training_tokens: int  # in the sources
    held_out_tokens: int
    scores: MemoryScores
