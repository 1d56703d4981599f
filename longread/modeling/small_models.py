"""The small encoders that rank passages, find answer spans and judge entailment."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import tokenizers
import torch
import transformers
from tokenizers import Encoding
from torch import Tensor

from longread import progress
from longread.modeling.hub import Checkpoint
from longread.modeling.loading import WeightCache, load_model
from longread.modeling.tokenizer import Tokenizer
from longread.options import Precision

_MAX_TOKENS = 512
_MAX_SPAN_TOKENS = 30


class _Encoder:
    auto_class: str

    def __init__(self, name: str, device: torch.device, cache: WeightCache) -> None:
        checkpoint = Checkpoint.find(name)
        self.fingerprint = (checkpoint.revision, device.type)
        # transformers would rebuild a large vocabulary from this file, which takes a second.
        file = checkpoint.folder / "tokenizer.json"
        self._tokenizer = tokenizers.Tokenizer.from_file(str(file)) if file.exists() else Tokenizer(checkpoint).backend
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.encode_special_tokens = True  # as plain text, and without moving any offset
        precision = Precision.INT8 if device.type == "cpu" else Precision.FLOAT32
        self._model = load_model(getattr(transformers, self.auto_class), checkpoint, device, precision, cache)
        self._device = device
        self._batch_tokens = 1024 if device.type == "cpu" else 16384  # a CPU is fastest inside its cache

    def _run(self, inputs: Sequence[Any]) -> Iterator[tuple[int, Encoding, dict[str, Tensor]]]:
        """Yields each input's index, tokens and outputs. Inputs of like length share a batch."""
        encodings = self._tokenizer.encode_batch(list(inputs))
        waiting = sorted(range(len(encodings)), key=lambda index: -len(encodings[index]))
        while waiting:
            progress.heartbeat()
            width = len(encodings[waiting[0]])
            count = max(1, self._batch_tokens // width)
            batch, waiting = waiting[:count], waiting[count:]
            for index in batch:
                encodings[index].pad(width, pad_id=self._model.config.pad_token_id or 0)
            fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
            if getattr(self._model.config, "type_vocab_size", 0) > 1:
                fields["token_type_ids"] = "type_ids"
            tensors = {
                name: torch.tensor([getattr(encodings[index], field) for index in batch], device=self._device)
                for name, field in fields.items()
            }
            with torch.inference_mode():
                outputs = self._model(**tensors)
            for row, index in enumerate(batch):
                yield index, encodings[index], {name: value[row] for name, value in outputs.items()}


class _Classifier(_Encoder):
    auto_class = "AutoModelForSequenceClassification"

    def _logits(self, pairs: Sequence[tuple[str, str]]) -> list[Tensor]:
        logits = {index: outputs["logits"] for index, _, outputs in self._run(pairs)}
        return [logits[index] for index in range(len(pairs))]


class Reranker(_Classifier):
    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """A logit of relevance for each passage."""
        return [logits.item() for logits in self._logits([(query, passage) for passage in passages])]


class Judgement(NamedTuple):
    """Probabilities."""

    entailment: float
    contradiction: float


class Entailment(_Classifier):
    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Judgement]:
        """One for each (evidence, claim)."""
        labels = {name.lower(): index for index, name in self._model.config.id2label.items()}
        order = [labels[name] for name in Judgement._fields]
        return [Judgement(*logits.softmax(-1)[order].tolist()) for logits in self._logits(pairs)]


class AnswerSpan(NamedTuple):
    start: int  # in the passage's characters
    end: int
    margin: float  # logits by which the span beats "no answer here"


class SpanFinder(_Encoder):
    auto_class = "AutoModelForQuestionAnswering"

    def find(self, question: str, passages: Sequence[str]) -> list[AnswerSpan]:
        """The words of each passage that best answer the question."""
        spans = {}
        for index, encoding, outputs in self._run([(question, passage) for passage in passages]):
            scores = outputs["start_logits"][:, None] + outputs["end_logits"][None, :]  # [first token, last token]
            inside = torch.tensor([part == 1 for part in encoding.sequence_ids], device=scores.device)
            allowed = (inside[:, None] & inside[None, :]).triu().tril(_MAX_SPAN_TOKENS - 1)
            best = scores.masked_fill(~allowed, -torch.inf)
            first, last = divmod(int(best.argmax()), len(best))
            margin = float(best[first, last] - scores[0, 0])
            spans[index] = AnswerSpan(encoding.offsets[first][0], encoding.offsets[last][1], margin)
        return [spans[index] for index in range(len(passages))]


class Embedder(_Encoder):
    auto_class = "AutoModel"

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width], on the CPU."""
        sums = {
            index: outputs["last_hidden_state"][: sum(encoding.attention_mask)].sum(0)
            for index, encoding, outputs in self._run(texts)
        }
        return torch.nn.functional.normalize(torch.stack([sums[index] for index in range(len(texts))])).cpu()
