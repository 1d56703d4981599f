"""What a summary of source code reads, and how it describes the layout."""

import re
from collections import Counter
from pathlib import PurePath

from longread.corpus.code import is_peripheral
from longread.corpus.passages import Corpus, IndexedFile
from longread.evidence.claims import Claim
from longread.text.sentences import count_words, one_line, sentence_spans

_OPENING_COMMENT = re.compile(
    r'"""(.*?)"""|/\*[*!]?(.*?)\*/|((?:^[ \t]*(?:#(?![!\w])|//).*?\n)+)', re.DOTALL | re.MULTILINE
)
_COMMENT_MARKS = re.compile(r"^\s*(?:#+|//[/!]?|\*)", re.MULTILINE)
_PROSE = re.compile(r"[A-Z`][^\n]*?(?:\w+ ){3}")
_BOILERPLATE = re.compile(r"copyright|licen[sc]e|warrant|spdx|coding[:=]|generated", re.IGNORECASE)
_HEADER_CHARACTERS = 3000


def introductions(corpus: Corpus) -> list[IndexedFile]:
    """The files that say what the project does: its top README, or failing that its main files."""
    readmes = [file for file in corpus.files if PurePath(file.title).stem.lower() == "readme"]
    return sorted(readmes, key=_depth)[:1] or sorted(_main_files(corpus)[:8], key=lambda file: file.order)


def layout(corpus: Corpus, words: int) -> list[Claim]:
    """The main files, each with what its own opening comment says that it holds."""
    claims = []
    for file in _main_files(corpus):
        if (claim := _self_description(file)) and count_words(claim.text) <= words:
            claims.append(claim)
            words -= count_words(claim.text)
        if words < 8:
            break
    return sorted(claims, key=lambda claim: claim.evidence[0].position)


def _depth(file: IndexedFile) -> int:
    return len(PurePath(file.title).parts)


def _main_files(corpus: Corpus) -> list[IndexedFile]:
    """Large and shallow first, taking turns between folders."""
    code = [file for file in corpus.files if file.document.kind == "code"]
    code.sort(key=lambda file: -int(file.tokens.sum()) / _depth(file))
    taken: Counter[PurePath] = Counter()
    turns = {}
    for file in code:
        taken[folder := PurePath(file.title).parent] += 1
        turns[file] = is_peripheral(file.title), taken[folder]
    return sorted(code, key=turns.__getitem__)


def _self_description(file: IndexedFile) -> Claim | None:
    text = file.document.text
    for comment in _OPENING_COMMENT.finditer(text, 0, _HEADER_CHARACTERS):
        if comment.start() and text[comment.start() - 1] != "\n":
            continue  # indented, so it describes something smaller than the file
        for start, end in sentence_spans(text, "plain", *comment.span(comment.lastindex or 0)):
            sentence = one_line(_COMMENT_MARKS.sub("", text[start:end]))
            if _BOILERPLATE.search(sentence):
                break
            if _PROSE.match(sentence):
                return Claim(f"{file.title}: {sentence.rstrip('.:')}.", [file.chunk(0).part(start, end)])
    return None
