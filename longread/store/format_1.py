"""What longread 0.2.0 left in a cache. It stored a folder's files unmasked, and only their keys say which they are."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from longread import progress
from longread.sources import secrets
from longread.store.contents import bytes_at
from longread.text.document import Document, Section

_FORMATS = "pdf", "epub", "docx", "html", "notebook", "markdown", "plain", "unsupported", "code", "unnamed"
_PATHS = "SELECT CAST(path AS BLOB) FROM sources WHERE key = ?"
_DOCUMENT = "SELECT payload FROM records WHERE key = ? AND name = 'document'"


def possible_keys(data: bytes) -> dict[str, bool]:
    """Every key that these bytes could have had, and whether it means that they were read from a folder."""
    of_data = hashlib.sha256(len(data).to_bytes(8))
    of_data.update(data)
    keys = {}
    for name, folder, minifiable, ocr in product(_FORMATS, ("", "-folder"), ("", "-minifiable"), ("", "-ocr")):
        variant, digest = f"'v3-{name}{folder}{minifiable}{ocr}'".encode(), of_data.copy()
        digest.update(len(variant).to_bytes(8) + variant)
        keys[digest.hexdigest()[:32]] = bool(folder)
    return keys


def unmasked_entries(database: sqlite3.Connection) -> list[str]:
    """The entries that came from folders. Where that can no longer be told, those that hold a secret."""
    keys = [key for (key,) in database.execute("SELECT key FROM records WHERE name = 'document'")]
    if not keys:
        return []
    unmasked = []
    with progress.step("Upgrading the cache", len(keys)) as advance:
        for key in keys:
            paths = [os.fsdecode(path) for (path,) in database.execute(_PATHS, (key,))]
            if _may_be_unmasked(key, paths, database.execute(_DOCUMENT, (key,)).fetchone()):
                unmasked.append(key)
            advance(1)
    return unmasked


def _may_be_unmasked(key: str, paths: list[str], record: tuple[bytes]) -> bool:
    if "-" in paths:
        return False
    try:
        fields = json.loads(record[0])
        sections = tuple(Section(*section) for section in fields["sections"])
        document = Document(fields["text"], fields["kind"], sections=sections)
    except (ValueError, TypeError, KeyError):  # damaged, so it is of no use and cannot be cleared of suspicion
        return True
    for data in _possible_bytes(document, paths):
        if (from_folder := possible_keys(data).get(key)) is not None:
            return from_folder
    return any(secrets.masked(document, path) != document for path in paths or [""])


def _possible_bytes(document: Document, paths: list[str]) -> Iterator[bytes]:
    yield document.text.encode(errors="replace")  # most text files are stored as they are
    yield from filter(None, (bytes_at(Path(path)) for path in paths))
