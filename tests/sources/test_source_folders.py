import io
import os
import sys
from pathlib import Path

import pytest
from source_builders import Pdf, read, refusal

from longread.errors import SourceError
from longread.options import SourceOptions
from longread.sources import STDIN, Skipped, SourceFile, discover, limits, parse


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create(names="", **ignore_files):
    for name, text in (dict.fromkeys(names.split(), "text") | ignore_files).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def found(source, **globs):
    return [entry.name for entry in discover(source, **globs) if not entry.name.endswith(".gitignore")]


def skipped(source):
    return dict(entry for entry in discover(source) if isinstance(entry, Skipped))


def test_files_come_sorted_under_the_path_as_it_was_given():
    create("r/b.txt r/a/z.txt r/.git/config", **{"r/mon résumé.txt": "text"})
    assert list(discover("./r/")) == [
        SourceFile(f"./r/{name}", in_folder=True, piped=False) for name in ("a/z.txt", "b.txt", "mon résumé.txt")
    ]


def test_nested_ignore_files_apply_without_git():
    rules = {
        "r/.gitignore": "\ufeff*.log\r\n/top.txt\r\nbuild/\r\n!build/keep.txt\r\n!\r\n",
        "r/sub/.gitignore": "!keep.log\nown.txt",
    }
    create(
        "r/a.log r/top.txt r/own.txt r/build/keep.txt r/sub/top.txt r/sub/keep.log r/sub/b.log r/sub/own.txt", **rules
    )
    assert found("r") == ["r/own.txt", "r/sub/keep.log", "r/sub/top.txt"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("*\n!*/\n!*.py", ["r/a.py", "r/d/b.py"]),
        ("d/*\n!d/b.py", ["r/a.py", "r/d/b.py"]),
        ("d/**\n!d/b.py", ["r/a.py", "r/d/b.py"]),
        ("*.txt\n!d", ["r/a.py", "r/d/b.py"]),
        ("a.py/\n**/c.txt", ["r/a.py", "r/d/b.py"]),
    ],
)
def test_negations_and_folder_patterns_mean_what_they_do_in_git(rules, expected):
    create("r/a.py r/d/b.py r/d/c.txt", **{"r/.gitignore": rules})
    assert found("r") == expected


def test_a_subfolder_inherits_its_repositorys_rules_unless_it_is_ignored_itself():
    rules = {"r/.gitignore": "*.log\nout/", "r/.git/info/exclude": "mine.txt"}
    create("r/src/a.py r/src/a.log r/src/mine.txt r/out/deep/b.txt", **rules)
    assert found("r/src") == ["r/src/a.py"]
    assert found("r/out/deep") == ["r/out/deep/b.txt"]


def test_include_and_exclude():
    create("r/a.py r/a.md r/a.lock r/docs/b.md r/tests/c.py")
    assert found("r", include=["*.py"], exclude=["tests"]) == ["r/a.py"]
    assert found("r", include=["./docs/**"]) == found("r", include=["docs"]) == ["r/docs/b.md"]


@pytest.mark.parametrize("glob", ["*.py", Path("*.py"), ["*.py"]])
def test_one_glob_needs_no_list(glob):
    create("r/a.py r/b.md")
    options = SourceOptions(include=glob, exclude=glob)
    assert (found("r", include=options.include), found("r", exclude=options.exclude)) == (["r/a.py"], ["r/b.md"])


def test_names_that_are_left_out_are_read_when_asked_for():
    reasons = {
        "r/.env": "credentials",
        "r/.env.local": "credentials",
        "r/id_rsa": "credentials",
        "r/server.PEM": "credentials",
        "r/uv.lock": "lock file",
        "r/package-lock.json": "lock file",
        "r/app.min.js": "minified",
        "r/logo.png": "binary",
    }
    create(" ".join(reasons) + " r/.env.example r/credentials.py r/node_modules/x/index.js")
    assert skipped("r") == reasons | {"r/node_modules": "dependencies"}
    assert list(discover("r/.env")) == [SourceFile("r/.env", in_folder=False, piped=False)]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("bundle.js", "var a=1;" * 500, "minified"),
        ("table.dat", "head\0tail", "binary"),
    ],
    ids=range(2),
)
def test_content_that_is_left_out_only_in_a_folder(name, text, reason):
    assert refusal(text.encode(), name, in_folder=True) == reason
    assert read(text.encode(), name).text == text


def test_links_and_pipes_are_never_followed():
    create("outside.txt r/a.txt")
    Path("r/out.txt").symlink_to("../outside.txt")
    Path("r/loop").symlink_to(".")
    Path("r/self").symlink_to("self")
    os.mkfifo("r/pipe")
    assert skipped("r") == {
        "r/out.txt": "link outside the folder",
        "r/loop": "link within the folder",
        "r/self": "link within the folder",
        "r/pipe": "not a regular file",
    }


def test_folders_nested_past_the_limit_are_reported(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FOLDER_DEPTH", 1)
    create("r/a/b/c.txt")
    assert skipped("r") == {"r/a/b": "nested too deeply"}


@pytest.mark.parametrize("source", ["gone.pdf", ""])
def test_a_missing_source(source):
    with pytest.raises(SourceError, match="no such file"):
        discover(source)


def test_a_pdf_through_process_substitution():
    reading, writing = os.pipe()
    os.write(writing, Pdf().lines(["Piped."]).data())
    os.close(writing)
    (file,) = discover(f"/dev/fd/{reading}")
    assert (file.piped, parse(file, file.read()).text) == (True, "Piped.")
    os.close(reading)


def test_standard_input_and_the_size_limit(monkeypatch):
    create("big.txt")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text")))
    (piped,) = discover(STDIN)
    assert (piped.piped, piped.read()) == (True, b"text")
    sys.stdin.seek(0)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3)
    for file in (piped, *discover("big.txt")):
        with pytest.raises(SourceError, match="too large"):
            file.read()
