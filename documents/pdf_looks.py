"""Which characters of a PDF's page are raised, lowered, struck or not to be seen.

A PDF says none of this: it only draws. Distances are in sizes of the font.
"""

from bisect import bisect
from collections.abc import Iterator
from ctypes import c_int, c_ulong
from functools import lru_cache
from itertools import pairwise
from math import ceil, floor
from operator import attrgetter
from typing import Any, NamedTuple

from ..office.marks import Look
from .colours import SAME_SHADE, contrast
from .pdf_page import Colour, Drawn, Edges, Page, Piece, pdfium
from .pdf_tables import NOTHING

BLACKED_OUT = "█"
MAX_SHAPES = 20_000
"""A page with more is a map or a drawing."""

_MAX_RUNS = 2000
_TINY_POINTS = 1.1
_THICKEST_LINE_POINTS = 4
_LARGEST_FONT_POINTS = 60
_MAX_PIXELS_ACROSS = 3000
_WHITE: Colour = (255, 255, 255, 255)
_baseline, _start = attrgetter("baseline"), attrgetter("start")


class Stray(NamedTuple):
    """Text that is drawn later than the line that it stands in."""

    indices: list[int]
    host: int
    """The character that it stands beside."""
    look: Look


class Looks:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._downwards = sorted((each for each in page.pieces if each.is_level), key=_baseline)
        self._paths = page.paths if len(page.paths) <= MAX_SHAPES else []
        self._uprights = sorted(path.edges for path in self._paths if _is_upright(path))
        self._picture: Any = None

    def of_characters(self) -> dict[int, Look]:
        """By index, for those that are not plain."""
        looks = {at: look for piece, look in self._shifted() for at in self._page.indices(piece)}
        return looks | {at: looks.get(at, Look())._replace(struck=True) for at in self._struck()}

    def unseen(self) -> dict[int, str]:
        """By index, what stands in the place of each character that leaves no trace on the page.

        The page is drawn to find that out, but only if there is a reason to doubt.
        """
        shapes = [path for path in self._paths if not _is_a_line(path) and _is_filled(path)]
        behind: dict[Piece, Colour] = {}
        covers = [edges for _, edges in self._page.annotations(pdfium.FPDF_ANNOT_SQUARE)]
        covered = {piece for edges in covers for piece in self._within(edges)}
        for shape in shapes:
            for piece in self._within(shape.edges):
                if shape.order > piece.order:
                    covered.add(piece)
                else:
                    behind[piece] = shape.colour
        unseen: dict[int, str] = {}
        for piece in self._page.pieces:
            if piece.size <= _TINY_POINTS and self._is_tiny(piece):
                unseen |= dict.fromkeys(self._page.indices(piece), NOTHING)
            is_faint = self._is_faint(piece, behind.get(piece, _WHITE))
            if is_faint or piece in covered:
                indices = self._page.indices(piece)
                blank = {at: text for at in indices if (text := self._blank(at, piece))}
                if piece in covered or len(blank) > len(indices) / 2:
                    unseen |= blank
        return unseen

    def is_ruled_within(self, left: float, right: float, y: float) -> bool:
        """Whether an upright line, such as parts two cells, stands between these places."""
        first, last = bisect(self._uprights, (left,)), bisect(self._uprights, (right,))
        return first < last and any(e.top < y < e.bottom for e in self._uprights[first:last])

    def fractions(self) -> Iterator[tuple[list[int], list[int]]]:
        """The characters above and below each bar that is as wide as they, in a line of text."""
        for bar in (path.edges for path in self._paths if _is_a_line(path)):
            x, y = bar.centre
            near = [
                each
                for each in self._between(y - 12, y + 20)
                if bar.right - bar.left < 8 * each.size
            ]
            within = [each for each in near if bar.left < each.edges.centre[0] < bar.right]
            above = [each for each in within if 0 < y - each.baseline < 0.7 * each.size]
            below = [
                each for each in within if 0.6 * each.size < each.baseline - y < 1.3 * each.size
            ]
            if not (above and below):
                continue
            size = above[0].size
            lefts = [min(each.edges.left for each in storey) for storey in (above, below)]
            rights = [max(each.edges.right for each in storey) for storey in (above, below)]
            if (
                abs(min(lefts) - bar.left) < size / 2
                and all(abs((a + b) / 2 - x) < size / 4 for a, b in zip(lefts, rights, strict=True))
                and any(0.15 < (each.baseline - y) / each.size < 0.48 for each in near)
            ):
                top, bottom = (
                    sorted(at for each in s for at in self._page.indices(each))
                    for s in (above, below)
                )
                yield top, bottom

    def bulleted(self) -> Iterator[int]:
        """The first character after each bullet that is a shape, as a browser's are."""
        for dot in (path.edges for path in self._paths[:_MAX_RUNS]):
            width, height, (x, y) = dot.right - dot.left, dot.bottom - dot.top, dot.centre
            if 1.5 < width < 7 and abs(width - height) < 0.3:
                near = self._between(y + width / 2, y + 2 * width)
                line = [each for each in near if each.edges.right > x - 2 * each.size]
                first = min(line, key=_start, default=None)
                if first and 2 * width < first.size and width < first.start - x < 1.5 * first.size:
                    yield from self._page.indices(first)[:1]

    def strays(self) -> Iterator[Stray]:
        """A browser draws last what a style has moved, and most sites' styles move a <sup>."""
        runs: list[list[Piece]] = []
        for piece in (each for each in self._page.pieces if each.is_level):
            if runs and _goes_on(last := runs[-1][-1], piece) and _follows(last, piece):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        for (*_, last), run in pairwise(runs if len(runs) < _MAX_RUNS else ()):
            first, end = run[0], run[-1].edges.right
            is_in_turn = abs(last.baseline - first.baseline) < 2 * first.size and (
                last.start < end - 1 and first.start - first.size < last.edges.right
            )
            if not is_in_turn and (host := self._host(first, end)):
                own = sorted(at for piece in run for at in self._page.indices(piece))
                beside = self._page.indices(host)[-1 if host.start < first.start else 0]
                if own:
                    yield Stray(own, beside, _shift(first, host))

    def _host(self, first: Piece, end: float) -> Piece | None:
        """What was drawn earlier, and touches a run on its left, or else on its right."""
        near = self._between(first.baseline - first.size / 2, first.baseline + first.size)
        lettered = filter(self._page.indices, near[:_MAX_RUNS])  # A space may be drawn by itself.
        earlier = [each for each in lettered if each.order < first.order]
        left = max((each for each in earlier if each.start < end - 1), key=_start, default=None)
        right = min((each for each in earlier if each.start >= end - 1), key=_start, default=None)
        for host in filter(None, (left, right)):
            a, b = (host.edges.right, first.start) if host is left else (end, host.start)
            is_shifted = _is_smaller(first, host) and any(_shift(first, host))
            if a - b > host.size * (0.3 if is_shifted else 0.1):  # An italic letter leans over.
                return None
            is_in_line = is_shifted or abs(host.baseline - first.baseline) < 0.1
            if (
                is_in_line
                and b - a < host.size / 2
                and not self.is_ruled_within(a, b, host.baseline)
            ):
                return host
        return None

    def _shifted(self) -> Iterator[tuple[Piece, Look]]:
        """Smaller text, or a number, that stands right beside other text and off its line."""
        spans: list[list[Piece]] = []
        for piece in self._page.pieces:
            if spans and _goes_on(spans[-1][-1], piece):
                spans[-1].append(piece)
            elif piece.is_level:
                spans.append([piece])
        shifted: set[Piece] = set()
        for before, after in pairwise(spans):
            small, large = (before, after) if before[0].size < after[0].size else (after, before)
            if small[0] in shifted or not any(look := _shift(small[0], large[0])):
                continue
            gap = _gap(small, large) / large[0].size
            if _is_smaller(small[0], large[0]):
                is_shifted = gap < 0.45
            else:
                is_shifted = gap < 0.2 and large[0] not in shifted and self._is_a_number(small)
            if is_shifted:
                shifted.add(small[0])
                yield from ((piece, look) for piece in small)

    def _is_a_number(self, span: list[Piece]) -> bool:
        text = "".join(self._page.text[at] for piece in span for at in self._page.indices(piece))
        return text.lstrip("-\u2212").isdigit()

    def _struck(self) -> Iterator[int]:
        """By a line through them that ends where they do, as a table's rule does not."""
        for line in (path.edges for path in self._paths if _is_a_line(path)):
            y = line.centre[1]
            near = self._between(y, y + _LARGEST_FONT_POINTS / 2)
            pieces = [each for each in near if 0.15 < (each.baseline - y) / (each.size or 1) < 0.48]
            if crossed := self._crossed(line, pieces):
                left = min(self._page.place(at).left for at in crossed)
                right = max(self._page.place(at).right for at in crossed)
                if max(left - line.left, line.right - right) < pieces[0].size:
                    yield from crossed
        for note, edges in self._page.annotations(pdfium.FPDF_ANNOT_STRIKEOUT):
            for area in list(self._areas(note)) or [edges]:
                yield from self._crossed(area, self._within(area))

    def _areas(self, note: Any) -> Iterator[Edges]:
        corners = pdfium.FS_QUADPOINTSF()
        for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(note)):
            pdfium.FPDFAnnot_GetAttachmentPoints(note, at, corners)
            xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
            yield self._page.turned(pdfium.FS_RECTF(min(xs), max(ys), max(xs), min(ys)))

    def _crossed(self, area: Edges, pieces: list[Piece]) -> list[int]:
        indices = (
            at for each in pieces if _meet(each.edges, area) for at in self._page.indices(each)
        )
        return [at for at in indices if area.left < self._page.place(at).centre[0] < area.right]

    def _between(self, top: float, bottom: float) -> list[Piece]:
        first, last = (bisect(self._downwards, y, key=_baseline) for y in (top, bottom))
        return self._downwards[first:last]

    def _within(self, area: Edges) -> list[Piece]:
        return [
            piece
            for piece in self._between(area.top, area.bottom + 5)
            if area.top < piece.baseline - piece.size / 3 < area.bottom and _meet(piece.edges, area)
        ]

    def _is_tiny(self, piece: Piece) -> bool:
        """Goes by the ink of its letters too, since some fonts have a size that means nothing."""
        _, _, top, bottom = piece.edges
        letters = (self._page.text[at].isalnum() for at in self._page.indices(piece))
        return bottom - top <= _TINY_POINTS and any(letters)

    def _is_faint(self, piece: Piece, behind: Colour) -> bool:
        """Or on a layer, which may be off. Over a picture it is kept: a scan's text is so."""
        return (
            _look_alike(piece.colour, behind)
            or pdfium.FPDFTextObj_GetTextRenderMode(piece.handle) in (3, 7)
            or any(map(_is_a_layer, piece.marks))
        ) and not any(each.edges.holds(*piece.edges.centre) for each in self._page.pictures)

    def _blank(self, index: int, piece: Piece) -> str:
        """Empty unless the page is of one shade where the character stands."""
        page, place = self._page.edges, self._page.place(index)
        scale = min(3, _MAX_PIXELS_ACROSS / max(page.right - page.left, page.bottom - page.top, 1))
        if self._picture is None:
            self._picture = self._page.page.render(scale, grayscale=True, may_draw_forms=False)
        top, bottom = place.top, place.bottom
        if piece.is_level:
            ink = self._page.ink(index)
            top = min(piece.baseline - 0.6 * piece.size, ink.centre[1])
            bottom = max(piece.baseline + 0.05 * piece.size, ink.centre[1])

        def pixels(start: float, end: float, count: int) -> range:
            return range(max(ceil(start * scale), 0), min(floor(end * scale), count))

        across = pixels(place.left - page.left, place.right - page.left, self._picture.width)
        shades: set[int] = set()
        for y in pixels(top - page.top, bottom - page.top, self._picture.height):
            row = y * self._picture.stride
            shades.update(self._picture.buffer[row + across.start : row + across.stop])
        if not shades or max(shades) - min(shades) > SAME_SHADE:
            return ""
        return BLACKED_OUT if max(shades) < 64 else NOTHING


