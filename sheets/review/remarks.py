"""What a reviewer may add to a workbook beside its answers: comments, and words on the report."""

import io
import re
from collections.abc import Sequence
from typing import BinaryIO

from ..cells import filled, shown, text_of
from ..workbook.package import Package, explaining_damage
from ..workbook.report import report_columns
from ..workbook.worksheet import Worksheet
from .seen import Review, Seen

_COMMENTS = re.compile(r"(?i)comments?\d*\.xml$")


def has_new_comments(file: BinaryIO, name: str, original: bytes | None) -> bool:
    before = _comments(io.BytesIO(original), name) if original else set[str]()
    return not _comments(file, name) <= before


def read_report(sheet: Worksheet, added: Sequence[str], where: str, review: Review) -> None:
    """Its values go in `review.report`."""
    names, records = report_columns(added), sheet.records()
    if [*map(text_of, next(records, (0, ()))[1])] != names:
        return review.doubts.append(f"{where}: its columns were changed.")
    values: dict[str, dict[str, str]] = {}
    for number, cells in records:
        if filled(cells[len(names) :]):
            return review.doubts.append(f"{where}: something was added in row {number}.")
        row = dict(zip(names, map(shown, cells), strict=False))
        if (id := row.get("run_id", "")) not in values:
            review.report[id] = Seen(sheet.name, number, "", values.setdefault(id, {}))
        values[id][row.get("field", "")] = row.get("value", "")
    return None


def _comments(file: BinaryIO, name: str) -> set[str]:
    """Without their spaces, which a spreadsheet may change."""
    with explaining_damage(name):
        package = Package(file, name)
        return {
            "".join("".join(text.itertext("{*}t", "{*}text", with_tail=False)).split())
            for path in filter(_COMMENTS.search, package.zip.namelist())
            for text in package.parse(path).iter("{*}text")
        }
