"""The one thing that style sheets say about text: which spans stand on lines of their own, as verse often does."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import tinycss2
from cssselect import SelectorError
from lxml.cssselect import CSSSelector

from longread.sources.html_roles import Element


def linked_style_sheets(root: Element) -> list[str]:
    return [link.get("href", "") for link in root.iter("link") if link.get("rel", "").lower() == "stylesheet"]


def apply_styles(root: Element, linked: list[bytes]) -> None:
    """Writes `display: block` into the style attribute of each span that a rule gives it to."""
    for sheet in (*linked, *((style.text or "").encode() for style in root.iter("style"))):
        for selector in _block_selectors(sheet):
            for element in selector(root):
                if element.tag == "span":
                    element.set("style", f"display: block; {element.get('style', '')}")


@lru_cache(maxsize=16)
def _block_selectors(sheet: bytes) -> list[CSSSelector]:
    rules, _ = tinycss2.parse_stylesheet_bytes(sheet, skip_comments=True, skip_whitespace=True)
    return [
        selector
        for rule in rules
        if rule.type == "qualified-rule" and _makes_line(rule.content)
        for selector in _compiled(tinycss2.serialize(rule.prelude))
    ]


def _makes_line(content: list[object]) -> bool:
    declarations = [node for node in tinycss2.parse_blocks_contents(content) if node.type == "declaration"]
    values = {node.lower_name: tinycss2.serialize(node.value).strip().lower() for node in declarations}
    # A floated block is a drop capital, and belongs to the word after it.
    return values.get("display") == "block" and values.get("float", "none") == "none"


def _compiled(selectors: str) -> Iterator[CSSSelector]:
    for selector in selectors.split(","):
        # The HTML parser knows no namespaces, so a selector that has one could not be evaluated.
        if "|" not in selector:
            with suppress(SelectorError):
                yield CSSSelector(selector, translator="html")
