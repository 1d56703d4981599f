"""Forgetting, the size cap, what counts as damage, and the upgrade from format 1."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from conftest import REPORT, longread
from made_up_secrets import planted_secrets

from longread import Longread, LongreadError
from longread.corpus.ingest import cache_name, open_sources
from longread.options import SourceOptions
from longread.store import Cache
from longread.store.keys import key_of
from longread.text.document import Document

WORD = "zyxwvut"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, cache_folder):
    (tmp_path / "work/docs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")


def store(source, text=None):
    if text is not None:
        Path(source).write_text(text)
    with Cache() as cache:
        list(open_sources([source], SourceOptions(), cache))


def forget(source):
    with Cache() as cache:
        return cache.forget(cache_name(source))


def listed():
    with Cache() as cache:
        return sorted(Path(each.source).name for each in cache.sources())


def on_disk(cache_folder, text):
    return any(text.encode() in path.read_bytes() for path in cache_folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("old", "new", "forgotten"),
    [("docs/a.txt", "b.md", "b.md"), ("docs/a.txt", "b.md", "docs/a.txt"), ("docs", "moved", "moved")],
)
def test_forget_follows_a_rename(cache_folder, old, new, forgotten):
    store("other.txt", "Another document.")
    store("docs/a.txt", f"First {WORD}.")
    store("docs/a.txt", f"Second {WORD}.")
    Path(old).rename(new)
    assert forget(forgotten) == 2
    assert not on_disk(cache_folder, WORD) and listed() == ["other.txt"]


def test_forget_takes_every_reading_of_the_same_bytes(cache_folder):
    store("docs/copy.md", "An earlier and unrelated text.")
    for name in ("a.txt", "docs/copy.md", "docs/copy.py"):
        store(name, WORD)
    store("docs")
    Path("a.txt").unlink()
    forget("a.txt")
    assert not on_disk(cache_folder, WORD) and listed() == ["copy.md"]


def test_an_empty_name_forgets_nothing():
    store("a.txt", WORD)
    assert len(longread("cache", "forget", "a.txt", "", status=2).stderr.splitlines()) == 1
    assert listed() == ["a.txt"]


def test_index_fails_unless_all_of_it_is_kept(monkeypatch):
    monkeypatch.setenv("LONGREAD_CACHE_GB", "0.00028")
    for name, letter in (("a", "a"), ("copy", "a"), ("b", "b")):
        Path("docs", name).write_text(f"{letter}    " * 20_000)
    assert Longread(dense=False).index("docs").files == 3 and listed() == ["a", "b", "copy"]
    Path("large").write_text("x    " * 60_000)
    Path("docs/d").write_text("d    " * 20_000)
    for source, culprit in (("large", "large"), ("docs", "docs/d")):
        with pytest.raises(LongreadError, match=f"^{culprit}: .*LONGREAD_CACHE_GB"):
            Longread(dense=False).index(source)


def add_in_format_1(folder, name, text, variant, data=None):
    """An entry as longread 0.2.0 wrote it, with a tensor file."""
    if not folder.exists():
        shutil.copytree(Path(__file__).parent / "cache-format-1", folder)
    key, payload = key_of(data or text.encode(), variant), json.dumps(asdict(Document(text, "code"))).encode()
    with closing(sqlite3.connect(folder / "longread.sqlite3")) as database, database:
        database.execute("INSERT INTO entries VALUES (?, 0)", (key,))
        database.execute("INSERT INTO sources VALUES (?, ?)", (cache_name(name).encode(), key))
        database.execute("INSERT INTO records VALUES (?, 'document', ?, x'00', ?)", (key, len(payload), payload))
    (folder / "longread-tensors" / key).mkdir()
    (folder / "longread-tensors" / key / "states.safetensors").write_text(text)


def test_the_upgrade_removes_what_came_from_folders_and_nothing_else(cache_folder):
    planted = planted_secrets()
    Path("docs/report.pdf").write_bytes(pdf := REPORT.read_bytes())
    Path("named.pdf").write_bytes(pdf)
    add_in_format_1(cache_folder, "docs/notes.txt", f"{WORD}\n" * 5000, "v3-plain-folder")
    add_in_format_1(cache_folder, "docs/report.pdf", f"Extracted {WORD}.", "v3-pdf-folder-ocr", pdf)
    add_in_format_1(cache_folder, "docs/gone.yaml", planted[0].text, "v3-code-folder", b"bytes that are lost")
    add_in_format_1(cache_folder, "named.yaml", planted[1].text, "v3-code")
    add_in_format_1(cache_folder, "named.pdf", planted[2].text, "v3-pdf", pdf)
    add_in_format_1(cache_folder, "-", planted[3].text, "v3-unnamed", b"piped bytes")
    assert listed() == ["-", "named.pdf", "named.yaml", "sample.txt"]
    assert not on_disk(cache_folder, WORD) and not on_disk(cache_folder, planted[0].value)
    assert len(list(cache_folder.rglob("*.safetensors"))) == 4


def test_forget_finds_a_renamed_file_of_format_1(cache_folder):
    add_in_format_1(cache_folder, "old.txt", WORD, "v3-plain")
    Path("new.md").write_text(WORD)
    assert forget("new.md") == 1 and not on_disk(cache_folder, WORD)
