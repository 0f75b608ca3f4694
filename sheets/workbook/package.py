"""A workbook's zip: which of its parts is what."""

import io
import posixpath
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple, TypeAlias
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ..limits import MAX_XLSX_BYTES, MAX_XLSX_EXPANSION, SheetError

Element: TypeAlias = "etree._Element"  # pyright: ignore[reportPrivateUsage]

CONTENT_TYPES = "[Content_Types].xml"
_SMALL_BYTES = 20_000_000


class Link(NamedTuple):
    kind: str
    """The last word of its type, which Strict OOXML shares with the usual kind."""
    path: str


class Tab(NamedTuple):
    name: str
    path: str
    hidden: bool


class Package:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        packed = file.seek(0, io.SEEK_END)
        self.zip = ZipFile(file)
        unpacked = sum(part.file_size for part in self.zip.infolist())
        limit = min(MAX_XLSX_BYTES, max(_SMALL_BYTES, packed * MAX_XLSX_EXPANSION))
        if unpacked > limit:
            raise SheetError(
                f"{name} unpacks to {unpacked:,} bytes, over the limit of {limit:,} for its size.\n"
                'Save the sheet of questions as "CSV UTF-8".'
            )
        [self.main] = [to.path for to in self.links("").values() if to.kind == "officeDocument"]
        self.workbook = self.parse(self.main)
        self.ns = f"{{{etree.QName(self.workbook).namespace}}}"
        """What stands before the name of each tag."""
        links = self.links(self.main)
        self.parts = {link.kind: link.path for link in links.values()}
        self.tabs = [
            Tab(sheet.attrib["name"], link.path, sheet.get("state", "visible") != "visible")
            for sheet in self.workbook.iterfind("{*}sheets/{*}sheet")
            if (link := links.get(sheet.get(link_attribute(sheet), "")))
            and link.kind == "worksheet"
        ]
        self.has_macros = b"macroEnabled.main" in self.zip.read(CONTENT_TYPES)

    def parse(self, path: str) -> Element:
        with self.zip.open(path) as part:
            return etree.parse(part, etree.XMLParser(resolve_entities=False)).getroot()

    def stream(self, path: str, *names: str) -> Iterator[Element]:
        """The elements with these names, in any namespace. Each is forgotten after its turn."""
        tags = [f"{{*}}{name}" for name in names]
        with self.zip.open(path) as part:
            for _, element in etree.iterparse(part, tag=tags, resolve_entities=False):
                yield element
                element.clear()
                if (before := element.getprevious()) is not None:
                    before.getparent().remove(before)  # pyright: ignore[reportOptionalMemberAccess]

    def rows(self, path: str) -> Iterator[Element]:
        # The anchor of a button or a picture has a "row" too, in another namespace.
        return (row for row in self.stream(path, "row") if row.tag == self.ns + "row")

    def links(self, path: str) -> dict[str, Link]:
        """The parts that the one at `path` refers to, by their ids."""
        if links_path(path) not in self.zip.NameToInfo:
            return {}
        folder = "/" + posixpath.dirname(path)
        return {
            link.attrib["Id"]: Link(
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, unquote(link.attrib["Target"])))[1:],
            )
            for link in self.parse(links_path(path)).iterfind("{*}Relationship")
        }


def links_path(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def link_attribute(sheet: Element) -> str:
    """The full name of `r:id`, whose namespace is another in Strict OOXML."""
    return next((key for key in sheet.attrib if key.endswith("}id")), "id")


@contextmanager
def explaining_damage(name: str) -> Generator[None]:
    try:
        yield
    except SheetError:
        raise
    except Exception as error:  # Zip, zlib and XML each have errors of their own.
        raise SheetError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, "
            "or is another kind of file.\nOpen it and save it as .xlsx, without a password."
        ) from error
