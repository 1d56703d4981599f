"""How a conversation becomes a prompt, for each kind of local model."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from longread.backends.chat import Conversation
from longread.modeling.tokenizer import Tokenizer

Layout = Callable[[Conversation, Tokenizer], list[int]]


def chat_layout(conversation: Conversation, tokenizer: Tokenizer) -> list[int]:
    """The model's own template."""
    messages = [{"role": "system", "content": conversation.instructions}]
    for text, question, reply in conversation.examples:
        messages.append({"role": "user", "content": _paragraphs(text, _labelled("Question: ", question))})
        messages.append({"role": "assistant", "content": reply})
    last = _paragraphs(conversation.text, _labelled("Question: ", conversation.question), conversation.request)
    return tokenizer.encode_chat([*messages, {"role": "user", "content": last}])


def article_layout(conversation: Conversation, tokenizer: Tokenizer) -> list[int]:
    """What CEPED's authors evaluated it with: no chat markers, no examples, and the instruction after the text.

    When part of the document is in memory, their decoder starts in the middle of it, and sees neither BOS nor label.
    """
    instruction = conversation.request or conversation.instructions
    closing = _paragraphs(instruction, _labelled("Question:\n", conversation.question), f"{conversation.cue}:\n")
    if conversation.memory:
        return tokenizer.encode(conversation.text) + tokenizer.encode(f"\n\n{closing}")
    return _start(tokenizer) + tokenizer.encode(f"Article:\n{conversation.text}\n\n{closing}")


def base_layout(conversation: Conversation, tokenizer: Tokenizer) -> list[int]:
    """For a model that continues a text and follows no instruction. A soft prompt stands in for BOS."""

    def turn(text: str, question: str) -> str:
        lead = f"Question: {question}" if question else conversation.request
        return _paragraphs(_labelled("Text: ", text), f"{lead}\n{conversation.cue}:")

    examples = [f"{turn(text, question)} {reply}" for text, question, reply in conversation.examples]
    prompt = tokenizer.encode(_paragraphs(*examples, turn(conversation.text, conversation.question)))
    return prompt if conversation.memory else _start(tokenizer) + prompt


def breaks_in(prompt: list[int], conversation: Conversation, lay_out: Callable[[Conversation], list[int]]) -> list[int]:
    """Where the examples end and where the text does, which other conversations may share."""

    def shared(*variants: Conversation) -> int:
        columns = zip(prompt[:-1], *map(lay_out, variants), strict=False)
        return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, columns))

    bare = replace(conversation, request="", question="")
    breaks = [shared(replace(bare, text="a"), replace(bare, text="1"))]
    if conversation.text:
        breaks.append(max(breaks[0], shared(replace(bare, request="a"), replace(bare, request="1"))))
    return breaks


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _labelled(label: str, text: str) -> str:
    return text and label + text


def _start(tokenizer: Tokenizer) -> list[int]:
    return [] if tokenizer.bos_id is None else [tokenizer.bos_id]
