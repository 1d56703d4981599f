"""Masks the secrets in a document. A mask is as long as its value, so no offset or line moves."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from longread.sources.secret_labels import (
    Span,
    Syntax,
    labelled_values,
    looks_generated,
    looks_like_a_password,
    names_a_secret,
)
from longread.text.document import Document

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Raise this whenever a change here or in `secret_labels` can alter what is masked, or the cache keeps the old masks.
_RULES_VERSION = 1

_PROGRAM_SUFFIX = re.compile(
    r"\.(py[iwx]?|ipynb|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|c[cs]?|[ch]pp|cu|h|mm?|swift|dart|rb|php"
    r"|p[lm]|lua|r|jl|exs?|erl|hs|ml|clj|zig|proto|graphql|sql|tf)",
    re.IGNORECASE,
)
# Many of the scanner's rules want a space or a quote after a key, which prose and markup do not leave.
_PUNCTUATION_TO_SPACES = bytes.maketrans(b",)]}<>&*|?", b" " * 10)
# They also want a key's exact length, which issuers change and a line break cuts short.
_PREFIXED_KEY = re.compile(r"\b(?:sk|rk|gh[opsu]|github_pat|glpat|xox[abprs]|whsec|hf)[-_][\w-]{20,}+", re.ASCII)
_LONE_VALUE_LINES = 10  # such a file may also have a comment or a user name
_MOST_TRACED_VALUES = 1000  # each costs a pass over the text


def variant(path: str) -> str:
    """Everything besides the document that can change what `masked` returns."""
    from kingfisher_sdk import __version__

    return f"masks-{_RULES_VERSION}-{__version__}-{_is_program(path)}-{_is_named_as_secret(path)}"


def masked(document: Document, path: str) -> Document:
    """`path` is the file's real path. It says how the text is written, and is not opened."""
    syntax = Syntax.PROGRAM if _is_program(path) else Syntax.SETTINGS if document.kind == "code" else Syntax.PROSE
    # Headings are shown in citations, and those from an outline need not be in the text.
    titles = "".join(f"\n{section.title}" for section in document.sections)
    whole = document.text + titles
    spans = [*_known_keys(whole), *labelled_values(whole, syntax), *_lone_values(document.text, path)]
    if not spans:
        return document
    whole = _starred(whole, [*spans, *_repeats(whole, spans)])
    sections, end = [], len(document.text)
    for section in document.sections:
        start, end = end + 1, end + 1 + len(section.title)
        sections.append(section._replace(title=whole[start:end]))
    return replace(document, text=whole[: len(document.text)], sections=tuple(sections))


def _is_program(path: str) -> bool:
    return bool(_PROGRAM_SUFFIX.fullmatch(Path(path).suffix))


def _is_named_as_secret(path: str) -> bool:
    return names_a_secret(Path(path).name) or names_a_secret(Path(path).parent.name)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Scanning is offline. Only Kingfisher's Validator, which is never built, would send a key to its issuer.
    return Scanner(Rules(confidence="low"))


def _known_keys(text: str) -> Iterator[Span]:
    """Keys and tokens that are known by their own form."""
    data = text.encode("ascii", "replace").replace(b"\0", b" ") + b"\n"  # one byte a character, so offsets agree
    spaced = data.translate(_PUNCTUATION_TO_SPACES).replace(b". ", b"  ").replace(b".\n", b" \n")
    for finding in (*_scanner().scan(data), *_scanner().scan(spaced)):
        if finding.visible:  # the others are a key's companions, such as its user name
            yield finding.location["start_offset"], finding.location["end_offset"]
    yield from (key.span() for key in _PREFIXED_KEY.finditer(text) if looks_generated(key[0]))


def _lone_values(text: str, path: str) -> Iterator[Span]:
    """Docker and Kubernetes keep each secret as a file that holds nothing else."""
    if text.count("\n") > _LONE_VALUE_LINES or _is_program(path):
        return
    named = _is_named_as_secret(path)
    for line in re.finditer(r"^[ \t]*+(?!#[ !]|[\[{<]|\w++://)(\S.{3,}+)$", text, re.MULTILINE):
        value, is_alone = line[1].rstrip(), line[0].strip() == text.strip()
        if re.search(r",|: |\w ?= ?[^=]", value) and not is_alone:  # a row or a setting, which has a label
            continue
        if named:
            is_phrase = " " in value and (value.endswith(".") or Path(path).suffix not in ("", ".txt"))
            is_secret = (is_alone and not is_phrase) or looks_like_a_password(value)
        else:
            is_secret = is_alone and value.isascii() and looks_generated(value)
        if is_secret:
            yield line.span(1)


def _repeats(text: str, spans: list[Span]) -> Iterator[Span]:
    """A value may come again with no label. One that could be an ordinary word is left there."""
    values = dict.fromkeys(text[start:end] for start, end in spans)
    distinctive = [value for value in values if len(value) >= 8 and re.search(r"\d", value)]
    for value in distinctive[:_MOST_TRACED_VALUES]:
        start = text.find(value)
        while start >= 0:
            yield start, start + len(value)
            start = text.find(value, start + len(value))


def _starred(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += text[done:start], re.sub(r"[^\n]", "*", text[start:end])
            done = end
    return "".join([*pieces, text[done:]])
