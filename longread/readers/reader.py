"""What the tasks need from a model, and the part of it that every kind of model shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from torch import OutOfMemoryError

from longread.corpus.code import place_in_code
from longread.corpus.passages import IndexedFile, Passage, joined, within
from longread.errors import LongreadError
from longread.modeling.engine import Engine, Request
from longread.modeling.tokenizer import Tokenizer
from longread.text.sentences import count_words, one_line, split_sentences

_TOKENS_PER_WORD = 2.2  # generous, so that a reply is ended by its words and not cut short
# A small model follows a worked example better than an instruction. This is a text, a question and its answer.
WORKED_EXAMPLE = (
    "Marit kept the lighthouse until 1931. When the lamp failed that winter, she lit a fire on the cliff.",
    "What did Marit do when the lamp failed?",
    "When the lamp failed, Marit lit a fire on the cliff.",
)


@dataclass(frozen=True)
class Reading:
    window: list[Passage]  # goes into the prompt as text
    memory: Sequence[Passage] = ()  # whole chunks, read through their encodings


class Prompts(Protocol):
    shared: int  # how many first tokens every question's prompt has in common

    def answer(self, question: str, window: str, sentences: int, has_memory: bool) -> list[int]: ...
    def summary(self, window: str, words: int, focus: str | None, has_memory: bool) -> list[int]: ...


class Reader:
    """Reads a window alone. Subclasses add a memory."""

    memory_capacity = 0  # tokens of the source

    def __init__(self, engine: Engine, tokenizer: Tokenizer, prompts: Prompts, fingerprint: str) -> None:
        self.fingerprint = fingerprint  # of everything about the model that affects what it writes
        self.context_tokens = engine.context_tokens
        self._engine, self._tokenizer, self._prompts = engine, tokenizer, prompts

    def prepare(self, file: IndexedFile) -> None:
        """Caches whatever reading this file through memory needs."""

    def choose_memory(self, ranked: Iterable[Passage], window: Sequence[Passage], limit: int) -> list[Passage]:
        """The chunks to remember for a question, best first, in at most `limit` tokens."""
        return within((chunk for chunk in ranked if chunk not in window), limit)

    def with_memory(self, request: Request, chunks: Sequence[Passage], as_sequence: bool) -> Request:
        """The chunks are those of `choose_memory`, or else any that are to be read as one stretch of text."""
        return request

    def answer(self, question: str, reading: Reading, sentences: int) -> list[str]:
        """A draft of at most so many sentences."""
        prompt = self._prompts.answer(question, self.window_text(reading), sentences, bool(reading.memory))

        def is_complete(tokens: list[int]) -> bool:
            text = self._tokenizer.decode(tokens).lstrip()
            return len(split_sentences(text)) > sentences or (sentences == 1 and "\n" in text and ":\n" not in text)

        limit = 24 + 40 * sentences
        request = Request([prompt], limit, is_complete, shared=self._prompts.shared)
        return self._write(request, reading.memory, as_sequence=False)[0][:sentences]

    def summarize(self, readings: Sequence[Reading], words: int, focus: str | None) -> list[list[str]]:
        """The sentences of a draft for each reading. Readings without memory are generated as one batch."""
        if len(readings) > 1 and any(reading.memory for reading in readings):
            return [draft for reading in readings for draft in self.summarize([reading], words, focus)]
        prompts = [self._prompts.summary(self.window_text(each), words, focus, bool(each.memory)) for each in readings]

        def is_complete(tokens: list[int]) -> bool:
            return sum(map(count_words, split_sentences(self._tokenizer.decode(tokens))[:-1])) >= 0.8 * words

        limit = int(_TOKENS_PER_WORD * words) + 40
        return self._write(Request(prompts, limit, is_complete), readings[0].memory, as_sequence=True)

    def window_text(self, reading: Reading) -> str:
        return "\n\n".join(
            f"In {place_in_code(run)}:\n{run.text.rstrip()}" if run.is_code else _unwrapped(run)
            for run in joined(reading.window)
        )

    def _write(self, request: Request, memory: Sequence[Passage], as_sequence: bool) -> list[list[str]]:
        if max(map(len, request.prompts)) + request.max_tokens > self.context_tokens:
            raise LongreadError(f"the prompt does not fit the model's {self.context_tokens} tokens; ask more briefly")
        drafts = []
        for tokens in self._generate(self.with_memory(request, memory, as_sequence) if memory else request):
            sentences = split_sentences(self._tokenizer.decode(tokens))
            cut_off = len(tokens) == request.max_tokens or (len(sentences) > 1 and request.is_complete(tokens))
            drafts.append(sentences[:-1] if cut_off else sentences)
        return drafts

    def _generate(self, request: Request) -> list[list[int]]:
        """A batch that does not fit the GPU is halved."""
        half = len(request.prompts) // 2
        try:
            return self._engine.generate(request)
        except OutOfMemoryError:
            if not half:
                raise
        halves = request.prompts[:half], request.prompts[half:]
        return [reply for prompts in halves for reply in self._generate(replace(request, prompts=prompts))]


def _unwrapped(passage: Passage) -> str:
    """Line breaks inside sentences cost tokens, and a small model copies them into its answer."""
    text, pieces, previous = passage.file.document.text, [], passage.start
    for sentence in passage.sentences():
        gap = text[previous : sentence.start]
        pieces += ["\n" if "\n" in gap else gap[:1], one_line(sentence.text)]
        previous = sentence.end
    return "".join(pieces).strip()
