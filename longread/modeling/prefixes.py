"""The keys and values of stretches of earlier prompts, so that a prompt which begins alike is not read again."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

_KEPT_BYTES = 500 << 20
_Key = tuple[tuple[int, ...], tuple[int, ...]]


class Prefixes:
    """A stretch is known by all the tokens up to its end, and by the breaks among them."""

    def __init__(self) -> None:
        self._kept: OrderedDict[_Key, Tensor] = OrderedDict()  # [layers, 2, key-value heads, tokens, head size]

    def restore(self, tokens: Sequence[int], breaks: Sequence[int], slots: list[Tensor]) -> bool:
        """Fills each layer's slots, if the stretch is kept."""
        key = _key(tokens, breaks)
        if key in self._kept:
            self._kept.move_to_end(key)
            for layer, kept in zip(slots, self._kept[key], strict=True):
                layer.copy_(kept)
        return key in self._kept

    def keep(self, tokens: Sequence[int], breaks: Sequence[int], slots: list[Tensor]) -> None:
        spare = _KEPT_BYTES - sum(layer.nbytes for layer in slots)
        if spare >= 0:
            while sum(kept.nbytes for kept in self._kept.values()) > spare:
                # Instructions open every prompt of their kind, so they outlast any text.
                del self._kept[next((key for key in self._kept if key[1]), next(iter(self._kept)))]
            self._kept[_key(tokens, breaks)] = torch.stack(slots)


def _key(tokens: Sequence[int], breaks: Sequence[int]) -> _Key:
    return tuple(tokens), tuple(position for position in breaks if position < len(tokens))
