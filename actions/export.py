"""A batch's rows and answers as a file."""

from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import from_json

from ..sheets import Format, Layout, Row, Writer, format_of, replacing
from ..store.batches import Details
from ..store.records import Run
from ..store.store import Store
from .errors import NotWritten

COLUMNS = ("answer", "status", "reason", "iterations", "tokens", "cost_usd", "seconds", "run_id")


def layout_of(details: Details) -> Layout:
    return Layout.loads(details.layout) if details.layout else Layout("jsonl", ("question",))


async def write_answers(store: Store, batch_id: str, out: Path) -> None:
    """Whole, or not at all."""
    try:
        with replacing(out) as file:
            async for _ in export(store, batch_id, file, format_of(out.name)):
                pass
    except (OSError, ValueError) as error:
        raise NotWritten(f"{out} was not written: {error}", batch_id) from None


async def export(
    store: Store, batch_id: str, file: BinaryIO, format: Format
) -> AsyncGenerator[None]:
    """Write the batch as it stands. Yields now and then, so that the file can be sent on."""
    details = await store.batches.details(batch_id)
    added = [*COLUMNS, *details.fields, *["sources"] * details.cites, *["correct"] * details.graded]
    added += ["tool_errors"] * details.has_tool_errors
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
    if details.has_tool_errors:
        values.append(run.tool_errors)
    return values


def _typed(run: Run) -> dict[str, Any]:
    """An agent's file may have gained its schema after this run had answered in plain words."""
    try:
        return {**from_json(run.answer or "")} if run.status == "succeeded" else {}
    except (ValueError, TypeError):
        return {}
