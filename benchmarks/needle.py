"""Hides one fact among near-copies in generated text of 4K to 1M tokens, and asks for it in other words.

Writes a heat map. An interrupted run resumes where it stopped.
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import mean

import scoring
from common import HERE, Record, percent, print_table, results_folder, resumed

from longread import Longread
from longread.corpus.indexing import count_tokens

LENGTHS = [4_000, 16_000, 64_000, 256_000, 1_000_000]
DEPTHS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
FACTS = [
    ("The code that opens the {thing} in {place} is {value}.", "Which number unlocks the {place} {thing}?"),
    (
        "The {thing} in {place} was rebuilt at a cost of {value} crowns.",
        "How much was spent on rebuilding {place}'s {thing}?",
    ),
    ("Last year {value} people visited the {thing} in {place}.", "How many visitors did the {place} {thing} have?"),
]
THINGS = ["granary", "observatory", "boathouse", "library", "armoury", "bell tower"]
WHO = ["The miller", "A travelling clerk", "The harbour master", "Her youngest brother", "An old surveyor", "The mayor"]
DID = ["walked past", "wrote a letter about", "spent the morning near", "complained of", "made a sketch of", "forgot"]
WHEN = ["before the rain began", "in the late autumn", "on market day", "after a long supper", "while the tide was out"]


def place_name(rng: random.Random) -> str:
    starts = ["Ab", "Bren", "Cor", "Dun", "El", "Fal", "Gar", "Hol", "Is", "Kel", "Lor", "Mar", "Nor", "Os", "Pen"]
    return rng.choice(starts) + rng.choice("aeiou") + rng.choice(["wick", "mouth", "stead", "ford", "holm", "by"])


def paragraph(rng: random.Random) -> str:
    """The filler speaks of the same things and places as the needle, so that no keyword gives it away."""
    return " ".join(
        f"{rng.choice(WHO)} {rng.choice(DID)} the {rng.choice(THINGS)} in {place_name(rng)} {rng.choice(WHEN)}."
        for _ in range(rng.randint(3, 7))
    )


def haystack(tokens: int, depth: float, seed: int) -> tuple[str, str, str]:
    """The text, the question and its answer."""
    rng = random.Random(f"{tokens} {depth} {seed}")
    per_paragraph = mean(count_tokens([paragraph(rng) + "\n\n" for _ in range(200)]))
    paragraphs = [paragraph(rng) for _ in range(round(tokens / per_paragraph))]
    (fact, question), thing, place = rng.choice(FACTS), rng.choice(THINGS), place_name(rng)
    other_places = sorted({place_name(rng) for _ in range(4)} - {place})
    near_copies = [(thing, other) for other in other_places] + [(other, place) for other in THINGS if other != thing][
        :2
    ]
    answer, *decoys = map(str, rng.sample(range(1000, 9999), 1 + len(near_copies)))
    for (other_thing, other_place), value in zip(near_copies, decoys, strict=True):
        paragraphs[rng.randrange(len(paragraphs))] += " " + fact.format(
            thing=other_thing, place=other_place, value=value
        )
    paragraphs[round(depth * (len(paragraphs) - 1))] += " " + fact.format(thing=thing, place=place, value=answer)
    return "\n\n".join(paragraphs), question.format(thing=thing, place=place), answer


def draw(records: list[Record], lengths: list[int], path: Path) -> None:
    from matplotlib.figure import Figure

    grid = [
        [
            mean(each["found"] for each in records if (each["tokens"], each["depth"]) == (tokens, depth))
            for tokens in lengths
        ]
        for depth in DEPTHS
    ]
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(grid, cmap="viridis", vmin=0, vmax=1, aspect="auto"), label="share found and cited")
    axes.set_xticks(range(len(lengths)), [f"{tokens // 1000}K" for tokens in lengths])
    axes.set_yticks(range(len(DEPTHS)), [f"{depth:.0%}" for depth in DEPTHS])
    axes.set(xlabel="tokens", ylabel="depth of the needle")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--lengths", type=int, nargs="+", default=LENGTHS)
    parser.add_argument("--trials", type=int, default=2, help="for each length and depth")
    parser.add_argument("--out", type=Path, default=HERE / "results")
    args = parser.parse_args()
    reader = Longread(model=args.model)
    out = results_folder(args.out, reader.chat.name)

    def run(item: Record) -> Record:
        text, question, expected = haystack(item["tokens"], item["depth"], item["seed"])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "haystack.txt")
            path.write_text(text, encoding="utf-8")
            answer = reader.ask(path, question, cache=False)
        cited = any(expected in citation.quote for citation in answer.citations)
        return {
            "question": question,
            "text": answer.text,
            "found": cited and scoring.is_correct(answer.text, [expected]),
        }

    items = [
        {"id": f"{tokens} {depth} {seed}", "tokens": tokens, "depth": depth, "seed": seed}
        for tokens in args.lengths
        for depth in DEPTHS
        for seed in range(args.trials)
    ]
    records = resumed(out / "needle.jsonl", items, run)
    print_table([{f"{n:,}": percent(each["found"] for each in records if each["tokens"] == n) for n in args.lengths}])
    draw(records, args.lengths, out / "needle.png")
    print(f"Heat map: {out / 'needle.png'}")


if __name__ == "__main__":
    main()
