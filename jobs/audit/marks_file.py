"""A sample as a file for a spreadsheet, and the marks and corrections in one that comes back."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from ...core.errors import Refusal
from ...sheets import Format
from ...sheets.cells import Json
from ...sheets.columns import fold, unclashed
from ...sheets.review.marked import ID, MARK, Marked, may_be_reformatted, read_marked, write_marked
from ...store.errors import Conflict
from ...store.store import Store
from ..export import fields_in
from . import marking
from .marking import DrawnRow, DrawnRows
from .records import Mark, Taken

_FIRST = ("sheet", "row", "column", "earlier", "question", "files", "answer")
_LAST = (MARK, "citations", "sources", "needs_review")
_OURS = (*_FIRST, *_LAST, ID, "sample")


def write(file: BinaryIO, format: Format, drawn: DrawnRows) -> None:
    """It has the marks so far, and after askq's columns those of the input."""
    fields = [*dict.fromkeys(name for row in drawn.items for name in _field_columns(row))]
    inputs = {at: name for at, name in enumerate(drawn.columns) if at != drawn.question_column}
    taken = {*map(fold, [*_OURS, *fields])}
    renamed = [f"input_{name}" if fold(name) in taken else name for name in inputs.values()]
    renamed = unclashed(renamed, [*_OURS, *fields])
    rows = [
        _values(row) | {name: row.cells[at] for name, at in zip(renamed, inputs, strict=True)}
        for row in drawn.items
    ]
    always = ("question", "answer", MARK, *fields)
    names = [n for n in (*_FIRST, *fields, *_LAST) if n in always or any(r[n] for r in rows)]
    write_marked(file, format, [*names, *renamed, ID, "sample"], rows)


def _values(row: DrawnRow) -> dict[str, Json]:
    return {
        "sheet": row.sheet,
        "row": row.file_row,
        "column": row.column,
        "earlier": "\n".join(f"{said.role}: {said.text}" for said in row.earlier),
        "question": row.question,
        "files": "; ".join(row.files),
        **_answer_cells(row, row.answer),
        MARK: None if row.right is None else "yes" if row.right else "no",
        "citations": "\n".join(map(str, row.citations)),
        "sources": "" if row.citations else "; ".join(row.sources),
        "needs_review": ", ".join(row.needs_review),
        ID: row.id,
        "sample": row.sample,
    }


def _field_columns(row: DrawnRow) -> dict[str, str]:
    """Each field's name, by that of its column."""
    names = [field.name for field in row.fields]
    return dict(zip(unclashed(names, _OURS), names, strict=True))


def _answer_cells(row: DrawnRow, answer: str | None) -> dict[str, Json]:
    values = fields_in(answer)
    return {"answer": answer} | {at: values.get(name) for at, name in _field_columns(row).items()}


async def read(
    store: Store,
    batch_id: str,
    file: BinaryIO,
    name: str,
    encoding: str | None = None,
) -> Taken:
    lines = await asyncio.to_thread(read_marked, file, name, encoding)
    return await take(store, batch_id, lines, name)


async def take(store: Store, batch_id: str, lines: Sequence[Marked], name: str) -> Taken:
    """A row that is gone or has no mark keeps the mark that it had."""
    places = marking.places_in(await marking.standing_in(store, batch_id))
    drawn = {row.id: row for row in (await marking.drawn_rows(store, batch_id)).items}
    has_had_others = any(each.number > 1 for each in (await store.audits.get(batch_id)).draws)
    marks: list[Mark] = []
    for line in lines:
        id, sample = line.text(ID), line.text("sample")
        sample = sample if sample.startswith("sample_") else None
        if has_had_others and not sample:
            raise Conflict(
                f"{line.where} has lost its `sample`, and {batch_id} has had more than one."
                " Write the file again, and keep that column."
            )
        correction = None
        if row := drawn.get(places[id][0] if id in places else ""):
            _check_question(line, row, drawn.values())
            correction = await _correction(store, line, row)
        if line.right is not None or correction is not None:
            right = bool(line.right)
            marks.append(Mark(run_id=id[:100], right=right, correction=correction, sample=sample))
    if not marks:
        raise Refusal(f"{name} has no marks. Write yes or no in the column {MARK}, and save it.")
    return await marking.mark(store, batch_id, marks)


def _check_question(line: Marked, row: DrawnRow, drawn: Iterable[DrawnRow]) -> None:
    if not line.text("question") or line.shows("question", row.question):
        return
    if any(line.text("question") == other.question.strip() for other in drawn):
        raise Refusal(
            f"{line.where} has the question of another {ID}, as when only some columns are sorted."
            "\nUndo that, or write the file again. Nothing has been taken from it."
        )


async def _correction(store: Store, line: Marked, row: DrawnRow) -> str | dict[str, Any] | None:
    """What the run has held before is none, since the file may be older than an edit."""
    cells = _answer_cells(row, row.answer)
    texts = {at: text for at in cells if (text := line.text(at))}
    changed = [at for at in texts if not line.shows(at, cells[at])]
    if changed and row.edited:
        for answer in (row.model_answer, *(edit.answer for edit in await store.runs.edits(row.id))):
            changed = [at for at in changed if not line.shows(at, _answer_cells(row, answer)[at])]
    if not changed:
        return None
    if line.right and (odd := [at for at in changed if may_be_reformatted(cells[at])]):
        raise Refusal(
            f'{line.where} is marked right, but has "{texts[odd[0]][:50]}" for {cells[odd[0]]}.\n'
            "If that is a correction, mark it no. If the spreadsheet did it, empty that cell."
        )
    fields = {name: texts[at] for at, name in _field_columns(row).items() if at in changed}
    if not fields:
        return texts["answer"]
    return (fields_in(texts["answer"]) if "answer" in changed else {}) | fields
