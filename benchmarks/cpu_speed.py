"""Times longread's command line beside a stock RAG script, on one long document, with nothing about it cached.

BASELINE is run as `python BASELINE DOCUMENT QUESTIONS`, and prints one JSON object with a "text" for each question.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import scoring
from common import HERE, LONGREAD, Run, percent, print_table, read_lines, timed


def per_further_question(run: Run) -> float:
    return (run.lines[-1][0] - run.lines[0][0]) / (len(run.lines) - 1)


def against_baseline(baseline: Path, folder: Path, count: int, scratch: Path) -> None:
    answerable = [item for item in read_lines(folder / "questions.jsonl") if item["answers"]]
    answerable = [item for item in answerable if item["doc"] == answerable[0]["doc"]]
    items = answerable[1 :: len(answerable) // count][:count]
    document, one, many = folder / items[0]["doc"], scratch / "one.txt", scratch / "many.txt"
    one.write_text(items[0]["question"])
    many.write_text("\n".join(item["question"] for item in items))
    commands = {
        "stock RAG": lambda questions: (sys.executable, baseline, document, questions),
        "longread": lambda questions: (*LONGREAD, "ask", document, "--questions", questions, "--json", "--device=cpu"),
    }
    rows = []
    for name, command in commands.items():
        batch = timed(*command(many))  # first, since it also converts the weights and brings them into the page cache
        timed(*LONGREAD, "cache", "forget", document)
        first = timed(*command(one))
        texts = [json.loads(line)["text"] for _, line in batch.lines]
        rows.append(
            {
                folder.name: name,
                "first question (s)": round(first.seconds, 1),
                "each further (s)": round(per_further_question(batch), 2),
                "peak (GiB)": round(batch.peak_gib, 1),
                "correct": percent(
                    scoring.is_correct(t, item["answers"]) for t, item in zip(texts, items, strict=True)
                ),
            }
        )
    ratios = {name: f"{rows[0][name] / rows[1][name]:.1f}x" for name in rows[0] if name.endswith("(s)")}
    print_table([*rows, {folder.name: "ratio", **ratios}])


def other_commands(summarized: list[Path], scratch: Path) -> None:
    book = HERE.parent / "examples/the-ferry.epub"
    runs = {"--help": timed(*LONGREAD, "--help"), "text": timed(*LONGREAD, "text", book)}
    for document in summarized:
        timed(*LONGREAD, "cache", "forget", document)
        runs[f"summarize {document.name}"] = timed(*LONGREAD, "summarize", document, "--device=cpu")
    ask = (*LONGREAD, "ask", book, "Who runs the ferry?", "--device=cpu")
    runs["ask, without the server"] = timed(*ask)
    with subprocess.Popen([*LONGREAD, "serve", "--device=cpu"], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr and b"ready" in server.stderr.readline()
            runs["ask, through the server"] = timed(*ask)
            (tiny := scratch / "tiny.txt").write_text("One line.")
            runs["the client's own time (index of one line)"] = timed(*LONGREAD, "index", tiny, "--device=cpu")
            timed(*LONGREAD, "cache", "forget", tiny)
        finally:
            server.terminate()
    print_table(
        {"command": name, "seconds": f"{r.seconds:.2f}", "peak (GiB)": f"{r.peak_gib:.1f}"} for name, r in runs.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, metavar="BASELINE")
    parser.add_argument(
        "sets", type=Path, nargs="*", metavar="SET", help="a folder with questions.jsonl; its first document is used"
    )
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--summarize", type=Path, nargs="*", default=[], metavar="FILE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in args.sets:
            against_baseline(args.baseline, folder, args.questions, Path(scratch))
        other_commands(args.summarize, Path(scratch))


if __name__ == "__main__":
    main()
