"""The sheet that is added to a filled workbook: a row for each cell, with askq's own columns."""

import posixpath
import re
import shutil
import weakref
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import IO

from lxml import etree

from ..cells import Cell, letter_of
from ..columns import unclashed
from ..limits import MAX_ROWS, SheetError
from .cell_xml import cell_xml
from .package import CONTENT_TYPES, Element, Package, link_attribute, links_path

_NAME = "askq report"
_WIDTHS = {"sheet": 18, "cell": 8, "question": 60, "field": 14, "value": 40}
_WORKSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"


def is_report(sheet: str) -> bool:
    return re.fullmatch(rf"{_NAME}( \d+)?", sheet) is not None


def report_columns(added: Sequence[str]) -> list[str]:
    return [*_WIDTHS, *unclashed(added, [*_WIDTHS])]


class Report:
    def __init__(self, added: Sequence[str]) -> None:
        self._names = report_columns(added)
        self._letters = [letter_of(at) for at in range(len(self._names))]
        self._rows = SpooledTemporaryFile(max_size=4_000_000)  # noqa: SIM115
        weakref.finalize(self, self._rows.close)
        self._count = 0
        self.add(self._names)

    def add(self, cells: Sequence[Cell]) -> None:
        if self._count > MAX_ROWS:
            raise SheetError(f"A report holds {MAX_ROWS:,} cells.\nLeave it out with --no-report.")
        self._count += 1
        xml = "".join(
            cell_xml(f"{letter}{self._count}", cell)
            for letter, cell in zip(self._letters, cells, strict=True)
            if cell is not None
        )
        self._rows.write(f'<row r="{self._count}">{xml}</row>'.encode())

    def write(self, part: IO[bytes], ns: str) -> None:
        widths = "".join(
            f'<col min="{at}" max="{at}" width="{_WIDTHS.get(name, 16)}" customWidth="1"/>'
            for at, name in enumerate(self._names, 1)
        )
        area = f"A1:{self._letters[-1]}{self._count}"
        part.write(
            '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
            f'<worksheet xmlns="{ns.strip("{}")}"><dimension ref="{area}"/>'
            '<sheetViews><sheetView workbookViewId="0">'
            '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
            f"</sheetView></sheetViews><cols>{widths}</cols><sheetData>".encode()
        )
        self._rows.seek(0)
        shutil.copyfileobj(self._rows, part)
        part.write(f'</sheetData><autoFilter ref="{area}"/></worksheet>'.encode())


def enter_report(package: Package) -> tuple[str, dict[str, Element]]:
    """Enter it in `package.workbook`. Returns its path, and the other parts that changed.

    It comes last, since defined names know their sheets by position.
    """
    sheets = package.workbook.findall("{*}sheets/{*}sheet")
    links, types = package.parse(links_path(package.main)), package.parse(CONTENT_TYPES)
    folder = posixpath.dirname(package.main)
    taken = {
        *(sheet.attrib["name"].casefold() for sheet in sheets),
        *package.links(package.main),
        *package.zip.namelist(),
    }
    number = 0
    while True:
        number += 1
        name, id = _NAME + f" {number}" * (number > 1), f"rIdAskq{number}"
        target = f"worksheets/askq{number}.xml"
        if taken.isdisjoint([name, id, path := posixpath.join(folder, target)]):
            break
    link = link_attribute(sheets[0])
    sheet_id = 1 + max(int(sheet.attrib["sheetId"]) for sheet in sheets)
    sheets[-1].addnext(
        sheets[-1].makeelement(sheets[-1].tag, {"name": name, "sheetId": str(sheet_id), link: id})
    )
    kind = f"{etree.QName(link).namespace}/worksheet"
    _append(links, "Relationship", Id=id, Type=kind, Target=target)
    _append(types, "Override", PartName=f"/{path}", ContentType=_WORKSHEET)
    return path, {links_path(package.main): links, CONTENT_TYPES: types}


def _append(parent: Element, name: str, **attributes: str) -> None:
    etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
