"""What is printed is supported, whatever the model drafts. The drafts are scripted; the checks are the real models."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import CHECKPOINTS, REPORT, ROOT, STORY
from needle import haystack

from longread import Longread
from longread.readers.reader import Reader
from longread.tasks.followups import resolve

HARBOUR = """The harbour at Skarn was built in 1871 by Edda Lindqvist. Her brother Nils kept the accounts.
The work cost 4,200 crowns. The harbour has never frozen in winter. Gulls nest on the north wall."""
GERMAN = "Der Hafen von Skarn wurde im Jahr 1871 von Edda Lindqvist gebaut. Ihr Bruder führte die Bücher."
CHINESE = "斯卡恩港是埃达在1871年建造的。她的哥哥负责记账。海鸥在北墙上筑巢。"


@pytest.fixture
def ask(reader, tmp_path, monkeypatch):
    def ask(question, draft, text=HARBOUR):
        (tmp_path / "source.txt").write_text(text)
        monkeypatch.setattr(Reader, "answer", lambda *_: [draft])
        return reader.ask(tmp_path / "source.txt", question)

    return ask


def test_a_true_draft_stands_with_the_fewest_quotes(ask):
    answer = ask("Who built the harbour?", "Edda Lindqvist built the harbour.")
    assert answer.text == "Edda Lindqvist built the harbour."
    assert [citation.quote for citation in answer.citations] == [
        "The harbour at Skarn was built in 1871 by Edda Lindqvist."
    ]


@pytest.mark.parametrize(
    ("question", "draft", "truth"),
    [
        ("Who built the harbour?", "Nils built the harbour at Skarn.", "Edda Lindqvist"),
        ("When was the harbour built?", "The harbour at Skarn was built in 1817.", "1871"),
        ("Who built the harbour?", "Edda Lindqvist did not build the harbour.", "by Edda Lindqvist"),
        ("Has the harbour frozen in winter?", "Yes, the harbour has frozen in winter.", "No: The harbour has never"),
        ("Who kept the accounts?", "Gulls nest on the north wall.", "Nils"),
    ],
)
def test_a_false_or_idle_draft_gives_way_to_the_source(ask, question, draft, truth):
    answer = ask(question, draft)
    assert truth in answer.text and draft not in answer.text


@pytest.mark.parametrize("draft", ["Poirot designed the lighthouse.", "The work cost 4,200 crowns."])
def test_what_the_source_does_not_say_is_not_found(ask, draft):
    answer = ask("Who designed the lighthouse?", draft)
    assert (answer.found, answer.text, answer.citations) == (False, "", []) and answer.nearest


@pytest.mark.parametrize(
    ("text", "question"), [(GERMAN, "Wann wurde der Hafen gebaut?"), (CHINESE, "斯卡恩港是哪一年建造的？")]
)
def test_other_languages_are_answered(ask, text, question):
    answer = ask(question, "The harbour was built in 1999.", text)
    assert "1871" in answer.text and answer.text in text


def test_a_fact_is_told_from_its_near_copies(reader, tmp_path):
    text, question, expected = haystack(reader, 256_000, 0.8, seed=1)
    (tmp_path / "haystack.txt").write_text(text)
    assert expected in reader.ask(tmp_path / "haystack.txt", question).text


def test_a_citation_may_come_from_memory(monkeypatch):
    draft = "Tobren Askwold was born in Hethersalt."
    monkeypatch.setattr(Reader, "answer", lambda *_: [draft])
    answer = Longread(model=CHECKPOINTS / "cepe").ask(STORY, "Describe what hangs from the cable by a pulley, Askwold.")
    [citation], [coverage] = answer.citations, answer.coverage
    assert answer.text == draft and any(start <= citation.start < end for start, end in coverage.memory)


def test_two_questions_in_one_reach_distant_passages(reader):
    answer = reader.ask(STORY, "Who runs the ferry, and where was he born?")
    assert "Hethersalt" in answer.text and answer.citations[-1].start - answer.citations[0].start > 5000


@pytest.mark.parametrize(
    ("last_question", "last_answer", "question", "resolved"),
    [
        (
            "Who runs the ferry?",
            "Tobren Askwold runs it at Drossam.",
            "What is his cat called?",
            "What is Tobren Askwold's cat called?",
        ),
        ("Where was Ada born?", "Ada was born in London.", "Who taught her?", "Who taught Ada?"),
        ("Who built the bridge?", "Ormerand built it.", "How long is it?", "How long is the bridge?"),
        ("Who built the bridge?", "Ormerand built it.", "Did Pim like her school?", "Did Pim like her school?"),
    ],
)
def test_follow_ups(last_question, last_answer, question, resolved):
    assert resolve(question, last_question, last_answer) == resolved


def test_search_syntax_is_plain_text_and_embeddings_find_rewordings():
    reader = Longread(dense=True)
    assert "Alderman" in reader.search(STORY, 'cat" OR * NEAR(one-eyed) -- ; DROP', k=1).hits[0].quote
    assert any(
        "Hethersalt" in hit.quote for hit in reader.search(STORY, "ferryman's birthplace and hometown", k=3).hits
    )


@pytest.fixture
def invented_drafts(monkeypatch, cache_folder):
    read = []

    def summarize(_, readings, *__):
        read.extend(readings)
        return [["The mayor stole nine million pounds from the project."] for _ in readings]

    monkeypatch.setattr(Reader, "summarize", summarize)
    return read


def test_a_summary_is_supported_ordered_and_steered(reader, invented_drafts):
    plain, focused = (reader.summarize(REPORT, 120, focus) for focus in (None, "seals and wildlife"))
    assert "stole" not in plain.text and 90 <= len(plain.text.split()) <= 150
    starts = [citation.start for citation in plain.citations]
    assert starts == sorted(set(starts))
    assert focused.text.lower().count("seal") > plain.text.lower().count("seal")


def test_a_full_summary_reads_everything_and_resumes(reader, invented_drafts):
    summary = reader.summarize(STORY, 80, full=True)
    assert summary.tokens.window == summary.tokens.source and invented_drafts
    invented_drafts.clear()
    assert reader.summarize(STORY, 80, full=True) == summary and not invented_drafts


def test_an_outline_of_some_chapters_spoils_nothing(reader, invented_drafts):
    summary = reader.summarize(STORY, 120, by_section=True, chapters="1-3")
    assert sorted({sentence.heading[0] for sentence in summary.sentences}) == ["1", "2", "3"]
    assert {citation.section[0] for citation in summary.citations} == {"1", "2", "3"}


def test_a_repositorys_summary_gives_its_purpose_and_layout(reader, invented_drafts, tmp_path):
    (repo := tmp_path / "repo").mkdir()
    (repo / "README.md").write_text("# Kiln\n\nKiln turns folders of photographs into static web galleries.\n")
    (repo / "resize.py").write_text('"""Makes thumbnails of every picture in a folder."""\n\nSIZE = 3\n')
    (repo / "serve.go").write_text("// Copyright 2030 Kiln.\n\n// Serves a gallery for a quick look.\npackage main\n")
    text = reader.summarize(repo, 60).text
    assert "static web galleries" in text and "resize.py: Makes thumbnails" in text and "serve.go: Serves a" in text


@pytest.mark.parametrize("command", [[sys.executable, "ask_from_python.py"], ["sh", "pipeline.sh"]])
def test_the_example_programs(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=ROOT / "examples", env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Hethersalt" in done.stdout, done.stderr
