"""Picks a checkpoint's reader from its config, and loads it."""

import json

import torch
import transformers

from longread.errors import ModelError
from longread.modeling.engine import Engine
from longread.modeling.hardware import native_precision
from longread.modeling.hub import Checkpoint
from longread.modeling.llama import Llama
from longread.modeling.llama_engine import LlamaEngine
from longread.modeling.loading import WeightCache, load_model
from longread.modeling.tokenizer import Tokenizer
from longread.options import ModelOptions, Precision
from longread.readers.base_prompts import line_end_ids
from longread.readers.cepe import CepeReader
from longread.readers.chat_prompts import ChatPrompts
from longread.readers.completion_prompts import CompletionPrompts
from longread.readers.reader import Prompts, Reader
from longread.store.keys import key_of

# Variants that the format allows and no release uses, with the value that is supported.
CEPE_SETTINGS = {"encoder_is_model": False, "num_cross_attn_hidden_states": 1, "encode_mode": "context_only"}


def is_autocompressor(checkpoint: Checkpoint) -> bool:
    return "summary_length" in checkpoint.config


def has_memory(checkpoint: Checkpoint) -> bool:
    is_cepe = checkpoint.config.get("model_type") == "llama" and "encoder_config" in checkpoint.config
    return is_cepe or is_autocompressor(checkpoint)


def load_reader(
    checkpoint: Checkpoint, tokenizer: Tokenizer, device: torch.device, options: ModelOptions, cache: WeightCache
) -> Reader:
    model_class, precision = _model_class(checkpoint), options.precision
    # Some architectures read their layers' weights directly, so they cannot take the CPU's 8-bit form.
    if not issubclass(model_class, Llama) and device.type == "cpu" and precision is Precision.AUTO:
        precision = native_precision(device)
    model = load_model(model_class, checkpoint, device, precision, cache)
    fingerprint, end_ids = _fingerprint(checkpoint, model), _end_ids(checkpoint, tokenizer)
    if is_autocompressor(checkpoint):
        from longread.readers.autocompressor import AutoCompressorReader

        engine = _engine(model, end_ids | line_end_ids(tokenizer), options)
        return AutoCompressorReader(model, engine, tokenizer, fingerprint, checkpoint.name)
    prompts: Prompts = ChatPrompts(tokenizer) if tokenizer.has_chat_template else CompletionPrompts(tokenizer)
    if has_memory(checkpoint):
        return CepeReader(LlamaEngine(model, end_ids, options.speedups), tokenizer, prompts, fingerprint)
    return Reader(_engine(model, end_ids, options), tokenizer, prompts, fingerprint)


def _model_class(checkpoint: Checkpoint) -> type:
    """Architectures other than Llama are imported only here, since that takes time."""
    config, architecture = checkpoint.config, checkpoint.config.get("model_type")
    if is_autocompressor(checkpoint):
        from longread.modeling.autocompressor import LlamaCompressor, OptCompressor

        if architecture not in ("llama", "opt"):
            raise ModelError(f"{checkpoint.name}: only Llama and OPT AutoCompressors are supported")
        return LlamaCompressor if architecture == "llama" else OptCompressor
    for name, supported in CEPE_SETTINGS.items():
        if config.get(name, supported) != supported:
            raise ModelError(f"{checkpoint.name}: CEPE checkpoints with {name}={config[name]} are not supported")
    return Llama if architecture == "llama" else transformers.AutoModelForCausalLM


def _engine(model: torch.nn.Module, end_ids: frozenset[int], options: ModelOptions) -> Engine:
    if isinstance(model, Llama):
        return LlamaEngine(model, end_ids, options.speedups)
    from longread.modeling.generic_engine import GenericEngine

    return GenericEngine(model, end_ids)


def _fingerprint(checkpoint: Checkpoint, model: torch.nn.Module) -> str:
    number_types = sorted({(str(tensor.dtype), tensor.device.type) for tensor in model.state_dict().values()})
    return key_of(checkpoint.revision, number_types)


def _end_ids(checkpoint: Checkpoint, tokenizer: Tokenizer) -> frozenset[int]:
    file = checkpoint.folder / "generation_config.json"
    generation = json.loads(file.read_bytes()) if file.exists() else {}
    named = [tokenizer.eos_id, checkpoint.config.get("eos_token_id"), generation.get("eos_token_id")]
    return frozenset(id_ for ids in named if ids is not None for id_ in (ids if isinstance(ids, list) else [ids]))
