"""Finding a table's header, which may stand below a title or be missing."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from .cells import filled, text_of
from .columns import Wanted
from .table import Record

_ROWS_SEARCHED = 20


class Header(NamedTuple):
    number: int
    """Its line or row. 0 if the table has none."""
    columns: tuple[str, ...]
    fit: int
    width: int
    titles: int = 0

    @property
    def merit(self) -> tuple[int, ...]:
        """For choosing a separator. A wrong one finds a single column, or splits a later row."""
        return self.fit, self.width > 1, -self.number, self.width

    def notes(self, unit: str) -> list[str]:
        if not self.number:
            return [f"There is no header: the first {unit} reads like a question, and is asked."]
        if self.titles:
            return [f"The header is {unit} {self.number}. What stands above it is left out."]
        return []


def find_header(records: Iterable[Record], wanted: Wanted) -> Header | None:
    """The row that names the wanted columns, or else the likeliest. None if all are blank."""
    top = list(islice((record for record in records if filled(record[1])), _ROWS_SEARCHED))
    rows = [
        Header(
            number, tuple(text_of(c).strip() for c in cells), wanted.fit(cells), filled(cells), i
        )
        for i, (number, cells) in enumerate(top)
    ]
    if not rows:
        return None
    if named := [row for row in rows if row.fit and _stands_as_header(row, rows)]:
        return max(named, key=lambda row: (row.fit, row.width))
    first = rows[0]
    if first.width > 1:
        return first
    if _is_wide(rows[1:]):
        return next(row for row in rows if row.width > 1)
    if _is_sentence("".join(first.columns)):
        return Header(0, tuple(name and "question" for name in first.columns), fit=0, width=1)
    return first


def _stands_as_header(row: Header, rows: list[Header]) -> bool:
    """Whether only titles are above it. If not, it is data that holds a word like "question"."""
    above, below = rows[: row.titles], rows[row.titles + 1 :]
    if above and row.width == 1 and (row.fit < 2 or len(above) > 2):
        return False
    if any(other.fit for other in above) and not _is_wide(below):
        return False
    return all(
        other.width <= max(1, row.width // 2) or other.columns[0].startswith("#") for other in above
    )


def _is_wide(rows: list[Header]) -> bool:
    return 2 * sum(row.width > 1 for row in rows) > len(rows)


def _is_sentence(text: str) -> bool:
    return text.endswith((*"?.!。؟", "\N{FULLWIDTH QUESTION MARK}")) or len(text.split()) > 3
