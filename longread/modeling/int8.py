"""8-bit weights and activations for a CPU.

A few activation channels are hundreds of times larger than the rest, and rounding them all on one scale ruins a
model. Multiplying both the activations and the weights by an orthogonal Hadamard matrix leaves their product as it is
and spreads each outlier over a block of channels, with no calibration data.
"""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor, nn

from longread.modeling.hardware import discard_pages

FORMAT_VERSION = 1
_BLOCK = 32
_SEVEN_BITS = 63
_VOCABULARY_ROWS = 8192  # an embedding with more rows than this is worth keeping in 16 bits


@cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


@cache
def _has_integer_products() -> bool:
    # Without these instructions `torch._int_mm` falls back to a scalar loop.
    return torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported()


@cache
def has_packed_products() -> bool:
    """FBGEMM has integer products for AVX2, on weights in a layout of its own."""
    return not _has_integer_products() and torch.backends.quantized.engine in ("x86", "fbgemm")


def _quantize_input(x: Tensor) -> tuple[Tensor, Tensor]:
    # AVX2 adds pairs of products in 16 bits, which a full 8 on both sides would overflow.
    return _quantize(x, _SEVEN_BITS if has_packed_products() else 127)


def _quantize(rows: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """float32 [..., width] -> rotated whole numbers [rows, width], and each row's scale [rows, 1]."""
    width = rows.shape[-1]
    block = math.gcd(width, _BLOCK)
    rotated = (rows.reshape(-1, block) @ _hadamard(block)).view(-1, width)
    peak = torch.maximum(rotated.amax(-1, keepdim=True), rotated.amin(-1, keepdim=True).neg_())
    scale = peak.clamp_min_(1e-12).div_(largest)
    return rotated.div_(scale).round_(), scale


class Int8Linear(nn.Module):
    weight: Tensor  # int8 [out, in]
    scale: Tensor  # [out]
    bias: Tensor | None
    _packed: object = None

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = torch.empty_like(linear.weight, dtype=torch.int8, memory_format=torch.contiguous_format)
        scale = torch.empty(len(weight), 1, device=weight.device)
        if not weight.is_meta:
            for first in range(0, len(weight), 256):  # in slices, which stay in the processor's cache
                rows = slice(first, first + 256)
                weight[rows], scale[rows] = _quantize(linear.weight.detach()[rows].float())
        self.register_buffer("weight", weight)
        self.register_buffer("scale", scale.flatten())
        self.register_buffer("bias", None if linear.bias is None else linear.bias.detach().float().clone())

    def forward(self, x: Tensor) -> Tensor:
        return self.multiply(*_quantize_input(x)).view(*x.shape[:-1], -1)

    def pack(self) -> None:
        """Trades the weight for FBGEMM's copy of it."""
        quantized = torch._make_per_tensor_quantized_tensor(self.weight, 1.0, 0)
        self._packed = torch.ops.quantized.linear_prepack(quantized, None)
        discard_pages(self.weight)
        self.weight = self.weight.new_empty(0)

    def multiply(self, rows: Tensor, row_scale: Tensor) -> Tensor:
        if _has_integer_products():
            product = torch._int_mm(rows.to(torch.int8), self.weight.T).float().mul_(self.scale)
        elif self._packed is not None:
            multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
            product = multiply(rows, 1.0, _SEVEN_BITS + 1, self._packed).mul_(self.scale)
        elif len(rows) <= 4 and rows.shape[1] % 16 == 0:
            product = torch._weight_int8pack_mm(rows.bfloat16(), self.weight, self.scale.bfloat16()).float()
        else:
            product = torch.cat([rows @ part.float().T for part in self.weight.split(1024)], 1).mul_(self.scale)
        product.mul_(row_scale)
        return product if self.bias is None else product.add_(self.bias)


def project(x: Tensor, *layers: nn.Module) -> list[Tensor]:
    """Applies each layer to x, quantizing x only once."""
    quantized = [layer for layer in layers if isinstance(layer, Int8Linear)]
    if not quantized:
        return [layer(x) for layer in layers]
    rows = _quantize_input(x)
    return [layer.multiply(*rows).view(*x.shape[:-1], -1) for layer in quantized]


def pack(model: nn.Module) -> None:
    """Lays the weights out for this processor, if it needs that."""
    layers = [module for module in model.modules() if isinstance(module, Int8Linear) and has_packed_products()]
    # PyTorch warns that it has deprecated its quantized tensors.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(Int8Linear.pack, layers))


def convert(model: nn.Module, keep: tuple[str, ...], share: slice = slice(None)) -> set[str]:
    """Makes the linear layers 8-bit, but for names that end in `keep`. Everything else computes in float32.

    Only that share of the modules is converted, and their names are returned. Every weight is copied, so that the
    checkpoint's file does not stay mapped.
    """
    names = [name for name, _ in model.named_modules()][share]
    for name in names:
        module = model.get_submodule(name)
        if isinstance(module, nn.Linear) and not name.endswith(keep):
            model.set_submodule(name, Int8Linear(module))
        elif isinstance(module, nn.Embedding) and module.num_embeddings > _VOCABULARY_ROWS:
            module.weight = nn.Parameter(module.weight.detach().to(torch.bfloat16, copy=True))
            module.register_forward_hook(lambda _module, _ids, vectors: vectors.float())
        else:
            for field, parameter in list(module.named_parameters(recurse=False)):
                setattr(module, field, nn.Parameter(parameter.detach().to(torch.float32, copy=True)))
    return set(names)
