"""A PDF's pages. One that holds a table is read from where its words stand."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pypdfium2  # pyright: ignore[reportMissingTypeStubs]

from .passages import Block, Passage, Table, at_place
from .pdf_tables import HYPHEN, Box, lay_out

_pdfium: Any = pypdfium2.raw
_LINE = re.compile(rf"\S(?:[^\r\n{HYPHEN}]*\S)?")
_WORD = re.compile(rf"[^\s{HYPHEN}]+{HYPHEN}?")
_WIDEST_PROSE = 0.55
"""A line of prose takes up less than this for each character, as a share of its height."""


def read_pdf(path: Path) -> Iterator[Passage]:
    document: Any = pypdfium2.PdfDocument(path)
    with document:
        for number, page in enumerate(document, 1):
            blocks = _Page(page).blocks()
            page.close()
            yield from at_place(f"page {number}", blocks)


class _Page:
    def __init__(self, page: Any) -> None:
        self._characters: Any = page.get_textpage()
        self._rotation: int = page.get_rotation()
        self._bounds: tuple[float, float, float, float] = page.get_bbox()
        self._rect = _pdfium.FS_RECTF()
        text: str = self._characters.get_text_range()
        # Positions are asked for by index, which the text keeps unless it has rare characters.
        if len(text) != (count := self._characters.count_chars()):
            codes = (_pdfium.FPDFText_GetUnicode(self._characters, at) for at in range(count))
            text = "".join(chr(code or 32) for code in codes)
        self._text = text.replace("\ufffe", HYPHEN)

    def blocks(self) -> list[Block]:
        if self._may_hold_a_table():
            blocks = lay_out(self._boxes(_WORD))
            if any(isinstance(block, Table) for block in blocks):
                return blocks
        return [self._characters.get_text_bounded().replace(HYPHEN, "").replace("\r\n", "\n")]

    def _may_hold_a_table(self) -> bool:
        """Lines are ten times fewer than words, and show prose to be prose."""
        above: Box | None = None
        for line in self._boxes(_LINE):
            if line.right - line.left > _WIDEST_PROSE * line.size * len(line.text) + line.size:
                return True
            if above and line.top < above.top + above.size / 2:
                return True
            above = line
        return False

    def _boxes(self, pattern: re.Pattern[str]) -> Iterator[Box]:
        left, bottom, right, top = self._bounds
        for match in pattern.finditer(self._text):
            first, last = self._corners(match.start()), self._corners(match.end() - 1)
            xs, ys = (*first[:2], *last[:2]), first[2:]
            if self._rotation % 180:
                xs, ys = first[:2], (*first[2:], *last[2:])
            x0, x1, y0, y1 = min(xs), max(xs), min(ys), max(ys)
            if x0 <= right and x1 >= left and y0 <= top and y1 >= bottom:
                turned = (
                    (x0, x1, -y1, -y0),
                    (y0, y1, x0, x1),
                    (-x1, -x0, y0, y1),
                    (-y1, -y0, -x1, -x0),
                )
                edges = turned[self._rotation // 90]
                # PDFium gives a character beyond 16 bits in two halves.
                text = match[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                yield Box(text, *edges, edges[3] - edges[2], self._is_a_space(match.start() - 1))

    def _is_a_space(self, index: int) -> bool:
        is_blank = self._text[index] in " \xa0"
        return is_blank and not _pdfium.FPDFText_IsGenerated(self._characters.raw, index)

    def _corners(self, index: int) -> tuple[float, float, float, float]:
        rect = self._rect
        _pdfium.FPDFText_GetLooseCharBox(self._characters.raw, index, rect)
        return rect.left, rect.right, rect.bottom, rect.top
