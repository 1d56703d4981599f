import pytest
from source_builders import read, refusal

FONTS = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset128 Mincho;}{\f3\fcharset2 Symbol;}}"


def rtf(body):
    return rf"{{\rtf1\ansi\ansicpg1252{FONTS}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"caf\'e9 \'80 {\f1 \'e4\'e0} {\f2 \'8d`}", "café € да 港"),
        (r"\u8364?5 {\uc2\u28207\'8d\'60}{\uc0\u8722 4}", "€5 港−4"),
        (r"50 {\f3 m}g {\f3\'b3}7 \{a\}", "50 μg ≥7 {a}"),
        (r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt}}g', "50 μg"),
        (r"10\super 6\nosupersub  l, \strike 40\strike0 55", "10⁶ l, [struck out: 40] 55"),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres1\ffdefres0}}}}No", "☒ No"),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres0}}}}No", "☐ No"),
        (r'{\field{\*\fldinst HYPERLINK "x"}{\fldrslt Link}}', "Link"),
        (r"{\pict\bin3 }}}}One\line two\par{\*\unknown no}Three", "One\ntwo\n\nThree"),
        (r"{\header Invoice 1042\par}{\footer 1}Body.", "Body.\n\nInvoice 1042"),
        (r"One.}\par Two.", "One.\n\nTwo."),
        (
            r"\trowd\cellx900\cellx1800\cellx2700\intbl A\cell B\cell C\cell\row"
            r"\trowd\clmgf\cellx900\clmrg\cellx1810\cellx2700\intbl Total\cell\cell 9\cell\row\pard After.",
            "A\tB\tC\nTotal\t\t9\n\nAfter.",
        ),
    ],
)
def test_control_words_become_the_text_that_a_reader_sees(body, expected):
    assert read(rtf(body), "letter.doc").text == expected


def test_plain_text_under_the_name_is_itself():
    assert read(b"Only words.\n", "a.rtf").text == "Only words.\n"


def test_deep_groups_are_refused():
    assert read(rtf("{" * 250 + "deep" + "}" * 250)).text == "deep"
    assert refusal(rtf("{" * 300 + "deep" + "}" * 300)) == "nested too deeply"
