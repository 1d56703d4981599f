"""All that the tasks know of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from longread.corpus.passages import Passage
from longread.memory.protocol import Memory


class Example(NamedTuple):
    text: str
    question: str
    reply: str


@dataclass(frozen=True)
class Conversation:
    """The fields go into the prompt in this order. A backend need not read again what an earlier prompt began with."""

    instructions: str
    examples: tuple[Example, ...] = ()
    text: str = ""
    request: str = ""  # what to do with the text
    question: str = ""
    cue: str = "Answer"  # names the reply, for a model that continues a text and has no turns
    memory: Sequence[Passage] = ()  # whole chunks, read through their encodings
    memory_in_order: bool = False  # as one stretch of text, and not as the best matches for a question


@dataclass(frozen=True)
class Budget:
    """How much a backend may be given to read. Sizes are in tokens."""

    glance: int  # of the source, in a question's first prompt
    window: int  # of the source, in any one prompt
    memory: int  # of the source, through the memory
    part_window: int  # of each part of a summary
    part: int  # the length of such a part
    parts: int  # in a summary that need not read everything
    batch: int  # conversations at once


class Chat(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def budget(self) -> Budget: ...

    @property
    def memory(self) -> Memory: ...

    @property
    def fingerprint(self) -> str:
        """Of everything about the model that affects what it writes."""
        ...

    def count(self, text: str) -> int:
        """Tokens, as the budget counts them."""
        ...

    def write(self, conversations: Sequence[Conversation], words: int, one_line: bool = False) -> list[str]:
        """Each reply, up to the end of the sentence in which it reaches so many words."""
        ...

    def odds(self, conversation: Conversation, replies: Sequence[str]) -> list[float] | None:
        """The log-probability of each of a few one-word replies, or None if the model has none worth trusting."""
        ...
