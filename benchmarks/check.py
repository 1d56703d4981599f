"""Scores the check on labelled claims: how many false ones it passes, and how many true ones.

questions/claims.jsonl points into the documents and questions in DATA. An interrupted run resumes where it stopped.
"""

import argparse

from common import HERE, Record, add_run_options, percent, print_table, read_lines, resumed
from replies import storing_reader

from longread.corpus.excerpts import Reading
from longread.corpus.outline import pieces_of


def score(name: str, records: list[Record]) -> Record:
    true, false = ([record["passed"] for record in records if record["true"] == side] for side in (True, False))
    return {
        "claims": name,
        "true": len(true),
        "true passed": percent(true),
        "false": len(false),
        "false passed": percent(false),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_run_options(parser)
    args = parser.parse_args()
    reader, out = storing_reader(args)
    questions = {
        each["id"]: each["question"] for path in args.data.glob("*/questions.jsonl") for each in read_lines(path)
    }

    def run(item: Record) -> Record:
        claim, question = item["claim"], questions[item["question_id"]]
        with reader.open(args.data / item["source"]) as session:
            text = session.corpus.chunk(0)
            reading = Reading([piece for span in item["spans"] for piece in pieces_of(text.part(*span))])
            return {"passed": reader._checker.supported(claim, reading, question) is not None}

    items = read_lines(HERE / "questions/claims.jsonl")[args.first :: args.every]
    records = resumed(out / "check.jsonl", items, run)
    groups = {"as drafted": [r for r in records if r["drafted"]], "edited": [r for r in records if not r["drafted"]]}
    groups |= {
        trap: [r for r in records if r["trap"] == trap] for trap in sorted({r["trap"] or "" for r in records} - {""})
    }
    print_table(score(name, group) for name, group in (groups | {"all": records}).items())


if __name__ == "__main__":
    main()
