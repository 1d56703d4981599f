"""The parts of an Office file, and the links between them. A link is followed only when its target is needed."""

import posixpath
from functools import cached_property

from longread.sources.archive import Archive, beside
from longread.sources.markup import Element, parse_xml


class Part:
    def __init__(self, archive: Archive, path: str) -> None:
        self.archive = archive
        self.path = path

    def read(self) -> bytes:
        return self.archive.read(self.path)

    def root(self) -> Element:
        return parse_xml(self.read())

    @cached_property
    def _links(self) -> dict[str, tuple[str, str]]:
        """The kind and path of each link, by its id. Only the last word of a kind is the same in Strict files."""
        folder, name = posixpath.split(self.path)
        listing = self.archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))
        return {
            link.get("Id"): (link.get("Type", "").rpartition("/")[2], beside(self.path, link.get("Target", "")))
            for link in (parse_xml(listing) if listing else ())
        }

    def _held(self, path: str) -> "Part | None":
        return Part(self.archive, self.archive.resolve(path)) if self.archive.holds(path) else None

    def linked(self, element: Element, name: str = "id") -> "Part | None":
        """The part that an element names in an attribute such as r:id."""
        ids = [value for key, value in element.items() if key.endswith(f"relationships}}{name}")]
        return self._held(self._links[ids[0]][1]) if ids and ids[0] in self._links else None

    def related(self, kind: str) -> list["Part"]:
        parts = (self._held(path) for link_kind, path in self._links.values() if link_kind == kind)
        return [part for part in parts if part]

    def related_root(self, kind: str) -> Element | None:
        return next((part.root() for part in self.related(kind)), None)


def main_part(archive: Archive) -> Part:
    [main, *_] = Part(archive, "").related("officeDocument")
    return main
