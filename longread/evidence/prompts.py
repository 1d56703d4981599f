"""How every prompt about some excerpts begins, so that a backend reads them once for a draft and its check."""

from longread.backends.chat import Conversation, Example
from longread.corpus.excerpts import Reading

_INSTRUCTIONS = "You read excerpts of a reader's documents closely, and rely on nothing else."
# A small model follows a worked example better than an instruction.
_EXAMPLE = Example(
    "[coast.txt, The Lighthouse]\nMarit kept the light until 1931. When the lamp failed, she lit a fire on the cliff.",
    "what did she do when the lamp broke",
    "Marit lit a fire on the cliff when the lamp failed.",
)


def about(reading: Reading, question: str, request: str, cue: str = "Answer") -> Conversation:
    return Conversation(_INSTRUCTIONS, (_EXAMPLE,), reading.text, request, question, cue, reading.memory)
