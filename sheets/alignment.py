"""Whether an option means the same column on each of the sheets that are read together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..core.errors import Refusal
from ..core.words import the
from .cells import letter_of
from .columns import Wanted, fold
from .scan import Scan

_Header = tuple[str, int] | None


def alignment_notes(wanted: Wanted, scans: Sequence[Scan]) -> Iterator[str]:
    """Of columns whose headers differ. Refuses one that plainly stands elsewhere on a sheet."""
    for name, given in () if the.into in wanted.given_for_each else wanted.targets.items():
        places = {scan: scan.picked.targets[name] for scan in scans}
        role = _Role(f'{wanted.name}: "{name}" would go', places)
        role.check(the.into, given)
        yield from role.notes()
    if given := wanted.expected:
        places = {scan: at for scan in scans if (at := scan.picked.expected) is not None}
        role = _Role(f"{wanted.name}: The expected answers would be", places)
        role.check(the.expected, given)
        yield from role.notes()
    # Each sheet has a note of its own on its questions' header.
    if (given := wanted.column) and the.column not in wanted.given_for_each:
        places = {scan: scan.picked.asked[0] for scan in scans}
        _Role(f"{wanted.name}: The questions would be", places).check(the.column, given)


class _Role:
    """The column that serves one purpose, on each sheet."""

    def __init__(self, what: str, places: Mapping[Scan, int]) -> None:
        self._what, self._places = what, places
        self._headers = {scan: _numbered(scan.columns) for scan in places}
        self._first_under: dict[_Header, Scan] = {}
        for scan, at in places.items():
            self._first_under.setdefault(self._headers[scan][at], scan)

    def check(self, option: str, given: str) -> None:
        if len(self._first_under) < 2:
            return
        as_header = (fold(given), 1)
        named = self._first_under.get(as_header)
        for scan, at in self._places.items():
            if named and self._headers[scan][at] != as_header:
                raise self._refusal(option, named, scan, f'no column named "{given[:60]}"')
            for other, header in enumerate(self._headers[scan]):
                if header and other != at and (model := self._first_under.get(header)):
                    has = f'"{scan.columns[other][:60]}" in column {letter_of(other)}'
                    raise self._refusal(option, model, scan, has)

    def notes(self) -> Iterator[str]:
        if len(self._first_under) > 1:
            yield f"{self._what} {', but '.join(map(self._under, self._first_under.values()))}."

    def _refusal(self, option: str, model: Scan, scan: Scan, has: str) -> Refusal:
        return Refusal(
            f"{self._what} {self._under(model)}, but {self._under(scan)}, which has {has}.\n"
            f"Give {option} a header that each sheet has once"
            + ("." if option == the.expected else f", or repeat it for each {the.sheet}.")
        )

    def _under(self, scan: Scan) -> str:
        at = self._places[scan]
        words = f'"{scan.columns[at][:60]}"' if scan.columns[at] else "no header"
        if (header := self._headers[scan][at]) and header[1] > 1:
            words += f" number {header[1]}"
        return f'under {words} on sheet "{scan.table.sheet}"'


def _numbered(columns: Sequence[str]) -> list[_Header]:
    """Each header with its count so far, since the second "Comment" is not the first."""
    seen, found = Counter[str](), list[_Header]()
    for name in map(fold, columns):
        seen[name] += 1
        found.append((name, seen[name]) if name else None)
    return found
