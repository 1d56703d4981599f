"""What a PDF says about itself, read with pypdf: page labels, the outline, and how far its pages unpack."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

from pypdf import PdfReader
from pypdf.errors import LimitReachedError
from pypdf.filters import decode_stream_data

from longread.sources import limits
from longread.sources.typeset import one_line

_DEFLATE_RATIO = 1100  # no stream grows more than this in one pass


class Bookmark(NamedTuple):
    title: str
    page: int  # from 0
    top: float | None  # in the page's own coordinates


class Structure:
    """PDFium repairs files that pypdf gives up on, so whatever fails here is done without."""

    def __init__(self, data: bytes, password: str | None) -> None:
        self._reader: Any = None
        with suppress(Exception):
            self._reader = PdfReader(BytesIO(data))
            if self._reader.is_encrypted:
                self._reader.decrypt(password or "")

    def labels(self, page_count: int) -> list[str]:
        labels: list[str] = []
        with suppress(Exception):
            if "/PageLabels" in self._reader.root_object:
                labels = [one_line(label) for label in self._reader.page_labels]
        labels = labels if len(labels) == page_count else [""] * page_count
        return [label or str(number) for number, label in enumerate(labels, start=1)]

    def bookmarks(self) -> list[Bookmark]:
        found: list[Bookmark] = []
        with suppress(Exception):
            found.extend(self._flatten(self._reader.outline))
        return found

    def _flatten(self, entries: list[Any]) -> Iterator[Bookmark]:
        for entry in entries:
            if isinstance(entry, list):
                yield from self._flatten(entry)
            elif (page := self._reader.get_destination_page_number(entry)) is not None:
                top = float(entry.top) if isinstance(entry.top, int | float) else None
                yield Bookmark(one_line(str(entry.title or "")), page, top)

    def check_unpacked_size(self) -> None:
        """PDFium has no limit of its own, so this must come before it loads a page."""
        try:
            for page in self._reader.pages:
                limits.check_unpacked(sum(map(_unpacked_size, _drawing_streams(page))), limits.MAX_PAGE_BYTES)
        except (LimitReachedError, limits.Refusal) as error:
            raise limits.Refusal(limits.too_large(limits.MAX_PAGE_BYTES, "on one page")) from error
        except Exception:
            return


def _drawing_streams(page: Any) -> Iterator[Any]:
    contents = page["/Contents"] if "/Contents" in page else []  # noqa: SIM401 (`get` does not follow references)
    yield from (part.get_object() for part in (contents if isinstance(contents, list) else [contents]))


def _unpacked_size(stream: Any) -> int:
    passes = str(stream.get("/Filter", "")).count("/Fl")
    packed = len(stream._data)
    return len(decode_stream_data(stream)) if packed * _DEFLATE_RATIO**passes > limits.MAX_PAGE_BYTES else packed
