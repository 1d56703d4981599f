"""What style sheets say about text: whether it shows, stands on its own line, is raised, or is struck out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import cssselect2
import tinycss2

from longread.sources.markup import Element
from longread.sources.typeset import clean

_PROPERTIES = re.compile(
    r"display|visibility|float|vertical-align|text-decoration(-line)?|list-style(-type)?|counter-reset|font-family"
)
_LONG_NAMES = {"text-decoration": "text-decoration-line", "list-style": "list-style-type"}
_EVERY_SCREEN = re.compile(r"(only )?(screen|all)|")
_NO_SCREEN = re.compile(r"(only )?(print|speech|aural|amzn-\w+)\b.*|not screen")


class _Declaration(NamedTuple):
    name: str
    value: str
    important: bool


def style_of(element: Element) -> dict[str, str]:
    return _inline_style(element.get("style", ""))


def linked_style_sheets(root: Element) -> list[str]:
    links = (link for link in root.iter("link") if link.get("rel", "").lower() == "stylesheet")
    return [link.get("href", "") for link in links if _is_for_every_screen(link.get("media", ""))]


def apply_styles(root: Element, linked: Sequence[bytes]) -> None:
    """Writes into each element's style attribute the values that win the cascade."""
    embedded = (f"@media {style.get('media', '')} {{{style.text or ''}}}".encode() for style in root.iter("style"))
    matcher = _matcher((*linked, *embedded))
    if not matcher.order:
        return
    styled = []
    for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        if matched := [declaration for *_, rule in matcher.match(wrapper) for declaration in rule]:
            styled.append((wrapper.etree_element, matched))
    for element, matched in styled:
        values = _winners([*matched, *_declarations(element.get("style", ""))])
        element.set("style", ";".join(f"{name}:{value}" for name, value in values.items()))


@lru_cache(maxsize=1024)
def _inline_style(style: str) -> dict[str, str]:
    return _winners(_declarations(style))


def _winners(declarations: list[_Declaration]) -> dict[str, str]:
    return {name: value for name, value, _ in sorted(declarations, key=lambda declaration: declaration.important)}


def _declarations(content: str | list[Any]) -> list[_Declaration]:
    return [
        _Declaration(_LONG_NAMES.get(node.lower_name, node.lower_name), _lowered(node.value), node.important)
        for node in tinycss2.parse_blocks_contents(content, skip_comments=True)
        if node.type == "declaration" and _PROPERTIES.fullmatch(node.lower_name)
    ]


def _lowered(tokens: list[Any]) -> str:
    return clean(tinycss2.serialize(tokens)).strip().lower()


@lru_cache(maxsize=4)  # the chapters of a book share their sheets
def _matcher(sheets: tuple[bytes, ...]) -> cssselect2.Matcher:
    matcher = cssselect2.Matcher()
    for sheet in sheets:
        rules, _ = tinycss2.parse_stylesheet_bytes(sheet, skip_comments=True, skip_whitespace=True)
        for prelude, declarations in _rules(rules, certain=True):
            for selector in _compiled(prelude):
                if selector.pseudo_element is None:
                    matcher.add_selector(selector, declarations)
    return matcher


def _rules(rules: list[Any], certain: bool) -> Iterator[tuple[list[Any], list[_Declaration]]]:
    for rule in rules:
        if rule.type == "qualified-rule":
            declarations = _declarations(rule.content)
            # Text that shows on any screen is kept, so a rule for some screens may show but not hide.
            if kept := [each for each in declarations if certain or each.value not in ("none", "hidden")]:
                yield rule.prelude, kept
        elif rule.type == "at-rule" and rule.content and rule.lower_at_keyword in ("media", "supports", "layer"):
            condition = "" if rule.lower_at_keyword == "layer" else _lowered(rule.prelude)
            if not all(_NO_SCREEN.fullmatch(query.strip()) for query in condition.split(",")):
                # As a whole sheet, since that allows the <!-- --> in which Word wraps its rules.
                inner = tinycss2.parse_stylesheet(rule.content, skip_comments=True, skip_whitespace=True)
                yield from _rules(inner, certain and _is_for_every_screen(condition))


def _is_for_every_screen(media: str) -> bool:
    return any(_EVERY_SCREEN.fullmatch(query.strip()) for query in media.lower().split(","))


def _compiled(prelude: list[Any]) -> Iterator[Any]:
    """One selector at a time, so that one which the library does not know spares the others."""
    for is_comma, tokens in groupby(prelude, key=lambda token: token == ","):
        if not is_comma:
            with suppress(cssselect2.SelectorError):
                yield from cssselect2.compile_selector_list(list(tokens))
