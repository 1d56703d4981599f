"""The keys and values of stretches of earlier prompts, so that a prompt which begins alike is not read again."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_KEPT_BYTES = 500 << 20
_WORTH_STORING = 64  # tokens

# Gives the tensors that are stored for these tokens, and computes them if there are none.
Store = Callable[[Sequence[int], Callable[[], dict[str, Tensor]]], dict[str, Tensor]]


class Prefixes:
    """A stretch is known by all the tokens up to its end, and by where the earlier stretches end."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        # Each value is [layers, 2, key-value heads, tokens, head size].
        self._kept: OrderedDict[tuple[tuple[int, ...], tuple[int, ...]], Tensor] = OrderedDict()

    def fill(
        self, tokens: Sequence[int], earlier: Sequence[int], slots: list[Tensor], read: Callable[[], object]
    ) -> None:
        """Fills each layer's slots with the last stretch of the tokens. `read` does so if nothing is kept."""

        def compute() -> dict[str, Tensor]:
            read()
            return {"kv": torch.stack(slots)}

        spare, key = _KEPT_BYTES - sum(layer.nbytes for layer in slots), (tuple(tokens), tuple(earlier))
        if spare < 0:
            read()
            return
        if key not in self._kept:
            while sum(kept.nbytes for kept in self._kept.values()) > spare:
                # Instructions open every prompt of their kind, so they outlast any text.
                del self._kept[next((old for old in self._kept if old[1]), next(iter(self._kept)))]
            store = self._store if not earlier and len(tokens) >= _WORTH_STORING else None
            self._kept[key] = (store(tokens, compute) if store else compute())["kv"]
        self._kept.move_to_end(key)
        for layer, kept in zip(slots, self._kept[key], strict=True):
            layer.copy_(kept)
