"""Bad questions and broken streams end a command with the right status, and no traceback."""

import os
import resource
import subprocess

import pytest
from conftest import COMMAND, json_lines, longread

TEXT = "A line.\n" * 100_000


@pytest.fixture
def source(tmp_path):
    (tmp_path / "long.txt").write_text(TEXT)
    return tmp_path / "long.txt"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "absent.pdf", " "], "empty"),
        (["search", "absent.pdf", "x" * 1001], "longer"),
        (["summarize", "absent.pdf", "--focus", "x" * 1001], "longer"),
    ],
    ids=["ask", "search", "summarize"],
)
def test_a_bad_question_is_refused_before_the_sources_are_read(arguments, cause):
    assert f"the question is {cause}" in longread(*arguments, status=2).stderr


def test_a_batch_with_nothing_to_ask_reads_no_source():
    [result] = json_lines(longread("ask", "absent.pdf", "--questions", "-", "--json", stdin="x" * 1001, status=2))
    assert not result["found"] and "longer" in result["error"]


def test_a_closed_standard_output_is_an_error(source):
    done = subprocess.run([*COMMAND, "text", source], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and b"standard output" in line


@pytest.mark.parametrize(("name", "status", "output"), [("long.txt", 0, TEXT), ("absent.txt", 2, "")], ids=range(2))
def test_a_closed_standard_error_changes_nothing(source, name, status, output):
    command = [*COMMAND, "text", source.with_name(name)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (status, output)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_an_error(source, unbuffered):
    with source.with_name("out").open("w") as out:
        done = subprocess.run(
            [*COMMAND, "text", source, "--no-cache"],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
        )
    assert (done.returncode, done.stderr) == (2, b"longread: standard output: File too large\n")


def test_a_pipe_that_does_not_block_gets_everything(source):
    command = [*COMMAND, "text", source]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: os.set_blocking(1, False))
    assert (done.returncode, done.stdout) == (0, TEXT)


def test_help_into_a_closed_pipe_is_not_taken_for_no_answer():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
