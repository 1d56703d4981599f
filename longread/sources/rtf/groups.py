"""RTF's syntax: nested groups of control words and text."""

import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from longread.sources import limits


class Word(NamedTuple):
    name: str
    number: int | None = None


Group: TypeAlias = list["Word | bytes | Group"]

STARRED = Word("*")  # opens a group that a reader may skip

_TOKEN = re.compile(
    rb"(?P<text>[^\\{}]+)|(?P<hex>(?:\\'[0-9a-fA-F]{2}[\r\n]*+)++)"
    rb"|(?P<word>\\[a-zA-Z]+(?:-?\d{1,10})?) ?|\\(?P<sign>.)|[{}]",
    re.DOTALL,
)
_PICTURES = frozenset({"pict", "objdata", "themedata", "datastore", "colorschememapping"})


def parse_groups(data: bytes) -> Group:
    """The outermost group, without the bytes of pictures, which do not count towards the limit."""
    open_groups: list[Group] = [[]]
    position, skipped = data.index(b"{"), 0
    while token := _TOKEN.match(data, position):
        position, group = token.end(), open_groups[-1]
        if token["word"]:
            group.append(word := _word(token["word"]))
            if word.name == "bin":
                length = max(word.number or 0, 0)
                position, skipped = position + length, skipped + length
        elif token["text"] and kind_of(group) in _PICTURES:
            skipped += position - token.start()
        elif token["text"]:
            group.append(token["text"].translate(None, b"\r\n\0"))
        elif token["hex"]:
            group.append(bytes.fromhex(token["hex"].replace(b"\\'", b"").decode()))
        elif sign := token["sign"]:
            group.append(sign if sign in b"\\{}" else Word("par" if sign in b"\r\n" else sign.decode("latin-1")))
        elif token[0] == b"{":
            limits.check_depth(len(open_groups), limits.MAX_GROUP_DEPTH)
            open_groups.append([])
            group.append(open_groups[-1])
        elif len(open_groups) > 2:
            open_groups.pop()
        elif data.find(b"}", position) < 0:  # otherwise a brace too many, which must not hide the rest
            return group
        limits.check_markup(position - skipped)
    raise limits.Refusal("damaged: the RTF file is cut short")


@lru_cache(maxsize=4096)
def _word(token: bytes) -> Word:
    name = token[1:].rstrip(b"-0123456789")
    number = token[1 + len(name) :]
    return Word(name.decode(), int(number) if number else None)


def kind_of(group: Group) -> str:
    """The control word that opens it."""
    for item in group[:4]:
        if item not in (STARRED, b""):
            return item.name if isinstance(item, Word) else ""
    return ""


def inner_groups(group: Group, kind: str | None = None) -> list[Group]:
    return [item for item in group if isinstance(item, list) and kind in (None, kind_of(item))]


def words_of(group: Group) -> dict[str, int | None]:
    """Its own control words, with their numbers."""
    return {item.name: item.number for item in group if isinstance(item, Word)}