@lru_cache(maxsize=256)
def _look_alike(ink: Colour, behind: Colour) -> bool:
    return contrast(ink, behind) * ink[3] / 255 <= SAME_SHADE


def _goes_on(last: Piece, piece: Piece) -> bool:
    return abs(last.baseline - piece.baseline) < 0.1 and abs(last.size - piece.size) < 0.1


def _follows(last: Piece, piece: Piece) -> bool:
    step = piece.start - last.start
    return step > -1 and (step < piece.size or piece.start - last.edges.right < piece.size)


def _is_smaller(piece: Piece, other: Piece) -> bool:
    return piece.size < 0.9 * other.size


def _shift(piece: Piece, beside: Piece) -> Look:
    size, rise = beside.size, beside.baseline - piece.baseline
    # The lines beside a drop capital are none of its subscripts.
    if not 0.45 * size < piece.size < 1.1 * size:
        return Look()
    least_drop = 0.07 if _is_smaller(piece, beside) else 0.18
    return Look(0.2 < rise / size < 0.8, least_drop < -rise / size < 0.65)


def _gap(some: list[Piece], others: list[Piece]) -> float:
    left = max(min(piece.edges.left for piece in span) for span in (some, others))
    return left - min(max(piece.edges.right for piece in span) for span in (some, others))


def _meet(a: Edges, b: Edges) -> bool:
    return a.left < b.right and b.left < a.right


def _is_a_line(path: Drawn) -> bool:
    left, right, top, bottom = path.edges
    return bottom - top < min(_THICKEST_LINE_POINTS, right - left)


def _is_upright(path: Drawn) -> bool:
    """Or is a frame, whose left side is."""
    left, right, top, bottom = path.edges
    return bottom - top > _THICKEST_LINE_POINTS and (
        right - left < _THICKEST_LINE_POINTS or not _is_filled(path)
    )


def _is_filled(path: Drawn) -> bool:
    fill, stroke = c_int(), c_int()
    return bool(pdfium.FPDFPath_GetDrawMode(path.handle, fill, stroke) and fill.value)


def _is_a_layer(mark: Any) -> bool:
    name = (pdfium.FPDF_WCHAR * 3)()
    pdfium.FPDFPageObjMark_GetName(mark, name, 6, c_ulong())
    return bytes(name) == "OC\0".encode("utf-16-le")
