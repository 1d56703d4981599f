"""Bytes stored for each source token, and the time to the first token, for plain text, CEPE and an AutoCompressor.

The three share one decoder's shapes, with random weights. The cache is warm, and reading it counts in the time.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import torch
from common import HERE, Record, print_table
from random_models import RELEASED, seconds, write_random_checkpoint

from longread import Longread
from longread.corpus.indexing import index_file
from longread.corpus.ingest import open_sources
from longread.corpus.passages import tokens_in
from longread.modeling.autocompressor import LlamaCompressor
from longread.modeling.engine import Request
from longread.modeling.llama import Llama
from longread.modeling.llama_engine import LlamaEngine
from longread.options import SourceOptions
from longread.store import Cache

WINDOW_CHUNKS = 2


def measure(folder: Path, document: Path, counts: list[int], device: str) -> Record:
    chat, row = Longread(model=folder, device=device, precision="bfloat16", dense=False).chat, {}
    with Cache() as cache:
        cache.clear()
        [opened] = open_sources([document], SourceOptions(), cache)
        chat.memory.prepare(file := index_file(opened))
        chunks = list(file.chunks())
        row["bytes a token"] = f"{sum(each.size for each in cache.sources()) / tokens_in(chunks):,.0f}"
        engine = LlamaEngine(chat.model.network, frozenset())
        for count in counts:
            remembered = chunks[:count] if chat.memory.capacity else []
            text = "".join(chunk.text for chunk in chunks[len(remembered) : count + WINDOW_CHUNKS])
            request = Request([chat.tokenizer.encode(text)], max_tokens=1)

            def first_token(request: Request = request, remembered: list = remembered) -> None:
                engine.generate(chat.memory.attach(request, remembered, in_order=False))

            best = min(seconds(first_token, torch.device(device)) for _ in range(2))
            row[f"first token, {tokens_in(chunks[:count]):,} tokens more"] = f"{best:.2f} s"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=RELEASED)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--layers", type=int, help="of the decoder, to fit a CPU; by default all")
    parser.add_argument("--chunks", type=int, nargs="+", default=[18, 114], help="read beside the window")
    args = parser.parse_args()
    cepe = json.loads(args.config.read_text())
    if args.layers:
        cepe |= {"num_hidden_layers": args.layers, "num_cross_attn_layers": args.layers}
    plain = {name: value for name, value in cepe.items() if "encoder" not in name}
    kinds = {
        "plain text": (Llama, plain),
        "CEPE": (Llama, cepe),
        "AutoCompressor": (LlamaCompressor, plain | {"summary_length": 50, "accumulate_summary": True}),
    }
    rows = []
    for kind, (model_class, config) in kinds.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["LONGREAD_CACHE_DIR"] = f"{scratch}/cache"
            story, document = (HERE.parent / "examples/src/the-ferry.md").read_text(), Path(scratch, "document.txt")
            # Equal chunks would share one encoding.
            copies = (story.replace(". ", f" {number}. ") for number in range(1 + max(args.chunks) // 40))
            document.write_text("".join(copies))
            write_random_checkpoint(model_class, config, Path(scratch, "model"), torch.device(args.device))
            rows.append({"reader": kind} | measure(Path(scratch, "model"), document, args.chunks, args.device))
    print_table(rows)


if __name__ == "__main__":
    main()
