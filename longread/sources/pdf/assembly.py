"""Writes paragraphs out as a document's text, and finds where its pages and sections start."""

import regex

from longread.sources.pdf.lines import CELL_WRAP, Line
from longread.sources.pdf.paragraphs import WRAP, Paragraph
from longread.sources.pdf.structure import Bookmark
from longread.sources.pdf.wraps import Wraps
from longread.sources.typeset import PARAGRAPH
from longread.text.document import Page, Section

_NOT_LETTERS = regex.compile(r"\P{L}+")


class Assembly:
    def __init__(self, paragraphs: list[Paragraph], page_count: int) -> None:
        self._wraps = Wraps([line.text for paragraph in paragraphs for line in paragraph.lines])
        self._lines_by_page: list[list[tuple[int, Line]]] = [[] for _ in range(page_count)]
        parts, length = [], 0
        for paragraph in paragraphs:
            joints = [*paragraph.joints, PARAGRAPH]
            for index, (line, joint) in enumerate(zip(paragraph.lines, joints, strict=True)):
                text = self._unwrapped(line.text)
                parts.append(self._wraps.join(text, paragraph.lines[index + 1].text) if joint == WRAP else text + joint)
                self._lines_by_page[line.page].append((length, line))
                length += len(parts[-1])
        self.text = "".join(parts).removesuffix(PARAGRAPH)
        self._page_starts = [len(self.text)] * (page_count + 1)
        for page in reversed(range(page_count)):
            lines = self._lines_by_page[page]
            self._page_starts[page] = min(lines[0][0] if lines else len(self.text), self._page_starts[page + 1])

    def _unwrapped(self, text: str) -> str:
        parts = text.split(CELL_WRAP)
        return "".join(map(self._wraps.join, parts, parts[1:])) + parts[-1]

    def pages(self, labels: list[str]) -> tuple[Page, ...]:
        return tuple(map(Page, self._page_starts, labels))

    def sections(self, bookmarks: list[Bookmark]) -> tuple[Section, ...]:
        """Of bookmarks that lead to one place, the last is the most specific."""
        usable = [mark for mark in bookmarks if mark.title and 0 <= mark.page < len(self._lines_by_page)]
        titles = {self._start_of(mark): mark.title for mark in usable}
        return tuple(Section(start, title) for start, title in sorted(titles.items()) if start < len(self.text))

    def _start_of(self, bookmark: Bookmark) -> int:
        """The heading itself if the page has it, since many bookmarks point only at a page."""
        lines = self._lines_by_page[bookmark.page]
        below = [
            (start, line) for start, line in lines if bookmark.top is None or line.span.baseline >= -bookmark.top - 1
        ]
        title = _letters(bookmark.title)
        for start, line in below + lines:
            heading = _letters(line.text)
            if heading and (heading == title or (len(heading) > 15 and title.startswith(heading))):
                return start
        if below:
            return below[0][0]
        return self._page_starts[bookmark.page + 1]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
