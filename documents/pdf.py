"""A PDF's pages. One that holds a table or a form is read from where its words stand."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

import pypdfium2  # pyright: ignore[reportMissingTypeStubs]

from ..office.marks import Look, marked
from . import pdf_scripts
from .equations import apart_from
from .passages import Block, Passage, Table, Unreadable, at_place
from .pdf_forms import entries, fill_in
from .pdf_looks import BLACKED_OUT, Looks, Stray
from .pdf_page import Edges, Page, Piece, pdfium, whole_characters
from .pdf_tables import HYPHEN, NOTHING, Box, Columns, IsRuled, as_prose, lay_out, phrases_of
from .sentences import unfinished

_LINE = re.compile(rf"\S(?:[^\r\n{HYPHEN}]*\S)?")
_WORD = re.compile(rf"[^\s{HYPHEN}]+{HYPHEN}?")
_GAP = re.compile(r" +(?=\S)")
_LONGEST_FOOT_CHARS = 80
_LONGEST_STAMP_CHARS = 200
_MOST_RULES = 20
_WIDEST_PROSE = 0.55
"""A line of prose takes up less than this for each character, as a share of its height."""


def read_pdf(path: Path) -> Iterator[Passage]:
    document: Any = pypdfium2.PdfDocument(path)
    with document:
        if (form_type := document.get_formtype()) == pdfium.FORMTYPE_XFA_FULL:
            raise Unreadable("it is an XFA form, which only Adobe Reader shows: print it to a PDF")
        settings = pdfium.FPDF_FORMFILLINFO(version=1)
        form = pdfium.FPDFDOC_InitFormFillEnvironment(document, settings) if form_type else None
        try:
            blocks: list[Block] = []
            for number, page in enumerate(document, 1):
                before, blocks = blocks, [*map(_tidy, _Reader(Page(page)).blocks(form))]
                page.close()
                blocks = _under_the_last_header(before, blocks)
                yield from at_place(f"page {number}", [*_carried_over(before, blocks), *blocks])
        finally:
            pdfium.FPDFDOC_ExitFormFillEnvironment(form)


def scanned_pages(path: Path) -> tuple[list[int], int]:
    """The numbers of those that show what their text does not hold, and how many there are."""
    document: Any = pypdfium2.PdfDocument(path)
    with document:
        return [number for number, page in enumerate(document, 1) if _is_scan(page)], len(document)


def _is_scan(raw: Any) -> bool:
    """A scan may bear a line of real text, such as a stamp, and letters may be drawn as shapes."""
    with closing(raw):
        if raw.get_textpage().count_chars() > _LONGEST_STAMP_CHARS:
            return False
        page = Page(raw)
        covered = sum(_area(picture.edges) for picture in page.pictures)
        if page.text.strip():
            return covered > _area(page.edges) / 2
        return bool(page.pictures) or len(page.paths) > _MOST_RULES


def _area(edges: Edges) -> float:
    return (edges.right - edges.left) * (edges.bottom - edges.top)


class _Reader:
    def __init__(self, page: Page) -> None:
        self._page = page
        looks = Looks(page)
        self._looks, self._unseen = looks.of_characters(), looks.unseen()
        self._is_ruled_within = looks.is_ruled_within
        self._text = page.text
        self._spellings: dict[int, str] = {}
        self._room: dict[int, tuple[float, float]] = {}
        """From where to where a character reaches, with the strays that have joined it."""
        # A formula may borrow a letter or two.
        self._is_shaped = len(pdf_scripts.SHAPED.findall(self._text)) > 2
        gaps = [at for each in looks.fractions() for at in self._on_one_line(*each)]
        self._bullets = {at: f"• {page.text[at]}" for at in looks.bulleted()}
        self._spellings = self._bullets | self._spellings
        self._looks = dict.fromkeys(self._bullets, Look()) | self._looks
        if self._is_shaped:
            self._redraw([*looks.strays()])
        else:
            gaps += [at for each in looks.strays() for at in self._put_in_place(each)]
        gaps += self._false_gaps()
        if changes := self._unseen | dict.fromkeys(gaps, NOTHING):
            self._text = "".join(changes.get(at, each) for at, each in enumerate(page.text))

    def blocks(self, form: Any) -> list[Block]:
        filled = list(entries(self._page, form))
        if self._is_shaped:
            changes = self._bullets | self._unseen
            words = [*pdf_scripts.phrases(self._page, self._looks, changes, self._is_ruled_within)]
            if pdf_scripts.runs_leftwards(self._text):
                return _laid_out(
                    [*map(_mirrored, words)],
                    [*map(_mirrored, filled)],
                    lambda left, right, y: self._is_ruled_within(-right, -left, y),
                )
            return _laid_out(words, filled, self._is_ruled_within)
        lines = list(self._boxes(_LINE))
        if filled or _may_hold_a_table(lines) or self._has_a_gutter(lines):
            blocks = _laid_out(list(self._boxes(_WORD)), filled, self._is_ruled_within)
            if filled or any(isinstance(block, (Table, Columns)) for block in blocks):
                return blocks
        return [as_prose(lines)]

    def _has_a_gutter(self, lines: list[Box]) -> bool:
        """A rule or a gap in a line that is too long for its width to show that."""
        return any(
            self._is_ruled_within(each.left + 5, each.right - 5, each.top + each.size / 2)
            for each in lines
        ) or any(
            a.baseline == b.baseline
            and b.start - a.start > 9 * a.size
            and b.start - a.edges.right > 1.5 * a.size
            for a, b in pairwise(self._page.pieces)
        )

    def _on_one_line(self, above: list[int], below: list[int]) -> range:
        """Spells a fraction as "1/4" or "(a+b)/2". Returns the gap between its storeys."""
        text = self._text
        if not (above and below) or below[0] < above[-1] or text[above[-1] + 1 : below[0]].strip():
            return range(0)
        for storey in (above, below):
            own = self._looks.get(storey[0], Look())
            self._looks |= {
                at: Look(struck=own.struck) for at in storey if self._looks.get(at, own) == own
            }
            self._spellings |= {at: text[at] for at in storey}
            if re.search(r"[-+\u2212]", text[storey[0] + 1 : storey[-1]]):
                self._spellings[storey[0]] = f"({text[storey[0]]}"
                self._spellings[storey[-1]] += ")"
        self._spellings[above[0]] = apart_from(text[: above[0]], self._spellings[above[0]])
        self._spellings[above[-1]] += "/"
        return range(above[-1] + 1, below[0])

    def _redraw(self, strays: list[Stray]) -> None:
        """Where pieces are read one by one, it is enough to move each next to its host."""
        page, places = self._page, dict[Piece | None, float]()
        for stray in strays:
            if host := page.piece(stray.host):
                side = -0.5 if page.start(stray.indices[0]) < host.start else 0.5
                places |= {page.piece(at): host.order + side for at in stray.indices}
                self._looks |= dict.fromkeys(stray.indices if any(stray.look) else (), stray.look)
        page.pieces.sort(key=lambda piece: places.get(piece, piece.order))

    def _put_in_place(self, stray: Stray) -> list[int]:
        """Spells it with its host. Returns where it was, and any gap that it fills."""
        page, host, first, last = self._page, stray.host, stray.indices[0], stray.indices[-1]
        own = range(first, last + 1)
        is_apart = len("".join(self._text[first : last + 1].split())) == len(stray.indices)
        if not is_apart or any(at in self._unseen or at in self._spellings for at in own):
            return []
        if any(stray.look):
            self._looks |= {
                at: stray.look._replace(struck=self._looks.get(at, Look()).struck) for at in own
            }
        text, place = self._spelled(first, last + 1), page.place(host)
        left, right, *_ = page.stretch(first, last)
        space = (place.bottom - place.top) / 10
        self._looks.setdefault(host, Look())
        spelling = self._spellings.get(host, self._text[host])
        start, end = self._room.get(host, place[:2])
        self._room[host] = min(start, left), max(end, right)
        if left < place.left:
            self._spellings[host] = text + " " * (place.left - right > space) + spelling
            return [*own]
        self._spellings[host] = spelling + " " * (left - place.right > space) + text
        gap = _GAP.match(self._text, host + 1)
        is_filled = gap and abs(page.place(gap.end()).left - right) < space
        return [*own, *range(*gap.span())] if gap and is_filled else [*own]

    def _false_gaps(self) -> Iterator[int]:
        """PDFium takes the step up to a raised character for a space, or for a new line."""
        if not any(look.raised or look.lowered for look in self._looks.values()):
            return
        for gap in re.finditer(r"(?<=\S)\s+(?=\S)", self._page.text):
            ends = gap.start() - 1, gap.end()
            if len({self._looks.get(at, Look())[:2] for at in ends}) > 1:
                before, after = map(self._page.place, ends)
                height = max(before.bottom - before.top, after.bottom - after.top)
                if -height < after.left - before.right < height / 10:
                    yield from range(*gap.span())

    def _boxes(self, pattern: re.Pattern[str]) -> Iterator[Box]:
        page, edges = self._page, self._page.edges
        for match in pattern.finditer(self._text):
            start, end = match.span()
            if not match[0].strip(f" {NOTHING}"):
                continue
            left, right, top, bottom = page.stretch(start, end - 1)
            if self._room:
                left = self._room.get(start, (left, right))[0]
                right = self._room.get(end - 1, (left, right))[1]
            # For some fonts, PDFium gives only the height of the ink.
            if (piece := page.piece(start)) and piece.is_level and bottom - top < 0.85 * piece.size:
                top, bottom = piece.baseline - 0.9 * piece.size, piece.baseline + piece.size / 4
            if edges.holds(left, bottom) or edges.holds(right, top):
                text = match[0]
                if self._looks or not text.isascii():
                    text = self._spelled(start, end)
                yield Box(text, left, right, top, bottom, bottom - top, page.is_a_space(start - 1))

    def _spelled(self, start: int, end: int) -> str:
        text = self._text[start:end]
        if not self._looks.keys().isdisjoint(range(start, end)):
            shown = ((at, each) for at, each in enumerate(text, start) if each != NOTHING)
            shown = ((at, self._spellings.get(at, each)) for at, each in shown)
            text = marked(
                (each, Look() if each in (" ", HYPHEN) else self._looks.get(at, Look()))
                for at, each in shown
            )
        return whole_characters(text)


def _laid_out(words: list[Box], filled: list[Box], is_ruled: IsRuled) -> list[Block]:
    for entry in filled:
        fill_in(words, entry)
    return lay_out(phrases_of(words, is_ruled))


def _carried_over(before: list[Block], page: list[Block]) -> list[str]:
    """The start of a sentence that goes on over the page, even below a running head."""
    ending, opening = _prose(before[::-1])[::-1], "\n".join(_prose(page)[:2])
    if not (goes_on := re.match(r"(?:[^\n]{,60}(?<![.:])\n)?[~(]*(\w)", opening)):
        return []
    is_lower = opening[0].islower() or goes_on[1].islower()
    return [unfinished("\n".join(ending))] if is_lower else []


def _under_the_last_header(before: list[Block], page: list[Block]) -> list[Block]:
    """A table goes on over the page if only a foot and a running head come between its parts."""
    head, foot = _prose(page), _prose(before[::-1])
    if len(head) == len(page) or len(foot) == len(before):
        return page
    last, first = before[-len(foot) - 1], page[len(head)]
    assert isinstance(last, Table) and isinstance(first, Table)
    header = last.rows[0]
    goes_on = (
        len(header) == len(first.rows[0])
        and header not in first.rows
        and sum(map(len, foot)) < _LONGEST_FOOT_CHARS
        and re.sub(r"\d", "", "".join(_prose(before))).startswith(re.sub(r"\d", "", "".join(head)))
    )
    return [*head, Table([header, *first.rows]), *page[len(head) + 1 :]] if goes_on else page


def _prose(blocks: list[Block]) -> list[str]:
    """Up to the first table."""
    return [str(block) for block in takewhile(lambda block: isinstance(block, str), blocks)]


def _may_hold_a_table(lines: list[Box]) -> bool:
    """Lines are ten times fewer than words, and show prose to be prose."""
    return any(
        line.right - line.left > _WIDEST_PROSE * line.size * len(line.text) + line.size
        for line in lines
    ) or any(line.top < above.top + above.size / 2 for above, line in pairwise(lines))


def _mirrored(box: Box) -> Box:
    return box._replace(left=-box.right, right=-box.left)


def _tidy(block: Block) -> Block:
    """One mark for words that are struck together, and one blot for those that are blacked out."""

    def tidy(text: str) -> str:
        text = text.replace(HYPHEN, "")
        text = re.sub("  +", " ", text.replace(NOTHING, "")) if NOTHING in text else text
        text = re.sub(r"(?<=[^\s~])~~( ?)~~(?=[^\s~])", r"\1", text) if "~~" in text else text
        return re.sub(f"{BLACKED_OUT}[ {BLACKED_OUT}]*{BLACKED_OUT}", BLACKED_OUT * 3, text)

    if isinstance(block, Table):
        return Table([[*map(tidy, row)] for row in block.rows])
    return tidy(block)
