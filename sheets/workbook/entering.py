"""Entering an answer as a person would: as a value, and with a number format that shows it."""

import re
from copy import deepcopy
from xml.sax.saxutils import escape

from lxml import etree

from ...office.cells import Style, read_styles
from ...office.number_formats import is_code, is_date, is_duration
from ...office.package import Element
from ...office.workbook import is_true
from ..cells import PLAIN_NUMBER, Cell, Json, cell_of, fitted, in_full, is_exact, text_of, value_of
from ..rules import DAYS_TO_1904, Held, entered
from .package import Package

_FIRST_OWN_FORMAT = 164
# What XML cannot hold or would change, and what would be read as the escape for such a thing.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class Entering:
    """Styles are only added, so that every other cell looks as it did."""

    def __init__(self, package: Package) -> None:
        self._package, self._styles = package, read_styles(package)
        settings = package.workbook.iterfind("{*}workbookPr")
        self._from_1904 = any(is_true(each.get("date1904")) for each in settings)
        self._added: dict[tuple[str, str], str] = {}
        self.changed: dict[str, Element] = {}
        """The part with the styles, by its path, once one has been added."""

    def cell(self, answer: Json, held: Held | None, style: str | None) -> tuple[Cell, str | None]:
        """The value and the style of a cell that had `style`. `held` is by its validation."""
        if not held and isinstance(answer, str):
            held = _as_formatted(answer, self._styles.get(style or "0", Style()).format)
        if not held:
            return cell_of(answer), style
        value, format = held
        if self._from_1904 and not isinstance(value, str) and value >= DAYS_TO_1904:
            value -= DAYS_TO_1904 * (is_date(format) and not is_duration(format))
        return value, self._showing(format, style)

    def _showing(self, format: str, style: str | None) -> str | None:
        """The cell's own style, unless that has no format for such a value."""
        key = style or "0", format
        own = self._styles.get(key[0], Style()).format
        has_its_own = is_date(own) if is_date(format) else own not in ("General", "@")
        if format == "General" or has_its_own or key[0] not in self._styles:
            return style
        if key not in self._added:
            self._added[key] = self._add(int(key[0]), format)
        return self._added[key]

    def _add(self, like: int, format: str) -> str:
        path, ns = self._package.parts["styles"], self._package.ns
        if not self.changed:
            self.changed[path] = self._package.parse(path)
        sheet = self.changed[path]
        if (formats := sheet.find(ns + "numFmts")) is None:
            sheet.insert(0, formats := sheet.makeelement(ns + "numFmts"))
        taken = (int(each.attrib["numFmtId"]) + 1 for each in sheet.iter(ns + "numFmt"))
        id = str(max([_FIRST_OWN_FORMAT, *taken]))
        etree.SubElement(formats, ns + "numFmt", numFmtId=id, formatCode=format)
        formats.set("count", str(len(formats)))
        styles = next(sheet.iterchildren(ns + "cellXfs"))
        present = styles.findall(ns + "xf")
        present[-1].addnext(style := deepcopy(present[like]))
        style.attrib.update({"numFmtId": id, "applyNumberFormat": "1"})
        styles.set("count", str(len(present) + 1))
        return str(len(present))


def _as_formatted(answer: str, format: str) -> Held | None:
    """The value, if the cell is formatted for such a one and it would be read back the same."""
    value = entered(answer)
    if isinstance(value.value, str | bool) or format in ("General", "@") or is_code(format):
        return None
    if is_date(format):
        return value if value.format == "yyyy-mm-dd" and not is_duration(format) else None
    is_number = PLAIN_NUMBER.fullmatch(answer.removesuffix("%"))
    read_back = in_full({"v": value.value, "x": [value.value, format]})
    return value if is_number and read_back == answer else None


def cell_xml(place: str, cell: Cell) -> str:
    """Text is written inline: it can be no formula, and the shared strings stay as they are."""
    value = value_of(cell)
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{value:d}</v></c>'
    if is_exact(value):
        return f'<c r="{place}"><v>{value}</v></c>'
    if not (text := text_of(cell)):
        return f'<c r="{place}"/>'
    text = escape(_UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", fitted(text)))
    return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
