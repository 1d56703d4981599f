"""A command does the same through the server as alone, and no client holds up another."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import COMMAND, json_lines, longread


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch, cache_folder):
    """It is given the cache's relative path, and its clients work in another folder."""
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import light_server",
    ]
    environment = os.environ | {"LONGREAD_CACHE_DIR": cache_folder.name}
    (tmp_path / "client").mkdir()
    (tmp_path / "client/a.txt").write_text("A line.\n" * 1000)
    monkeypatch.chdir(tmp_path / "client")
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "ready" in process.stderr.readline()
            yield
        finally:
            process.terminate()


def is_served():
    done = subprocess.run([*COMMAND, "index", "a.txt", "--json"], capture_output=True, timeout=20)
    return json.loads(done.stdout)["tokens"] == 0  # as only the stand-in reports


def cached():
    return [Path(each["source"]).name for each in json_lines(longread("cache", "list", "--json"))[0]["sources"]]


def test_a_relative_cache_folder_stays_where_it_was():
    assert is_served() and cached() == ["a.txt"]
    assert [path.name for path in Path().iterdir()] == ["a.txt"]


def test_each_clients_cap_applies_to_its_own_job():
    longread("index", "a.txt", LONGREAD_CACHE_GB="0.000001")
    assert cached() == []
    assert is_served() and cached() == ["a.txt"]


def test_a_client_that_stops_reading_blocks_nobody_and_loses_nothing():
    queries = [f"query {number}" for number in range(300)]
    Path("queries").write_text("\n".join(queries))
    command = [*COMMAND, "search", "-", "--questions", "queries", "--json"]
    with Path("a.txt").open() as piped, subprocess.Popen(command, stdin=piped, stdout=subprocess.PIPE) as paged:
        try:
            first = paged.stdout.readline()
            assert is_served() and paged.poll() is None
        finally:
            results = [json.loads(line) for line in (first, *paged.stdout)]
    assert [result["query"] for result in results] == queries and paged.returncode == 0
    assert results[-1]["hits"] == [Path("a.txt").read_text()]


def test_ctrl_c_stops_work_that_reports_no_progress():
    with subprocess.Popen([*COMMAND, "index", "endless"]) as client:
        while not Path("started").exists():
            assert client.poll() is None
            time.sleep(0.01)
        client.send_signal(signal.SIGINT)
    assert client.returncode == 130 and is_served()


def test_an_over_long_line_keeps_its_place_in_a_batch():
    lines = ["x" * 1001, "first", "", "y" * 1001, "second", "z" * 1001]
    done = longread("search", "a.txt", "--questions", "-", "--json", stdin="\n".join(lines), status=2)
    results = [(result["query"], "error" in result) for result in json_lines(done)]
    assert results == [(line, len(line) > 1000) for line in lines if line]
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["-:1", "-:4", "-:6"]
