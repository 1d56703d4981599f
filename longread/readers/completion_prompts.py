"""Prompts in the layout that CEPED's authors evaluated it with: no chat markers, and the instruction after the text.

When part of the document is in memory, their decoder starts in the middle of it, so it sees neither BOS nor the label.
"""

from longread.modeling.tokenizer import Tokenizer


class CompletionPrompts:
    shared = 0

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def answer(self, question: str, window: str, sentences: int, has_memory: bool) -> list[int]:
        length = "one sentence" if sentences == 1 else f"at most {sentences} sentences"
        instruction = f"Read the article above and answer the question as briefly as you can, in {length}."
        return self._prompt("Article:", window, f"{instruction}\n\nQuestion:\n{question}\n\nAnswer:\n", has_memory)

    def summary(self, window: str, words: int, focus: str | None, has_memory: bool) -> list[int]:
        steer = f" Concentrate on {focus}." if focus else ""
        instruction = f"Read the report above and write a summary of it in about {words} words.{steer}"
        return self._prompt("Report:", window, f"{instruction}\nSummary:\n", has_memory)

    def _prompt(self, label: str, window: str, closing: str, has_memory: bool) -> list[int]:
        encode, bos = self._tokenizer.encode, self._tokenizer.bos_id
        if has_memory:
            return encode(window) + encode(f"\n\n{closing}")
        return ([] if bos is None else [bos]) + encode(f"{label}\n{window}\n\n{closing}")
