"""The sections of prose that has no markup, from the lines that stand as its headings."""

import re

from longread.text.document import Section

# One short line with a blank one on each side, or with a rule under it.
_LONE_LINE = re.compile(r"(?:\A\s*|\n[ \t]*\n)[ \t]*+(\w[^\n\t]{0,90})(?=\n(?:[=~-]{3,}\n|[ \t]*\n)\s*\S)")
_NUMBER_ALONE = re.compile(r"(?:\w+ )?(?:\d+|[IVXLC]+)\.?")
_MOST_WORDS = 14


def find_sections(text: str) -> tuple[Section, ...]:
    sections: list[Section] = []
    end = 0
    for line in _LONE_LINE.finditer(text):
        title = " ".join(line[1].split())
        if not _is_title(title):
            continue
        if sections and _NUMBER_ALONE.fullmatch(sections[-1].title) and not text[end : line.start(1)].strip():
            sections[-1] = Section(sections[-1].start, f"{sections[-1].title} {title}")
        else:
            sections.append(Section(line.start(1), title))
        end = line.end()
    return tuple(sections) if len(sections) > 1 else ()


def _is_title(line: str) -> bool:
    if line[0].islower() or line.count(" ") >= _MOST_WORDS or not re.search(r"[^\W\d]", line):
        return False
    is_sentence = not (line[-1].isalnum() or line[-1] == ")") or re.match(r"[^\d:]+: ", line)
    return line.isupper() or bool(_NUMBER_ALONE.fullmatch(line)) or not is_sentence
