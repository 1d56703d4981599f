"""Picks a checkpoint's reader from its config, and loads it."""

import json

import torch

from longread.errors import ModelError
from longread.keys import key_of
from longread.modeling.hardware import native_precision
from longread.modeling.hub import Checkpoint
from longread.modeling.llama import Llama
from longread.modeling.llama_engine import LlamaEngine
from longread.modeling.loading import WeightCache, load_model
from longread.modeling.tokenizer import Tokenizer
from longread.options import ModelOptions, Precision
from longread.readers.cepe import CepeReader
from longread.readers.chat_prompts import ChatPrompts
from longread.readers.completion_prompts import CompletionPrompts
from longread.readers.reader import Prompts, Reader

# Variants that the format allows and no release uses, with the value that is supported.
_CEPE_SETTINGS = {"encoder_is_model": False, "num_cross_attn_hidden_states": 1, "encode_mode": "context_only"}


def has_memory(checkpoint: Checkpoint) -> bool:
    return checkpoint.config.get("model_type") == "llama" and "encoder_config" in checkpoint.config


def load_reader(
    checkpoint: Checkpoint, tokenizer: Tokenizer, device: torch.device, options: ModelOptions, cache: WeightCache
) -> Reader:
    config = checkpoint.config
    if "summary_length" in config:
        raise ModelError(f"{checkpoint.name}: AutoCompressor checkpoints are not supported; choose another --model")
    for name, supported in _CEPE_SETTINGS.items():
        if config.get(name, supported) != supported:
            raise ModelError(f"{checkpoint.name}: CEPE checkpoints with {name}={config[name]} are not supported")
    prompts: Prompts = ChatPrompts(tokenizer) if tokenizer.has_chat_template else CompletionPrompts(tokenizer)
    end_ids = _end_ids(checkpoint, tokenizer)

    if config.get("model_type") == "llama":
        model = load_model(Llama, checkpoint, device, options.precision, cache)
        engine = LlamaEngine(model, end_ids, options.speedups)
        reader = CepeReader if has_memory(checkpoint) else Reader
        return reader(engine, tokenizer, prompts, _fingerprint(checkpoint, model))

    from transformers import AutoModelForCausalLM

    from longread.modeling.generic_engine import GenericEngine

    precision = options.precision
    if device.type == "cpu" and precision is Precision.AUTO:  # some architectures read their layers' weights directly
        precision = native_precision(device)
    model = load_model(AutoModelForCausalLM, checkpoint, device, precision, cache)
    return Reader(GenericEngine(model, end_ids), tokenizer, prompts, _fingerprint(checkpoint, model))


def _fingerprint(checkpoint: Checkpoint, model: torch.nn.Module) -> str:
    number_types = sorted({(str(tensor.dtype), tensor.device.type) for tensor in model.state_dict().values()})
    return key_of(checkpoint.revision, number_types)


def _end_ids(checkpoint: Checkpoint, tokenizer: Tokenizer) -> frozenset[int]:
    file = checkpoint.folder / "generation_config.json"
    generation = json.loads(file.read_bytes()) if file.exists() else {}
    named = [tokenizer.eos_id, checkpoint.config.get("eos_token_id"), generation.get("eos_token_id")]
    return frozenset(id_ for ids in named if ids is not None for id_ in (ids if isinstance(ids, list) else [ids]))
