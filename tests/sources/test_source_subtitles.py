import pytest
from source_builders import read

SUBRIP = (
    "1\n00:12:31,200 --> 00:12:33,000\n<i>It closed</i> in\n1984\n\n"
    "2\n01:00:05,000 --> 01:00:06,000\n{\\an8}for good.\n"
)
WEBVTT = (
    "WEBVTT\nKind: captions\n\nfirst\n12:31.200 --> 12:33.000 line:0\nIt <c.red>closed</c> in 1984\n\nNOTE a remark\n\n"
    "3f-2\n01:00:05.000 --> 01:00:06.000\nfor&nbsp;good.\n"
)
SUBVIEWER = "0:12:31.200,0:12:33.000\nIt closed in 1984\n\n1:00:05.000,1:00:06.000\nfor good.\n"
SUBSTATION = (
    "[Events]\nDialogue: 0,1:00:05.00,1:00:06.00,Main,,0,0,0,,for good.\n"
    "Dialogue: 0,0:12:31.20,0:12:33.00,Main,,0,0,0,,{\\i1}It closed\\Nin 1984\n"
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "name"),
    [(SUBRIP, "a.srt"), (SUBRIP, "-"), (WEBVTT, "a.vtt"), (WEBVTT, "-"), (SUBVIEWER, "a.sbv"), (SUBSTATION, "a.ass")],
    ids=range(6),
)
def test_cues_join_into_sentences_and_keep_their_times(text, name, line_end):
    document = read(text.replace("\n", line_end).encode(), name)
    assert document.text == "It closed in 1984 for good."
    assert [document.place_at(document.text.index(word)) for word in ("1984", "good")] == ["00:12:31", "01:00:05"]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["<v Ann>We close", "<v Ann>in May.</v>", "<v Ben>Why?"], "Ann: We close in May.\n\nBen: Why?"),
        (["- Cold?\n- Yes, it is", "-40 outside."], "- Cold?\n\n- Yes, it is -40 outside."),
        (["we close", "we close\nin<00:00:01.500><c> May</c>", "in May\nthis year"], "we close in May this year"),
        (["No.", "No."], "No. No."),
    ],
)
def test_speakers_and_scrolling_captions(cues, expected):
    text = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert read(text.encode(), "a.vtt").text == expected


def test_a_file_without_cues_is_itself():
    assert read(b"Only words.\n", "a.srt").text == "Only words.\n"
