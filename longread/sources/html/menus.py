"""The parts of a web page that belong to the site, and not to the page."""

from collections.abc import Iterator

from longread.sources.html.roles import is_text, types_of
from longread.sources.markup import Element, name_of

_MENUS = frozenset({"nav", "navigation", "menubar", "search"})
_SURROUNDINGS = frozenset({"header", "footer", "aside", "banner", "contentinfo", "complementary"})
_NOTES = frozenset({"footnote", "footnotes", "doc-footnote", "doc-endnotes"})
_SHORTEST_PROSE = 200


def menus_of(root: Element) -> set[Element]:
    mains = [element for element in root.iter() if "main" in _roles(element) and _has_text(element)]
    articles = list(root.iter("article"))
    content = set(mains or (articles if len(articles) == 1 and _has_text(articles[0]) else []))
    # The title often stands in the site's header.
    titles = [] if any(part.find(".//h1") is not None for part in content) else list(root.iter("h1"))[-1:]
    around = {outer for part in content for outer in part.iterancestors()}
    around_title = {outer for title in titles for outer in (title, *title.iterancestors())}

    def surroundings(parent: Element, is_left_out: bool) -> Iterator[Element]:
        for element in parent:
            if element in around:
                yield from surroundings(element, False)
            elif element not in content and element not in titles:
                left_out = is_left_out or _is_site_matter(element, main_is_marked=bool(mains))
                if left_out and element in around_title:
                    yield from surroundings(element, True)
                elif left_out:
                    yield element

    menus = {element for element in root.iter() if _roles(element) & _MENUS} - around - around_title
    return menus.union(surroundings(root, False)) if content else menus


def _roles(element: Element) -> set[str]:
    return {name_of(element), *types_of(element)}


def _has_text(element: Element) -> bool:
    return is_text(element) and any(text.strip() for text in element.itertext())


def _is_site_matter(element: Element, main_is_marked: bool) -> bool:
    """Pages close their main part too early, so notes, tables and real prose outside it are kept."""
    if any(types_of(inner) & _NOTES for inner in element.iter()):
        return False
    if _roles(element) & _SURROUNDINGS:
        return True
    if not main_is_marked or next(element.iter("article", "th"), None) is not None:
        return False
    prose = element.xpath(".//text()[not(ancestor::a or ancestor::script or ancestor::style or ancestor::footer)]")
    return len(" ".join("".join(prose).split())) < _SHORTEST_PROSE
