#!/bin/sh
# Answers a question, then reads each citation back from the book by its offsets.
set -eu
book="$(dirname "$0")/the-ferry.epub"

longread ask "$book" "Where was Tobren Askwold born?" --json |
  python3 -c 'import json, sys; [print("{start}:{end}".format(**c)) for c in json.load(sys.stdin)["citations"]]' |
  while read -r span; do
    longread text "$book" --span "$span"
    echo
  done
