"""Results as a person reads them."""

import json
import os
import shutil
import sys
import textwrap
from itertools import groupby
from typing import Any

from longread.cli.terminal import inert, inert_json
from longread.server.jobs import Result

NOT_FOUND = "The sources do not answer this question."
_PREVIEW_CHARACTERS = 240


def show_json(result: Any) -> None:
    print(inert_json(json.dumps(result, ensure_ascii=False)), flush=True)


def show(text: str = "", style: str = "", indent: str = "", wrap: bool = True) -> None:
    """`style` is an SGR code. Only a terminal gets styles and wrapped lines."""
    text = inert(text)
    if wrap and sys.stdout.isatty():
        text = textwrap.fill(text, min(shutil.get_terminal_size().columns, 100) - len(indent), break_on_hyphens=False)
    text = textwrap.indent(text, indent)
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{style}m{text}\x1b[0m"
    print(text, flush=True)


def place_of(citation: Result) -> str:
    parts = [citation["source"] + (f":{citation['line']}" if citation["line"] else "")]
    if page := citation["page"]:
        label = citation["page_label"]
        parts.append(f"page {page}" + (f" (printed {label})" if label and label != str(page) else ""))
    parts += filter(None, (citation["section"], citation["place"]))
    return " ".join(
        " · ".join([*parts, f"chunk {citation['chunk']}", f"chars {citation['start']}–{citation['end']}"]).split()
    )


def show_citation(citation: Result, preview: bool = False) -> None:
    show(f"[{citation['id']}] {place_of(citation)}", "36")
    quote = " ".join(citation["quote"].split())
    if preview and len(quote) > _PREVIEW_CHARACTERS:
        quote = quote[:_PREVIEW_CHARACTERS] + "…"
    show(f'"{quote}"', "2", "    ")


def show_in_context(citation: Result) -> None:
    show(f"[{citation['id']}] {place_of(citation)}", "36")
    for part, style in ((f"…{citation['before']}", "2"), (citation["quote"], "1"), (f"{citation['after']}…", "2")):
        if part.strip("… \n"):
            show(" ".join(part.split()), style, "  > " if style == "1" else "    ")


def show_cited(result: Result) -> None:
    """An answer or a summary."""
    if not result["found"]:
        show(NOT_FOUND + " The nearest passages:" if result.get("nearest") else "Nothing could be summarized.")
    for heading, sentences in groupby(result["sentences"], lambda sentence: sentence["heading"]):
        if heading:
            show(heading, "1")
        marked = (f"{each['text']} {''.join(f'[{number}]' for number in each['citations'])}" for each in sentences)
        show(" ".join(marked), indent="  " if heading else "")
    show()
    for citation in result["citations"] or result.get("nearest", []):
        show_citation(citation, preview=not result["found"])


def show_hits(result: Result) -> None:
    for hit in result["hits"]:
        show(f"[{hit['id']}] {place_of(hit)} · score {hit['score']:.1f}", "36")
        for line in hit["quote"].splitlines():
            show(line, indent="    ")
        show()
