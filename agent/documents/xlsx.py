"""A workbook's visible cells, with numbers much as Excel shows them.

This streams the XML: openpyxl either holds all of a workbook in memory, or does not say which
cells are merged or hidden.
"""

import re
from collections.abc import Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any, cast

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import datetime as excel_dates
from openpyxl.utils.cell import column_index_from_string, range_boundaries

from .office import Element, Package, attribute, child, name_of
from .passages import Passage, by_rows

MAX_CELLS = 10_000_000
"""Of a sheet: the rows that hold anything, times the columns that do."""

_Cells = dict[int, dict[int, str]]
_MAX_COLUMN = 16_384
_EAST_ASIAN_DATES = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")
_FORMAT_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].|([#0?][#0?,.]*)|(.)'
)


def read_xlsx(path: Path) -> Iterator[Passage]:
    with Package(path) as package:
        book = package.xml(package.main)
        values, parts = _Values(package, book), package.related(package.main, "worksheet")
        for sheet in book.iter("{*}sheet"):
            part = parts.pop(attribute(sheet, "id"), "")
            if part and sheet.get("state", "visible") == "visible":
                yield from by_rows(sheet.get("name", ""), _rows(package, part, values))


class _Values:
    def __init__(self, package: Package, book: Element) -> None:
        self._strings = [
            _string(item)
            for part in package.related(package.main, "sharedStrings").values()
            for item in package.stream(part, "si")
        ]
        self._formats: dict[str, str] = {}
        for styles in package.xml_of(package.main, "styles"):
            codes = BUILTIN_FORMATS | _EAST_ASIAN_DATES
            for each in styles.iterfind("{*}numFmts/{*}numFmt"):
                codes[int(each.get("numFmtId", 0))] = each.get("formatCode", "")
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                self._formats[str(at)] = codes.get(int(style.get("numFmtId", 0)), "")
        is_1904 = attribute(child(book, "workbookPr"), "date1904") in ("1", "true")
        self._epoch = excel_dates.MAC_EPOCH if is_1904 else excel_dates.WINDOWS_EPOCH

    def text(self, cell: Element) -> str:
        if (kind := cell.get("t", "n")) == "inlineStr":
            return _string(cell)
        value = next((each.text for each in cell.iterchildren("{*}v")), "")
        if not value or kind not in ("s", "b", "n"):
            return value or ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        code = self._formats.get(cell.get("s", "0"), "General")
        if code != "General" and is_date_format(code) and 0 <= float(value) < 2_900_000:
            moment = cast(Any, excel_dates).from_excel(
                float(value), self._epoch, is_timedelta_format(code)
            )
            is_a_day = isinstance(moment, datetime) and moment.time() == time()
            return str(moment)[:10] if is_a_day else str(moment)
        return _number(float(value), code)


def _rows(package: Package, part: str, values: _Values) -> Iterator[tuple[int, list[str]]]:
    cells: _Cells = {}
    hidden_rows: set[int] = set()
    hidden_columns: set[int] = set()
    merged: list[str] = []
    number = 0
    for element in package.stream(part, "col", "row", "mergeCell"):
        is_hidden = element.get("hidden") in ("1", "true")
        if name_of(element) == "row":
            number = int(element.get("r", number + 1))
            if row := _row(element, values):
                cells[number] = row
            if is_hidden:
                hidden_rows.add(number)
        elif name_of(element) == "mergeCell":
            merged.append(element.get("ref", ""))
        elif is_hidden:
            first, last = (int(element.get(end, 0)) for end in ("min", "max"))
            hidden_columns.update(range(max(first, 1), min(last, _MAX_COLUMN) + 1))
    columns = sorted({column for row in cells.values() for column in row} - hidden_columns)
    if len(cells) * len(columns) > MAX_CELLS:
        raise ValueError(f"a sheet has over {MAX_CELLS:,} cells: split it")
    _spread(merged, cells, columns)
    for number in sorted(cells.keys() - hidden_rows):
        yield number, [cells[number].get(column, "") for column in columns]


def _row(row: Element, values: _Values) -> dict[int, str]:
    texts: dict[int, str] = {}
    column = 0
    for cell in row.iterchildren("{*}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else column + 1
        if text := values.text(cell):
            texts[column] = text
    return texts


def _spread(merged: list[str], cells: _Cells, columns: list[int]) -> None:
    """A merged cell is repeated in each place that it covers, in rows that hold something else."""
    covered = 0
    for reference in merged:
        left, top, right, bottom = (bound or 0 for bound in range_boundaries(reference))
        if not (text := cells.get(top, {}).get(left)):
            continue
        if (covered := covered + (bottom - top + 1) * len(columns)) > MAX_CELLS:
            raise ValueError(f"a sheet has over {MAX_CELLS:,} merged cells")
        places = {column: text for column in columns if left <= column <= right}
        for number in range(top, bottom + 1):
            if cells.get(number, {}).keys() - places.keys():
                cells[number] |= places


def _string(item: Element) -> str:
    """Without the pronunciation that Japanese Excel keeps beside it."""
    texts = item.iter("{*}t")
    text = "".join(t.text or "" for t in texts if next(t.iterancestors("{*}rPh"), None) is None)
    return re.sub(r"_x00[01][0-9A-F]_", " ", text)


def _number(value: float, code: str) -> str:
    """With its decimals, percent sign, currency and unit. Any other format gives the bare value."""
    bare = f"{value:.15g}"
    if code == "General":
        return bare
    tokens = _FORMAT_TOKEN.findall(code.split(";")[0])
    digits = [token[3] for token in tokens if token[3]]
    if len(digits) != 1 or digits[0].endswith(",") or re.search(r"\[[<>=]", code):
        return bare
    whole, _, decimals = digits[0].partition(".")
    scaled = abs(Decimal(bare)) * 100 ** sum(token[4] == "%" for token in tokens)
    rounded = scaled.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP, Context(prec=400))
    width = whole.count("0") + len(decimals) + bool(decimals)
    shown = f"{rounded:{',' if ',' in whole else ''}f}".zfill(width)
    return "-" * (value < 0) + "".join(shown if token[3] else "".join(token) for token in tokens)
