"""Telling the rows of an answer file apart by the input's own cells, where they have no run id."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..cells import Cell, in_full, text_of, value_of
from .seen import is_same, likeness

_MOST_COMPARED = 30
"""Of more rows that are alike, such as dates alone, only one that is unchanged is found."""


def is_kept(before: Cell, now: Cell, is_csv: bool) -> bool:
    text = text_of(now)
    return is_same(value_of(before), text, is_csv) or in_full(before) == text


def found_by_content(
    written: Sequence[Sequence[Cell]],
    now: Mapping[int, Sequence[Cell]],
    is_csv: bool,
    is_whole: bool,
) -> dict[int, int]:
    """For each place in `now`, that in `written`. One that cannot be told for sure is left out.

    Equal rows are told by their places, if the file `is_whole` and no row has moved.
    """
    alike = defaultdict[tuple[str, ...], dict[tuple[str, ...], list[int]]](dict)
    for place, cells in enumerate(written):
        for likenesses in {_likenesses(cells), tuple(likeness(in_full(cell)) for cell in cells)}:
            alike[likenesses].setdefault(_texts(cells), []).append(place)

    def groups_like(cells: Sequence[Cell]) -> list[list[int]]:
        groups = alike.get(_likenesses(cells), {})
        if len(groups) > _MOST_COMPARED:
            return [*filter(None, [groups.get(_texts(cells))])]
        return [places for places in groups.values() if are_kept(written[places[0]], cells)]

    def are_kept(before: Sequence[Cell], after: Sequence[Cell]) -> bool:
        return all(is_kept(*pair, is_csv) for pair in zip(before, after, strict=True))

    if is_whole:
        stayed = {at: at for at, cells in now.items() if are_kept(written[at], cells)}
        if not any(groups_like(cells) for at, cells in now.items() if at not in stayed):
            return stayed
    found = {place: groups_like(cells) for place, cells in now.items()}
    return {place: each[0][0] for place, each in found.items() if [*map(len, each)] == [1]}


def _texts(cells: Sequence[Cell]) -> tuple[str, ...]:
    return tuple(map(text_of, cells))


def _likenesses(cells: Sequence[Cell]) -> tuple[str, ...]:
    return tuple(map(likeness, _texts(cells)))
