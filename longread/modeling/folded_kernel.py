"""Folded cross-attention in one pass over the encoder states, in Triton.

Each program takes a stretch of the states and keeps a running softmax over it; PyTorch then combines the stretches.
The number of real states is read on the device, so a captured graph serves any memory that fits its buffer.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILE = 32  # states in one step of the loop
_STAGES = 3
_FAR_BELOW = tl.constexpr(-1e30)  # unlike -inf, it can be subtracted from itself


@triton.jit
def _attend_stretch(  # type: ignore[no-untyped-def]
    queries, states, length, sums, peaks, totals, rows, ROWS: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr
):
    program, count = tl.program_id(0), tl.load(length).to(tl.int32)
    row, column = tl.arange(0, ROWS), tl.arange(0, WIDTH)
    stretch = tl.cdiv(tl.cdiv(count, tl.num_programs(0)), TILE) * TILE
    end = tl.minimum((program + 1) * stretch, count)
    # States are the long side of both products, since tensor cores want more than a few dozen rows.
    query = tl.load(queries + column[:, None] + row[None, :] * WIDTH, row[None, :] < rows, 0.0)  # [WIDTH, ROWS]
    peak, total = tl.full([ROWS], _FAR_BELOW, tl.float32), tl.zeros([ROWS], tl.float32)
    weighted = tl.zeros([WIDTH, ROWS], tl.float32)
    for offset in range(program * stretch, end, TILE):
        token = offset + tl.arange(0, TILE)
        real = token[:, None] < end
        tile = tl.load(states + token.to(tl.int64)[:, None] * WIDTH + column[None, :], real, 0.0)  # [TILE, WIDTH]
        scores = tl.where(real, tl.dot(tile, query), _FAR_BELOW)  # [TILE, ROWS]
        higher = tl.maximum(peak, tl.max(scores, 0))
        shares, shrink = tl.exp(scores - higher[None, :]), tl.exp(peak - higher)
        weighted = tl.dot(tl.trans(tile), shares.to(tile.dtype), weighted * shrink[None, :])
        total, peak = total * shrink + tl.sum(shares, 0), higher
    slot = program * ROWS + row
    tl.store(sums + slot[None, :] * WIDTH + column[:, None], weighted)
    tl.store(peaks + slot, peak)
    tl.store(totals + slot, total)


def _padded_rows(queries: Tensor) -> int:
    return max(16, triton.next_power_of_2(len(queries)))


def fits(queries: Tensor) -> bool:
    """Whether the kernel takes this shape, and its tiles fit the card's shared memory."""
    width = queries.shape[1]
    if width < 16 or width & (width - 1):
        return False
    if not queries.is_cuda:
        return triton.knobs.runtime.interpret
    needed = ((_STAGES - 1) * _TILE + _padded_rows(queries)) * width * queries.element_size()
    card: Any = torch.cuda.get_device_properties(queries.device)
    return needed <= card.shared_memory_per_block_optin


def attend(queries: Tensor, states: Tensor, length: Tensor | None) -> Tensor:
    """softmax(queries @ statesᵀ) @ states over the first `length` states. Both are contiguous [rows, width]."""
    (rows, width), padded = queries.shape, _padded_rows(queries)
    programs = torch.cuda.get_device_properties(queries.device).multi_processor_count if queries.is_cuda else 4
    if length is None:
        length = torch.full((), len(states), device=states.device)
    sums = queries.new_empty(programs, padded, width, dtype=torch.float32)
    peaks, totals = sums.new_empty(programs, padded), sums.new_empty(programs, padded)
    _attend_stretch[(programs,)](
        queries, states, length, sums, peaks, totals, rows, padded, width, _TILE, num_warps=8, num_stages=_STAGES
    )
    shares = peaks.softmax(0)  # rescales every stretch to a common peak; an empty one gets 0
    shares = shares / (shares * totals).sum(0)
    return torch.einsum("pr,prw->rw", shares, sums)[:rows].to(queries.dtype)
