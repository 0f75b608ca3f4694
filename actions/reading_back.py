"""Finding the answers that a person has changed in a file, and making them the runs' own."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from ..sheets import Row, RowRanges, Seen, format_of, read_back
from ..store.records import Run
from ..store.store import Store
from .export import WORKBOOK, Columns, fields_in
from .review import Kinds, with_changes
from .written import Values, Writing, Written, outdated, rows_written, stamps_written

_NOT_AN_ANSWER = "a cell of askq's own was changed, and not only an answer"
_OLDER = "askq cannot tell an edit from an answer that it wrote earlier"


class Reading(NamedTuple):
    edited: set[str]
    """The ids of the runs."""
    doubts: list[str]
    as_it_is: Writing
    """The file with those edits, so that none is taken twice."""


async def read_edits(
    store: Store, batch_id: str, out: Path, name: str, written: Written | None
) -> Reading:
    """`written` is kept under `name`. An earlier askq kept none: it wrote the runs as they were."""
    columns = await Columns.of(store, batch_id, format_of(out.name))
    found = [pair async for page in store.runs.all(batch_id) for pair in page]
    about = (written or Written.describing(columns)).model_copy(update={"edited": []})
    writing = Writing(columns, about)
    rows = {run.id: Row(question.text, question.cells) for run, question in found}
    original = await store.files.get(batch_id, WORKBOOK)
    with out.open("rb") as file:
        review = read_back(file, out.name, columns.layout, about.added, rows, original=original)
    then = await rows_written(store, batch_id, name, written) if written else []
    earlier = outdated(await stamps_written(store, batch_id, name), len(found))
    kinds, edited = await Kinds.of(store, batch_id), set[str]()
    doubtful = defaultdict[tuple[str, str], list[int]](list)

    for run, question in found:
        now = {key: value for key, value in writing.values(run).items() if key in about.names}
        wrote, seen = then[run.row - 1] if then else now, review.rows.get(run.id)
        # Redis may not have heard of askq's last writing, so what the run holds is no edit either.
        changes = seen.edits(wrote) if seen and seen.edits(now) else {}
        if seen and changes:
            answers = {key: text for key, text in changes.items() if key in about.answers}
            if _may_be_older(seen, changes, wrote, about, earlier):
                doubtful[seen.sheet, _OLDER].append(seen.row)
            else:
                answer = _answer(run, answers, about, columns.fields, kinds) if answers else None
                if answer is not None:
                    await store.edits.set(run.id, question, answer, columns.fields)
                    edited.add(run.id)
                    wrote = wrote | answers
                if answer is None or answers != changes:
                    doubtful[seen.sheet, _NOT_AN_ANSWER].append(seen.row)
        writing.add(run.question, wrote, is_edited=run.id in edited)

    about.edited += written.edited_but_for(about) if written else []
    doubts = [_doubt(out, sheet, numbers, why) for (sheet, why), numbers in doubtful.items()]
    return Reading(edited, [*review.doubts, *doubts], writing)


def _may_be_older(
    seen: Seen, changes: dict[str, str], wrote: Values, written: Written, earlier: set[bytes]
) -> bool:
    """A spreadsheet that was open while askq wrote the file saves the older answers over it."""
    if not changes.keys() & written.answers.keys():
        return False
    if "status" in changes and "status" not in written.answers:
        return True
    return written.stamp(seen.question, wrote | changes) in earlier


def _answer(
    run: Run, texts: dict[str, str], written: Written, fields: list[str], kinds: Kinds
) -> str | None:
    """None if a typed answer was replaced by something that has not its fields."""
    if not fields:
        return texts.get("answer")
    changes: dict[str, Any] = {}
    for key, text in texts.items():
        if field := written.answers[key]:
            changes[field] = kinds.value(field, text, run)
        elif (whole := fields_in(text)) and whole.keys() <= {*fields}:
            changes = whole | changes
        else:
            return None
    return with_changes(run, fields, changes)


def _doubt(out: Path, sheet: str, numbers: list[int], why: str) -> str:
    rows = RowRanges()
    for number in sorted(numbers):
        rows.add(number)
    where = f'{out.name}, sheet "{sheet}"' if sheet else out.name
    return f"{where}, {rows.named('row')}: {why}."
