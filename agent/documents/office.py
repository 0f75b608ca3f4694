"""What docx, xlsx and pptx share: a zip of XML parts that refer to one another."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

MAX_GROWTH_BYTES = 100 * 2**20
"""Pictures hardly grow as they are unpacked, so this bounds the XML."""

Element = etree._Element  # pyright: ignore[reportPrivateUsage]


class Package(ZipFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # ZipFile reads no more of a part than the size that is declared for it.
        if sum(part.file_size for part in self.infolist()) > path.stat().st_size + MAX_GROWTH_BYTES:
            self.close()
            raise ValueError(f"it unpacks to over {MAX_GROWTH_BYTES // 2**20} MB: split it")

    @property
    def main(self) -> str:
        return self.related("", "officeDocument").popitem()[1]

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that a part refers to, by the id of the reference."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            each.get("Id", ""): posixpath.normpath(
                posixpath.join("/", folder, unquote(each.get("Target", "")))
            ).lstrip("/")
            for each in (self.xml(listing) if listing in self.namelist() else ())
            if each.get("Type", "").endswith(f"/{kind}")
        }

    def xml(self, part: str) -> Element:
        return parse(self.read(part))

    def xml_of(self, part: str, kind: str) -> Iterator[Element]:
        return map(self.xml, dict.fromkeys(self.related(part, kind).values()))

    def stream(self, part: str, *names: str) -> Iterator[Element]:
        """The named elements of a large part. Each is emptied when the next is asked for."""
        with self.open(part) as file:
            tags = [f"{{*}}{name}" for name in names]
            for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
                yield element
                element.clear()


def parse(xml: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(xml, parser)


def name_of(element: Element) -> str:
    """Without its namespace, which differs between Strict and ordinary files."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str:
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def drawn_text(element: Element) -> str:
    """The paragraphs of a shape, a slide's cell or a SmartArt diagram."""
    paragraphs = (
        "".join(each.text or "\n" * (name_of(each) == "br") for each in p.iter("{*}t", "{*}br"))
        for p in element.iter("{*}p")
    )
    return "\n".join(filter(None, paragraphs))
