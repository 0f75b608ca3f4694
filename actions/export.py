"""Between files and batches, for the commands and the service alike."""

from collections.abc import AsyncGenerator, Iterator
from typing import Any, BinaryIO

from pydantic_core import from_json

from ..sheets import Format, Layout, Row, Sheet, Writer
from ..store.batches import Details
from ..store.questions import Question
from ..store.records import Run
from ..store.store import Store

COLUMNS = ("answer", "status", "reason", "iterations", "tokens", "cost_usd", "seconds", "run_id")


def questions_in(sheet: Sheet) -> Iterator[Question]:
    return (Question(row.question, row.cells, row.expected) for row in sheet.rows())


def layout_of(details: Details) -> Layout:
    return Layout.loads(details.layout) if details.layout else Layout("jsonl", ("question",))


async def export(
    store: Store, batch_id: str, file: BinaryIO, format: Format
) -> AsyncGenerator[None]:
    """Write the batch as it stands. Yields now and then, so that the file can be sent on."""
    details = await store.batches.details(batch_id)
    added = [*COLUMNS, *details.fields, *["sources"] * details.cites, *["correct"] * details.graded]
    writer = Writer(file, format, layout_of(details), added)
    async for page in store.runs.all(batch_id):
        for run, question in page:
            writer.write(Row(question.text, question.cells), _values(run, details))
        yield
    writer.close()
    yield


def _values(run: Run, details: Details) -> list[Any]:
    values: list[Any] = [run.answer, run.status, run.reason, run.iterations, run.tokens]
    values += [run.cost_usd, run.seconds, run.id]
    if details.fields:
        values += map(_typed(run).get, details.fields)
    if details.cites:
        values.append("; ".join(run.sources))
    if details.graded:
        values.append(run.correct)
    return values


def _typed(run: Run) -> dict[str, Any]:
    """An agent's file may have gained its schema after this run had answered in plain words."""
    try:
        return {**from_json(run.answer or "")} if run.status == "succeeded" else {}
    except (ValueError, TypeError):
        return {}
