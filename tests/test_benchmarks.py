"""The scoring definitions, and resumption."""

import scoring
from common import resumed
from replies import StoredChat
from scripted import ScriptedChat

from longread.backends.chat import Conversation


def test_correct_means_a_short_answer_that_holds_an_accepted_one():
    assert scoring.is_correct("It was the King's boat.", ["a king's boat"])
    assert scoring.is_correct("首任主席是伯特·布林。", ["伯特·布林"])
    assert not scoring.is_correct("It is not known.", ["no"])
    assert not scoring.is_correct("boat " * 41, ["boat"])


def test_right_means_the_verdict_or_the_key_phrases():
    assert scoring.is_right("No, it is not.", {"verdict": "no"}) and not scoring.is_right(
        "It is no.", {"verdict": "no"}
    )
    item = {"all": [["saw"], ["level", "plumb"]], "must_not": ["axe"]}
    assert [scoring.is_right(text, item) for text in ("A saw, a plumb", "A saw", "saw level axe")] == [
        True,
        False,
        False,
    ]


def test_a_stored_reply_is_not_written_again(tmp_path):
    chat, asked = ScriptedChat("first", "second"), [Conversation("Read.", text="a")]
    assert [StoredChat(chat, tmp_path / "replies").write(asked, 5) for _ in range(2)] == [["first"]] * 2
    assert StoredChat(chat, tmp_path / "replies").write([Conversation("Read.", text="b")], 5) == ["second"]


def test_long_quotes_do_not_count_as_cited():
    item = {"doc": "a.txt", "evidence": [[10, 20]]}
    assert scoring.is_cited([{"source": "x/a.txt", "start": 19, "end": 30, "quote": "q" * 11}], item)
    assert not scoring.is_cited([{"source": "x/a.txt", "start": 20, "end": 30, "quote": "q" * 10}], item)
    assert not scoring.is_cited([{"source": "x/a.txt", "start": 0, "end": 901, "quote": "q" * 901}], item)


def test_a_run_resumes_after_a_cut_line(tmp_path):
    (path := tmp_path / "records.jsonl").write_text('{"id": 1, "value": "old"}\n{"id": 2, "value": {"a": 1}')
    for _ in range(2):
        records = resumed(path, [{"id": 1}, {"id": 2}], lambda _: {"value": "new"})
        assert [record["value"] for record in records] == ["old", "new"]
