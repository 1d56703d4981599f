"""A summary is supported, whatever the model drafts."""

import pytest
from conftest import REPORT, STORY


@pytest.fixture
def invented_drafts(scripted, cache_folder):
    return scripted("The mayor stole nine million pounds from the project.").shown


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
