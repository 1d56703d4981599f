"""Loads a checkpoint's weights onto a device, at a precision. A missing or unused weight is an error."""

from typing import Any, Protocol

import torch
import transformers
from accelerate import init_empty_weights
from torch import Tensor

from longread import progress
from longread.errors import ModelError
from longread.modeling import int8
from longread.modeling.cross_attention import READ_AS_MATRICES
from longread.modeling.hardware import native_precision, precision_that_fits
from longread.modeling.hub import Checkpoint
from longread.options import Precision
from longread.store.keys import key_of

_SMALL_HEADS = ("classifier", "qa_outputs", "pooler.dense")


class WeightCache(Protocol):
    def load_weights(self, key: str, model: str) -> dict[str, Tensor] | None: ...
    def save_weights(self, key: str, model: str, weights: dict[str, Tensor]) -> None: ...


def load_model(
    model_class: Any, checkpoint: Checkpoint, device: torch.device, precision: Precision, cache: WeightCache
) -> Any:
    """`model_class` is a transformers model class, or one of its Auto classes."""
    with progress.step(f"Loading {checkpoint.name}"):
        if device.type == "cpu" and precision in (Precision.AUTO, Precision.INT8):
            return _load_int8(model_class, checkpoint, cache).eval().requires_grad_(False)
        if precision is Precision.AUTO:
            parameters = sum(parameter.numel() for parameter in _skeleton(model_class, checkpoint).parameters())
            precision = precision_that_fits(parameters, torch.cuda.mem_get_info(device)[0], native_precision(device))
        return _from_pretrained(model_class, checkpoint, device_map={"": device}, **_type_options(precision, device))


def load_as_stored(model_class: Any, checkpoint: Checkpoint, unused: tuple[str, ...] = ()) -> Any:
    """On the CPU, in the checkpoint's own number type. Weights whose names hold any of `unused` may be left over."""
    return _from_pretrained(model_class, checkpoint, unused, dtype="auto")


def _type_options(precision: Precision, device: torch.device) -> dict[str, Any]:
    if precision not in (Precision.INT8, Precision.INT4):
        return {"dtype": getattr(torch, precision)}
    dtype = getattr(torch, native_precision(device))
    quantization = transformers.BitsAndBytesConfig(
        load_in_8bit=precision is Precision.INT8,
        load_in_4bit=precision is Precision.INT4,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
        llm_int8_skip_modules=["lm_head", *READ_AS_MATRICES],
    )
    return {"dtype": dtype, "quantization_config": quantization}


def _load_int8(model_class: Any, checkpoint: Checkpoint, cache: WeightCache) -> Any:
    """Conversion takes seconds, so its result is cached, and later runs map it straight from disk."""
    keep = READ_AS_MATRICES + _SMALL_HEADS
    # The names of a model's weights can change with the release of transformers.
    key = key_of("int8", int8.FORMAT_VERSION, checkpoint.revision, model_class.__name__, transformers.__version__)
    weights = cache.load_weights(key, checkpoint.name)
    if weights is None:
        converted = load_as_stored(model_class, checkpoint)
        int8.convert(converted, keep)
        weights = converted.state_dict()
        cache.save_weights(key, checkpoint.name, weights)
    model = _skeleton(model_class, checkpoint)
    int8.convert(model, keep)
    model.load_state_dict(weights, assign=True)
    return model


def _skeleton(model_class: Any, checkpoint: Checkpoint) -> Any:
    config = transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
    with init_empty_weights():
        return getattr(model_class, "from_config", model_class)(config)


def _from_pretrained(model_class: Any, checkpoint: Checkpoint, unused: tuple[str, ...] = (), **options: Any) -> Any:
    checkpoint.fetch_weights()
    try:
        model, report = model_class.from_pretrained(
            checkpoint.folder, weights_only=True, trust_remote_code=False, output_loading_info=True, **options
        )
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # each weight format and quantizer fails in its own way
        raise ModelError(f"{checkpoint.name}: cannot be loaded ({error})") from error
    spare = (".pooler.", *unused)  # a pooler is left from pre-training
    unknown = [name for name in report["unexpected_keys"] if not any(part in name for part in spare)]
    for fault, names in (("lacks", report["missing_keys"]), ("has unknown", unknown)):
        if names:
            raise ModelError(f"{checkpoint.name}: the checkpoint {fault} weights, such as {min(names)}")
    return model.requires_grad_(False)
