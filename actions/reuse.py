"""Finding the batch that holds a file's answers, so that none is paid for twice."""

import hashlib
import socket
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic_core import to_json

from ..agent.settings import Settings
from ..sheets import Sheet
from ..store.records import Batch
from ..store.store import Store
from ..store.submitting import Submission
from .errors import Refusal
from .steer import landed
from .submit import submit_sheet


class Replaced(NamedTuple):
    """Another batch, whose answers are now in OUT."""

    batch_id: str
    cause: Literal["fresh", "recipe"]


class Choice(NamedTuple):
    batch: Batch
    """It is not running, unless it already was."""
    is_resumed: bool
    replaced: Replaced | None


async def find_or_submit(
    store: Store,
    sheet: Sheet,
    submission: Submission,
    recipe: list[object],
    out: Path,
    *,
    fresh: bool,
    take_over: Callable[[str], Awaitable[None]],
) -> Choice:
    """The batch of this very file, or else a new one that has the answers to the same questions.

    `recipe` is all that makes one batch's answers unlike another's. `take_over` is called before
    an earlier batch is changed, and raises if someone else is attending it.
    """
    names = _names(sheet, recipe, out)
    same, asked, written, in_out = [await store.batches.named(name) for name in names]
    if same and written in (same, None) and not fresh:
        id = same
        await take_over(id)
        await store.batches.configure(id, submission.settings.changeable())
        await store.batches.retry(id, ["cancelled"])
    else:
        earlier = [] if fresh else list(dict.fromkeys(filter(None, [written, asked])))
        for each in earlier:
            await take_over(each)
        id = await _submit_after(store, sheet, submission, earlier)
    await store.batches.name(id, *names)
    is_replacing = in_out and (fresh or in_out != written)
    replaced = Replaced(in_out, "fresh" if fresh else "recipe") if in_out and is_replacing else None
    return Choice(await store.batches.get(id), id == same, replaced)


def fleet_recipe(submission: Submission) -> list[object]:
    """The recipe, as far as it is known to someone who does not load the worker's files."""
    given = submission.settings.given()
    typed = given.get("schema") or given.get("fields")
    return [submission.agent, *map(given.get, ("model", "system", "critique")), typed]


async def last_written_to(store: Store, out: Path) -> str | None:
    """The batch whose answers this file holds."""
    return await store.batches.named(_out_name(out))


async def _submit_after(
    store: Store, sheet: Sheet, submission: Submission, earlier: list[str]
) -> str:
    settings = submission.settings
    for id in earlier:
        await store.batches.pause(id)
        if not await landed(store, id):
            raise Refusal(f"{id} is now paused, but still has calls in flight. Try again.")
        # Its limits hold until they are changed, as they would if it were resumed.
        before = Settings.model_validate((await store.batches.get(id)).settings)
        settings = before.changeable().overlaid(settings)
    batch = await submit_sheet(store, sheet, replace(submission, settings=settings, paused=True))
    for id in earlier:
        await store.inherit(batch.id, id)
        await store.batches.cancel(id)
    return batch.id


class _Names(NamedTuple):
    file: str
    """The same rows, cell for cell, with the same recipe: that batch is resumed."""
    questions: str
    """The same questions and recipe."""
    answers_in_out: str
    """The last batch that wrote this OUT with this recipe."""
    out: str
    """The last batch that wrote this OUT."""


def _names(sheet: Sheet, recipe: list[object], out: Path) -> _Names:
    questions, cells = hashlib.sha256(), hashlib.sha256(sheet.layout.dumps().encode())
    for row in sheet.rows():
        questions.update(to_json(row.question))
        cells.update(to_json(row[1:]))
    made = hashlib.sha256(to_json(recipe)).hexdigest()
    asked = f"{made} {questions.hexdigest()}"
    written = _out_name(out)
    return _Names(
        f"file {asked} {cells.hexdigest()}", f"questions {asked}", f"{made} {written}", written
    )


def _out_name(out: Path) -> str:
    return f"out {socket.gethostname()} {out.resolve()}"
