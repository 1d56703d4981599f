"""How every prompt about some excerpts begins, so that a backend reads them once for a draft and its check."""

from longread.backends.chat import Conversation, Example
from longread.corpus.excerpts import Reading

_INSTRUCTIONS = "You read excerpts of a reader's documents closely, and rely on nothing else."
_PLAIN_INSTRUCTIONS = "Answer the question about the text in one short, complete sentence, using the text's own words."
# A small model follows a worked example better than an instruction.
_EXAMPLE = Example(
    "[coast.txt, The Lighthouse]\nMarit kept the light until 1931. When the lamp failed, she lit a fire on the cliff.",
    "what did she do when the lamp broke",
    "Marit lit a fire on the cliff when the lamp failed.",
)


def about(reading: Reading, question: str, request: str, cue: str = "Answer") -> Conversation:
    # Asked about "the first document" of several, a model takes the example for it.
    examples = (_EXAMPLE,) if len({passage.file for passage in reading.window if not passage.is_code}) < 2 else ()
    return Conversation(_INSTRUCTIONS, examples, reading.text, request, question, cue, reading.memory)


def plainly(reading: Reading, question: str) -> Conversation:
    """For a model without odds worth trusting, which anything beyond the text and the question would distract."""
    example = Example(_EXAMPLE.text.partition("\n")[2], "What did Marit do when the lamp failed?", _EXAMPLE.reply)
    return Conversation(_PLAIN_INSTRUCTIONS, (example,), reading.text, question=question, memory=reading.memory)
