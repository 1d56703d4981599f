"""XML by local names. Strict and transitional Office files, and old and new ODF, differ only in their namespaces."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TypeAlias

from lxml import etree

from longread.sources.limits import Refusal

Element: TypeAlias = etree._Element

_OPTIONS = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
_INTEGER = re.compile(r"\s*[-+]?\d{1,9}")


def parse_xml(content: bytes) -> Element:
    with _depth_as_refusal():
        return etree.fromstring(content, etree.XMLParser(**_OPTIONS))


def stream_xml(content: bytes, *names: str) -> Iterator[Element]:
    """The elements with these names, each freed after its turn."""
    with _depth_as_refusal():
        for _, element in etree.iterparse(BytesIO(content), tag=[f"{{*}}{name}" for name in names], **_OPTIONS):
            yield element
            element.clear()


@contextmanager
def _depth_as_refusal() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise Refusal("nested too deeply") from error
        raise


def name_of(element: Element) -> str:
    """The tag without its namespace or prefix."""
    return element.tag.rpartition("}")[2].rpartition(":")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str, default: str = "") -> str:
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return value
    return default


def children(element: Element | None, path: str) -> list[Element]:
    """The elements at a path such as "pPr/pStyle"."""
    found = [] if element is None else [element]
    for name in path.split("/"):
        found = [inner for outer in found for inner in outer.iterchildren(f"{{*}}{name}")]
    return found


def child(element: Element | None, path: str) -> Element | None:
    return next(iter(children(element, path)), None)


def setting(element: Element | None, path: str) -> str | None:
    """The `val` of the element at a path, which is how Office writes properties. None if there is no such element."""
    found = child(element, path)
    return None if found is None else attribute(found, "val")


def nearest(element: Element, names: Container[str], skipped: Container[str] = ()) -> Iterator[Element]:
    """The outermost descendants with these names, through wrappers such as links and groups."""
    for inner in element:
        name = name_of(inner)
        if name in names:
            yield inner
        elif name not in skipped:
            yield from nearest(inner, names, skipped)


def integer(value: str | None, default: int) -> int:
    """The whole number that a value starts with."""
    match = _INTEGER.match(value or "")
    return int(match[0]) if match else default
