"""Reading a filled workbook again. Its rows and columns may have moved, so content tells which
is which."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO, TypeAlias

from ..cells import Cell, Record, in_full
from ..found import Place, RowRanges
from ..layout import Layout, Part, Row
from ..rules import answer_in
from ..workbook.worksheet import Book, Worksheet
from .seen import Review, Seen

_Grid: TypeAlias = dict[int, dict[int, str]]
"""The cells that are not blank, by row and then by column."""
_Keys: TypeAlias = dict[int, tuple[str, ...]]


def read_filled(
    file: BinaryIO, name: str, layout: Layout, rows: Mapping[str, Row], original: bytes
) -> Review:
    """Only the cells that askq fills. The caller must take all else to have changed."""
    old, new = Book(io.BytesIO(original), "The original workbook"), Book(file, name)
    asked = defaultdict[str, dict[int, str]](dict)
    for id, row in rows.items():
        place = layout.place(row)
        asked[place.sheet][place.row] = id
    review = Review()
    for part in layout.parts:
        title, where = part.sheet, f'{name}, sheet "{part.sheet}"'
        if title not in new.sheets:
            review.doubts.append(f"{where} was removed or renamed.")
            continue
        before, after = _typed(old.sheets[title]), _typed(new.sheets[title])
        names = before.get(part.header, {})
        if not (moved := _Moved.between(old.sheets[title], new.sheets[title], part, names)):
            review.doubts.append(f"{where}: its columns are no longer recognised.")
            continue
        now_at, lost = moved.rows(before, after), RowRanges()
        formulas, cells = new.sheets[title].outline.formula_rows, dict(new.sheets[title].records())
        old_cells = dict(old.sheets[title].records())
        for number, id in sorted(asked[title].items()):
            if (now := now_at.get(number)) is None:
                lost.add(number)
                continue
            texts, held, place = dict[str, str](), dict[str, str](), layout.place(rows[id])
            for target in place.targets:
                column = moved.columns[was := layout.column(title, target)]
                if now not in formulas.get(column, ()):  # That is no answer, and no empty cell.
                    texts[target] = _answer_at(cells[now], column, place, target)
                    held[target] = _answer_at(old_cells.get(number, ()), was, place, target)
            review.rows[id] = Seen(title, now, rows[id].question, texts, original=held)
        if lost:
            review.doubts.append(
                f"{where}: what was {lost.named('row')} is gone, reworded, "
                "or cannot be told from another row."
            )
    return review


def _answer_at(cells: Sequence[Cell], column: int, place: Place, target: str) -> str:
    [cell] = cells[column : column + 1] or [None]
    return _tidy(answer_in(cell, *place.takes(target)))


class _Moved:
    """Where the rows and columns of a sheet have gone."""

    def __init__(self, before: _Grid, after: _Grid, part: Part, columns: dict[int, int]) -> None:
        self._before, self._part = before, part
        self.after, self.columns = after, columns

    @classmethod
    def between(
        cls, old: Worksheet, new: Worksheet, part: Part, names: Mapping[int, str]
    ) -> "_Moved | None":
        """`names` are those of the header, by column."""
        before = _grid(old.records_below(0))
        now_named = dict[int, str]()
        if names:
            titles = Counter(names.values())
            rows = ((number, _texts(cells)) for number, cells in new.records())
            if not (found := next((r for r in rows if titles <= Counter(r[1].values())), None)):
                return None
            _, now_named = found
        after = _grid(new.records_below(0))
        places = defaultdict[str, list[int]](list)
        for at, text in now_named.items():
            places[text].append(at)
        shifts = {at: places[text].pop(0) - at for at, text in names.items()}
        has_grown = _last_column(after) > max(_last_column(before), *part.targets)
        columns: dict[int, int] = {}
        for at in (*part.asked, *part.targets):
            # A column with no name has moved as its neighbours have, if they agree.
            left = [0, *(shift for other, shift in shifts.items() if other <= at)][-1]
            right = [shift for other, shift in shifts.items() if other >= at][:1]
            if at in part.targets and (right != [left] if right else has_grown and not left):
                return None
            columns[at] = at + left
        return cls(before, after, part, columns)

    def rows(self, typed_before: _Grid, typed_after: _Grid) -> dict[int, int]:
        """Where each is now. One that cannot be told for sure is left out.

        A question may stand twice, so the rest of its row counts too, and then its position.
        """
        asked, targets = self._part.asked, self._part.targets
        now_asked, now_targets = ([self.columns[at] for at in each] for each in (asked, targets))
        by_question = _pairs(_only(self._before, asked), _only(self.after, now_asked))
        by_rest = _pairs(_without(typed_before, targets), _without(typed_after, now_targets))
        found = {old[0]: new[0] for old, new in by_rest + by_question if len(old) == len(new) == 1}
        if all(was == now for was, now in found.items()):
            found |= {number: number for old, new in by_question if old == new for number in old}
        claims = Counter(found.values())
        return {was: now for was, now in found.items() if claims[now] == 1}


def _only(grid: _Grid, columns: Sequence[int]) -> _Keys:
    return {number: tuple(row.get(at, "") for at in columns) for number, row in grid.items()}


def _without(grid: _Grid, columns: Sequence[int]) -> _Keys:
    return {n: tuple(row[at] for at in row if at not in columns) for n, row in grid.items()}


def _pairs(before: _Keys, after: _Keys) -> list[tuple[list[int], list[int]]]:
    """For each key, the rows that had it and the rows that have it."""
    groups = defaultdict[tuple[str, ...], tuple[list[int], list[int]]](lambda: ([], []))
    for side, keys in enumerate((before, after)):
        for number, key in keys.items():
            if any(key):
                groups[key][side].append(number)
    return list(groups.values())


def _grid(records: Iterable[Record]) -> _Grid:
    return {number: row for number, cells in records if (row := _texts(cells))}


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _texts(cells: Sequence[Cell]) -> dict[int, str]:
    texts = (_tidy(in_full(cell)) for cell in cells)
    return {at: text for at, text in enumerate(texts) if text}


def _typed(sheet: Worksheet) -> _Grid:
    """Without formulas, whose values change with the answers."""
    grid = _grid(sheet.records())
    for column, numbers in sheet.outline.formula_rows.items():
        for number in numbers:
            grid.get(number, {}).pop(column, None)
    return grid


def _last_column(grid: _Grid) -> int:
    return max((max(row) for row in grid.values()), default=0)
