"""CEPE's cross-attention from the decoder to encoder states.

It has no positions, so for a head with projections Wk and Wv over the states E

    softmax(q (E Wkᵀ)ᵀ) (E Wvᵀ)  =  (softmax((q Wk) Eᵀ) E) Wvᵀ

The left side ("projected") is cheaper for a prompt. The right side ("folded") never builds keys or values, and all
heads share one read of E, so it is far cheaper for a generation step.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import LlamaConfig

from longread.modeling.attention import attend

READ_AS_MATRICES = ("cross_attn.k_proj", "cross_attn.v_proj")  # folding needs these unquantized
_TILE_ELEMENTS = 1 << 27  # bounds the keys, and the values, that exist at one time


@dataclass(frozen=True)
class Memory:
    """What every row of a batch reads."""

    states: Tensor  # [tokens, encoder width]
    length: Tensor | None = None  # a scalar, when only the first states are real; the rest must be finite
    use_kernel: bool = False


@dataclass(frozen=True)
class BatchMemory:
    """For training, where each sample has a memory of its own, and one or more consecutive rows of the batch."""

    states: Tensor  # [samples, tokens, encoder width]
    bias: Tensor | None = None  # [rows, tokens], added to the scores


def attend_folded(queries: Tensor, memory: Memory) -> Tensor:
    """softmax(queries @ statesᵀ) @ states, for scaled queries [rows, encoder width]."""
    states = memory.states
    if memory.use_kernel:
        from longread.modeling import folded_kernel

        if folded_kernel.fits(queries):
            return folded_kernel.attend(queries, states, memory.length)
    # 16-bit scores double the error of the result.
    if states.is_cuda and states.dtype != torch.float32:
        scores = torch.mm(queries, states.T, out_dtype=torch.float32)
    else:
        scores = queries.float() @ states.float().T
    if memory.length is not None:
        scores.masked_fill_(torch.arange(len(states), device=states.device) >= memory.length, -torch.inf)
    return scores.softmax(-1).to(states.dtype) @ states


class CrossAttention(nn.Module):
    def __init__(self, config: LlamaConfig) -> None:
        super().__init__()
        assert config.num_key_value_heads and config.head_dim  # the config fills them in
        self.heads, self.kv_heads, self.size = config.num_attention_heads, config.num_key_value_heads, config.head_dim
        self.layernorm = nn.RMSNorm(config.hidden_size, config.rms_norm_eps)
        self.q_proj = nn.Linear(config.hidden_size, self.heads * self.size, bias=False)
        self.k_proj = nn.Linear(config.encoder_hidden_size, self.kv_heads * self.size, bias=False)
        self.v_proj = nn.Linear(config.encoder_hidden_size, self.kv_heads * self.size, bias=False)
        self.o_proj = nn.Linear(self.heads * self.size, config.hidden_size, bias=False)

    def forward(self, x: Tensor, memory: Memory | BatchMemory) -> Tensor:
        """x is [batch, tokens, hidden]."""
        queries = self.q_proj(self.layernorm(x))
        if isinstance(memory, BatchMemory):
            return self.o_proj(self._batched(queries, memory))
        read = self.folded if x.shape[1] == 1 else self.projected
        mixed = read(queries.view(-1, self.kv_heads, self.heads // self.kv_heads, self.size), memory)
        return self.o_proj(mixed.reshape(queries.shape))

    def folded(self, queries: Tensor, memory: Memory) -> Tensor:
        """Queries and result are [tokens, key-value heads, group, head size]."""
        key_weights, value_weights = self._weights_by_head()
        folded = torch.einsum("tkgd,kde->tkge", queries * self.size**-0.5, key_weights)
        mixed = attend_folded(folded.flatten(0, 2).contiguous(), memory).view(folded.shape)
        return torch.einsum("tkge,kde->tkgd", mixed, value_weights)

    def projected(self, queries: Tensor, memory: Memory) -> Tensor:
        """The same result as `folded`, a few heads at a time. Every state must be real."""
        states = memory.states
        tokens, _, group, size = queries.shape
        tile = max(1, _TILE_ELEMENTS // (len(states) * size))
        by_head = queries.transpose(0, 1).flatten(1, 2)  # [key-value heads, tokens * group, head size]
        parts = []
        for query, *weights in zip(*(t.split(tile) for t in (by_head, *self._weights_by_head())), strict=True):
            keys, values = (F.linear(states, w.flatten(0, 1)).unflatten(1, (-1, size)).transpose(0, 1) for w in weights)
            parts.append(F.scaled_dot_product_attention(query[None], keys[None], values[None])[0])
        return torch.cat(parts).unflatten(1, (tokens, group)).transpose(0, 1)

    def _batched(self, queries: Tensor, memory: BatchMemory) -> Tensor:
        """Queries and result are [rows, tokens, heads * head size]."""
        rows_each = len(queries) // len(memory.states)
        keys, values = (
            project(memory.states).repeat_interleave(rows_each, 0) for project in (self.k_proj, self.v_proj)
        )
        queries, keys, values = (t.unflatten(-1, (-1, self.size)).transpose(1, 2) for t in (queries, keys, values))
        bias = None if memory.bias is None else memory.bias[:, None, None].to(queries.dtype)
        return attend(queries, keys, values, bias, causal=False, scale=self.size**-0.5)

    def _weights_by_head(self) -> tuple[Tensor, Tensor]:
        shape = (self.kv_heads, self.size, -1)
        return self.k_proj.weight.view(shape), self.v_proj.weight.view(shape)
