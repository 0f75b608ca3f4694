"""From a cell's XML to the value that it holds, and the text that its owner sees."""

import re
from collections.abc import Iterator
from itertools import islice
from sys import getsizeof
from typing import Any, NamedTuple, TypeAlias

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import datetime as excel_dates

from .marks import Look, marked
from .number_formats import is_date, is_duration, shown_number, shown_text
from .package import Element, TooLarge, attribute, child, name_of
from .workbook import Workbook, is_true

MAX_TEXT_BYTES = 500_000_000
"""The memory for the texts that cells refer to by number."""

_dates: Any = excel_dates  # Its type stubs are incomplete.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_DAYS_BEFORE_1904 = 1462

MAX_STYLES = 1_000_000
"""With their fonts and formats. Excel itself allows 65,490."""

DATE_AND_TIME = "yyyy-mm-dd hh:mm:ss"

# Those from 27 to 36 and from 50 on are East Asian and Thai. Some of them are a date in one
# country and a time in the next.
_BUILT_IN = {
    **BUILTIN_FORMATS,
    44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)',  # openpyxl's lacks its ";".
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 75), 81], "yyyy-mm-dd"),
    **dict.fromkeys([34, 35, 55, 56, 77], DATE_AND_TIME),
    **dict.fromkeys([32, 33, 75, 76, 78, 80], "hh:mm:ss"),
    **{59 + at: BUILTIN_FORMATS[1 + at] for at in range(4)},
    **{67 + at: BUILTIN_FORMATS[like] for at, like in enumerate([9, 10, 12, 13])},
    79: "[h]:mm:ss",
}


class Font(NamedTuple):
    look: Look = Look()
    is_bold: bool = False

    @classmethod
    def of(cls, element: Element) -> "Font":
        """Of a style's font, or of the properties of a run of text."""
        given = {name_of(each): each.get("val", "1") for each in element}
        struck, bold = (given.get(name) in ("1", "true") for name in ("strike", "b"))
        height = given.get("vertAlign")
        return cls(Look(height == "superscript", height == "subscript", struck), bold)


class Style(NamedTuple):
    format: str = "General"
    font: Font = Font()


_Text: TypeAlias = str | list[tuple[str, Font | None]]
"""Or its runs. One with no font has the cell's."""

_PLAIN = Style()


def read_styles(book: Workbook) -> dict[str, Style]:
    """By the number that a cell gives."""
    if not (path := book.parts.get("styles")):
        return {}
    codes, fonts, styles = dict(_BUILT_IN), dict[int, Font](), list[tuple[int, int]]()
    elements = book.stream(path, "numFmt", "font", "xf")
    for element in islice(elements, MAX_STYLES):
        within = name_of(next(element.iterancestors(), element))
        if within == "numFmts":
            codes[int(element.attrib["numFmtId"])] = element.get("formatCode", "General")
        elif within == "fonts":
            fonts[len(fonts)] = Font.of(element)
        elif within == "cellXfs":
            styles.append((int(element.get("numFmtId", 0)), int(element.get("fontId", 0))))
    if next(elements, None) is not None:
        raise TooLarge(f"it has over {MAX_STYLES:,} styles")
    return {
        str(number): Style(codes.get(format, "General"), fonts.get(font, Font()))
        for number, (format, font) in enumerate(styles)
    }


class Content(NamedTuple):
    value: str | float | bool | None
    """A formula's is its saved one, or None if it has none. A date's is its days since 1900."""
    format: str
    shown: str


class Cells:
    def __init__(self, book: Workbook) -> None:
        self._v, self._f, self._is, self._t, self._r, self._font = (
            book.ns + tag for tag in ("v", "f", "is", "t", "r", "rPr")
        )
        self._shared = list(self._shared_texts(book))
        self._has_runs = list in map(type, self._shared)
        self._styles = read_styles(book)
        self.from_1904 = is_true(attribute(child(book.workbook, "workbookPr"), "date1904"))
        # XlsxWriter, which pandas and polars use, works out no formula, and saves 0 for each.
        how = [attribute(child(book.workbook, "calcPr"), n) for n in ("calcId", "fullCalcOnLoad")]
        self._stand_in = "0" if how == ["124519", "1"] else None

    def style(self, number: str | None) -> Style:
        return self._styles.get(number or "0", _PLAIN)

    def read(self, cell: Element) -> Content | None:
        """None if it is empty."""
        format, font = self.style(cell.get("s"))
        match value := self._held(cell):
            case None:
                return Content(None, format, "") if self._is_unsaved(cell) else None
            case list():
                value = marked((text, (own or font).look) for text, own in value)
                return Content(value, format, shown_text(value, format))
            case str():
                shown = value if format == "General" else shown_text(value, format)
            case bool():
                shown = str(value).upper()
            case _:
                if cell.get("t") == "d":
                    format = format if is_date(format) else DATE_AND_TIME
                elif self.from_1904 and value >= 1 and is_date(format) and not is_duration(format):
                    value += _DAYS_BEFORE_1904
                shown = shown_number(value, format)
        return Content(value, format, marked([(shown, font.look)]) if any(font.look) else shown)

    def is_bold(self, cell: Element) -> bool:
        """Whether it holds something, all of which is bold."""
        font = self.style(cell.get("s")).font
        if not (font.is_bold or self._has_runs or cell.get("t") == "inlineStr"):
            return False  # Most cells, so they are not read.
        if isinstance(value := self._held(cell), list):
            return all((own or font).is_bold for text, own in value if text.strip())
        return font.is_bold and value is not None

    def _held(self, cell: Element) -> _Text | float | bool | None:
        text, is_formula = None, False
        for part in cell:
            if (tag := part.tag) == self._v:
                text = part.text
            elif tag == self._is:
                return self._text(part)
            elif tag == self._f:
                is_formula = True
        if not text or (is_formula and text == self._stand_in and cell.get("t", "n") == "n"):
            return None
        match cell.get("t", "n"):
            case "s":
                return self._shared[int(text)]
            case "n":
                return float(text) if "." in text or "e" in text.lower() else int(text)
            case "b":
                return text not in ("0", "false")
            case "d":
                return _dates.to_excel(_dates.from_ISO8601(text))
            case _:
                return _unescaped(text)

    def _is_unsaved(self, cell: Element) -> bool:
        """A formula whose saved value is "" says that it is text."""
        is_empty_text = cell.get("t") == "str" and cell.find(self._v) is not None
        return cell.find(self._f) is not None and not is_empty_text

    def _shared_texts(self, book: Workbook) -> Iterator[_Text]:
        size = 0
        for item in book.stream(path, "si") if (path := book.parts.get("sharedStrings")) else ():
            yield (text := self._text(item))
            if (size := size + _size(text)) > MAX_TEXT_BYTES:
                raise TooLarge(f"its texts take over {MAX_TEXT_BYTES // 10**6} MB of memory")

    def _text(self, string: Element) -> _Text:
        """Without the phonetic hints that may follow Japanese text."""
        runs: _Text = []
        for piece in string:
            if (tag := piece.tag) == self._t:
                runs.append((_unescaped(piece.text or ""), None))
            elif tag == self._r:
                font = None if (given := piece.find(self._font)) is None else Font.of(given)
                runs.append((_unescaped(piece.findtext(self._t) or ""), font))
        return runs[0][0] if len(runs) == 1 and not runs[0][1] else runs


def _size(text: _Text) -> int:
    return getsizeof(text) + (8 if isinstance(text, str) else sum(200 + _size(t) for t, _ in text))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
