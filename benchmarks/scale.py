"""Times `index` and `search` on a large folder: by default, the installed transformers package."""

import argparse
import importlib.util
import json
import shutil
import tempfile
from pathlib import Path

from common import HERE, LONGREAD, print_table, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(importlib.util.find_spec("transformers").origin).parent
    )
    original = parser.parse_args().folder
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        whole, tenth = Path(scratch, "whole"), Path(scratch, "tenth")
        shutil.copytree(original, whole, ignore=shutil.ignore_patterns("__pycache__"))
        files = sorted(path for path in whole.rglob("*") if path.is_file())
        tenth.mkdir()
        for number, path in enumerate(files[::10]):
            shutil.copy(path, tenth / f"{number}-{path.name}")
        small = HERE.parent / "examples/the-ferry.epub"

        def measure(name: str, *arguments: object, cache: str = "cache") -> None:
            run = timed(*LONGREAD, *arguments, "--json", "-q", "--device=cpu", LONGREAD_CACHE_DIR=Path(scratch, cache))
            tokens = json.loads(run.lines[0][1]).get("tokens")
            rows.append(
                {"": name, "tokens": f"{tokens:,}" if tokens else "", "seconds": f"{run.seconds:.1f}"}
                | {"peak (GiB)": f"{run.peak_gib:.2f}"}
            )

        measure("index, a small file", "index", small)
        measure("index, a tenth of the files", "index", tenth, cache="other")
        measure("index", "index", whole)
        with max(files, key=lambda path: path.stat().st_size).open("a") as changed:
            changed.write("\n# changed\n")
        measure("index, one file changed", "index", whole)
        query = "Where is the attention mask made causal?"
        measure("converts the reranker", "search", small, query)
        rows.pop()
        measure("search, a small file", "search", small, query)
        measure("search", "search", whole, query)
    print_table(rows)


if __name__ == "__main__":
    main()
