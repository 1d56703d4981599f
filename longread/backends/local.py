"""A model in this process. Nothing is fetched or loaded until it is needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch

from longread.backends import aptitude
from longread.backends.chat import Budget, Conversation
from longread.backends.layouts import breaks_in
from longread.backends.loading import LocalModel, has_memory, load_local_model
from longread.errors import LongreadError
from longread.memory.protocol import Memory, NoMemory
from longread.modeling.engine import Request
from longread.modeling.hub import Checkpoint
from longread.modeling.loading import Loader
from longread.modeling.tokenizer import Tokenizer
from longread.options import CPU_MODEL, GPU_MODEL, ModelOptions
from longread.store.keys import key_of
from longread.text.sentences import count_words, finished_sentences

# A CPU's time goes into reading prompts, and a small model invents less about a short part than about a long one.
_CPU = Budget(glance=750, window=1500, memory=0, part_window=512, part=1000, parts=24, batch=5)
_GPU = Budget(glance=2000, window=6000, memory=0, part_window=1400, part=1400, parts=64, batch=8)
_BESIDE_THE_WINDOW = 650  # tokens for the instructions, the question and the reply
_TOKENS_PER_WORD = 2.5  # generous, so that a reply is ended by its words and not cut short
_SENTENCE_TOKENS = 80


class LocalChat:
    def __init__(self, options: ModelOptions, loader: Loader) -> None:
        self._options, self._loader = options, loader
        self._on_gpu = loader.device.type == "cuda"
        self.name = options.model or (GPU_MODEL if self._on_gpu else CPU_MODEL)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.find(self.name)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.checkpoint)

    @cached_property
    def model(self) -> LocalModel:
        return load_local_model(self.checkpoint, self.tokenizer, self._loader, self._options)

    @property
    def memory(self) -> Memory:
        return self.model.memory if has_memory(self.checkpoint) else NoMemory()

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint

    @cached_property
    def budget(self) -> Budget:
        budget, room = _GPU if self._on_gpu else _CPU, self.model.context_tokens - _BESIDE_THE_WINDOW
        sizes = {name: min(getattr(budget, name), room) for name in ("glance", "window", "part_window")}
        return replace(budget, memory=min(self._options.memory_tokens, self.memory.capacity), **sizes)

    def count(self, text: str) -> int:
        return len(self.tokenizer.encode(text))

    def write(self, conversations: Sequence[Conversation], words: int, one_line: bool = False) -> list[str]:
        if len(conversations) > 1 and any(each.memory for each in conversations):  # a batch shares one memory
            return [reply for each in conversations for reply in self.write([each], words, one_line)]

        def ending(tokens: list[int]) -> str | None:
            text = self.tokenizer.decode(tokens).lstrip()
            if one_line and "\n" in text:
                return text.partition("\n")[0]
            finished = finished_sentences(text)
            return finished if count_words(finished) >= words else None

        request = self._request(conversations, int(_TOKENS_PER_WORD * words) + _SENTENCE_TOKENS)
        replies = []
        for tokens in self._generate(replace(request, is_complete=lambda tokens: ending(tokens) is not None)):
            text = self.tokenizer.decode(tokens)
            replies.append(ending(tokens) or (finished_sentences(text) if len(tokens) == request.max_tokens else text))
        return [reply.strip() for reply in replies]

    def odds(self, conversation: Conversation, replies: Sequence[str]) -> list[float] | None:
        return self._odds(conversation, replies) if self._has_aptitude else None

    @cached_property
    def _has_aptitude(self) -> bool:
        def test() -> dict[str, torch.Tensor]:
            return {"passed": torch.tensor([aptitude.passes(self._odds)])}

        key = key_of("aptitude", aptitude.FORMAT_VERSION, self.fingerprint)
        return self.tokenizer.has_chat_template and bool(self._loader.store.tensors(key, self.name, test)["passed"])

    def _odds(self, conversation: Conversation, replies: Sequence[str]) -> list[float]:
        logits = self.model.engine.next_logits(self._request([conversation], 1))
        return logits.float().log_softmax(-1)[[self.tokenizer.encode(reply)[0] for reply in replies]].tolist()

    def _request(self, conversations: Sequence[Conversation], reply_tokens: int) -> Request:
        def lay_out(conversation: Conversation) -> list[int]:
            return self.model.layout(conversation, self.tokenizer)

        first, prompts = conversations[0], list(map(lay_out, conversations))
        room = self.model.context_tokens - max(map(len, prompts))
        if room < min(reply_tokens, _SENTENCE_TOKENS):
            limit = self.model.context_tokens
            raise LongreadError(f"the prompt does not fit the model's {limit} tokens; ask more briefly")
        request = Request(prompts, min(reply_tokens, room))
        if first.memory:
            return self.memory.attach(request, first.memory, first.memory_in_order)
        return replace(request, breaks=breaks_in(prompts[0], first, lay_out)) if len(prompts) == 1 else request

    def _generate(self, request: Request) -> list[list[int]]:
        """A batch that does not fit the GPU is halved."""
        half = len(request.prompts) // 2
        try:
            return self.model.engine.generate(request)
        except torch.OutOfMemoryError:
            if not half:
                raise
        halves = request.prompts[:half], request.prompts[half:]
        return [reply for prompts in halves for reply in self._generate(replace(request, prompts=prompts))]
