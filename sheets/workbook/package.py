"""A workbook of questions: how large it may be, and what is said if it cannot be read."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import BinaryIO

from lxml import etree

from ...core.errors import Refusal
from ...office.package import Element, TooLarge
from ...office.workbook import Workbook
from ..limits import MAX_XLSX_BYTES, MAX_XLSX_EXPANSION

CONTENT_TYPES = "[Content_Types].xml"
_SMALL_BYTES = 20_000_000


class Package(Workbook):
    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(file)
        self.name = name
        types = self.small_xml(CONTENT_TYPES)
        self.has_macros = any("macroEnabled.main" in each.get("ContentType", "") for each in types)

    @staticmethod
    def most_unpacked(packed: int) -> int:
        return min(MAX_XLSX_BYTES, max(_SMALL_BYTES, packed * MAX_XLSX_EXPANSION))

    def parse(self, path: str) -> Element:
        """Whole, for writing it again."""
        with self.open(path) as part:
            return etree.parse(part, etree.XMLParser(resolve_entities=False)).getroot()


def link_attribute(sheet: Element) -> str:
    """The full name of `r:id`, whose namespace is another in Strict OOXML."""
    return next((key for key in sheet.attrib if key.endswith("}id")), "id")


@contextmanager
def explaining_damage(name: str) -> Generator[None]:
    try:
        yield
    except Refusal:
        raise
    except TooLarge as error:
        raise Refusal(
            f'{name} is too large: {error}.\nSave the sheet of questions as "CSV UTF-8".'
        ) from None
    except Exception as error:  # Zip, zlib and XML each have errors of their own.
        raise Refusal(
            f"{name} cannot be read as a workbook: it is damaged, has a password, "
            "or is another kind of file.\nOpen it and save it as .xlsx, without a password."
        ) from error
