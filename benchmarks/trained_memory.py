"""What a model from `longread train` gets from its memory, on documents that it was not trained on."""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from common import Record, percent, print_table
from needle import FACTS, THINGS, place_name

from longread import Longread
from longread.backends.layouts import chat_layout
from longread.corpus.chunking import CHUNK_TOKENS
from longread.corpus.excerpts import Reading
from longread.corpus.ingest import open_sources
from longread.evidence.prompts import plainly
from longread.modeling.engine import Request
from longread.modeling.llama import Llama
from longread.modeling.llama_engine import LlamaEngine
from longread.modeling.tokenizer import Tokenizer
from longread.options import SourceOptions
from longread.store import Cache
from longread.training import evaluation
from longread.training.data import tokenize
from longread.training.objectives import as_ids, encode_memory
from longread.training.recipe import Evaluation


def encoded(model: Llama, tokens: np.ndarray) -> torch.Tensor:
    """[1, tokens, encoder width]"""
    return torch.cat([encode_memory(model, part) for part in as_ids([tokens], model).split(4 * CHUNK_TOKENS, 1)], 1)


def one_chunk(model: Llama, documents: list[np.ndarray], samples: int) -> Record:
    trials = list(evaluation.trials(documents, documents[0], Evaluation(samples=samples)))
    sums = torch.stack([evaluation.measure(model, [trial]) for trial in trials])
    draws = torch.randint(samples, (1000, samples), generator=torch.Generator().manual_seed(0))
    low, high = np.percentile([evaluation.scores(sums[draw].mean(0)).gap_closed or 0 for draw in draws], [2.5, 97.5])
    scores = vars(evaluation.scores(sums.mean(0)))
    return {name: f"{value:.3f}" for name, value in scores.items()} | {"95% interval": f"{low:.2f} to {high:.2f}"}


def many_chunks(
    model: Llama, documents: list[np.ndarray], others: torch.Tensor, counts: list[int], samples: int
) -> Iterator[Record]:
    """The same texts for each count, from the documents that are long enough for the largest."""
    losses: dict[tuple[int, str], list[float]] = {}
    for before, text, _ in evaluation.trials(documents, documents[0], Evaluation(chunks=max(counts), samples=samples)):
        states = encoded(model, before)
        unaided = evaluation.predict(model, text)[0]
        in_window = evaluation.predict(model, text, before=before[-CHUNK_TOKENS:])[0]
        for count in counts:
            size = count * CHUNK_TOKENS
            among_others = torch.cat([others[:, : size - CHUNK_TOKENS], states[:, -CHUNK_TOKENS:]], 1)
            for name, loss in {
                "no memory": unaided,
                "the preceding chunks": evaluation.predict(model, text, states[:, -size:])[0],
                "the last among unrelated ones": evaluation.predict(model, text, among_others)[0],
                "the last in the window": in_window,
            }.items():
                losses.setdefault((count, name), []).append(float(loss))
    for count in counts:
        yield {"chunks": count} | {
            name: f"{np.exp(np.mean(each)):.1f}" for (n, name), each in losses.items() if n == count
        }


def needles(
    model: Llama, tokenizer: Tokenizer, filler: np.ndarray, others: torch.Tensor, counts: list[int], samples: int
) -> Iterator[Record]:
    """A four-digit number is stated in one chunk. The model is asked for it, or given its sentence to complete."""
    engine = LlamaEngine(model, frozenset([tokenizer.eos_id]))
    found: dict[tuple[object, str], list[bool]] = {}
    for seed in range(samples):
        rng = random.Random(seed)
        (fact, question), value = rng.choice(FACTS), str(rng.randrange(1000, 9999))
        names = {"thing": rng.choice(THINGS), "place": place_name(rng)}
        start = rng.randrange(len(filler) - 3 * CHUNK_TOKENS)
        before, after, unrelated = filler[start : start + 3 * CHUNK_TOKENS].reshape(3, -1).tolist()
        sentence = tokenizer.encode(f"\n\n{fact.format(value=value, **names)}\n\n")
        chunk = (before[: rng.randrange(CHUNK_TOKENS - len(sentence))] + sentence + after)[:CHUNK_TOKENS]
        states = encoded(model, np.array(chunk))[0]
        places = {"nowhere": (unrelated, []), "in the window": (chunk, [])}
        places |= {f"in a memory of {n}": (unrelated, [states, others[0, : (n - 1) * CHUNK_TOKENS]]) for n in counts}
        asked = plainly(Reading([]), question.format(**names))
        for place, (window, memory) in places.items():
            cue = fact.split(" {value}")[0].format(**names)
            for task, prompt, limit in (
                ("completed", window + tokenizer.encode(f"\n\n{cue}"), 6),
                ("answered", chat_layout(replace(asked, text=tokenizer.decode(window)), tokenizer), 28),
            ):
                [reply] = engine.generate(Request([prompt], limit, memory=memory))
                found.setdefault((place, task), []).append(value in tokenizer.decode(reply))
    for place in places:
        yield {"needle": place} | {task: percent(each) for (where, task), each in found.items() if where == place}


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("sources", nargs="+", help="the shorter documents supply the unrelated chunks")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--chunks", type=int, nargs="+", default=[1, 8, 32, 128])
    parser.add_argument("--samples", type=int, nargs=3, default=[104, 15, 12], help="for each table")
    args = parser.parse_args()
    chat = Longread(model=args.model, precision=args.precision).chat
    model, tokenizer, (first, second, third) = chat.model.network, chat.tokenizer, args.samples
    with Cache(enabled=False) as cache:
        documents = [
            tokenize(each.document.text, tokenizer) for each in open_sources(args.sources, SourceOptions(), cache)
        ]
    print_table([one_chunk(model, documents, first)])

    size = max(args.chunks) * CHUNK_TOKENS
    filler = np.concatenate([each for each in documents if len(each) < size + CHUNK_TOKENS])
    others = encoded(model, np.resize(filler, size))
    print_table(many_chunks(model, documents, others, args.chunks, second))
    print_table(needles(model, tokenizer, max(documents, key=len), others, args.chunks, third))


if __name__ == "__main__":
    main()
