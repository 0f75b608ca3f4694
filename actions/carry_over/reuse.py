"""Finding the batch that holds a file's answers, so that none is paid for twice.

docs/reuse.md has the rules.
"""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from ...agent.settings import Settings
from ...store.records import Batch
from ...store.store import Store
from ..answer_file import Rescued, last_written_to, out_name, take_edits
from ..errors import Refusal
from ..question_file import QuestionFile
from ..review import carry_edits, rows_answered
from ..steer import landed
from ..submit import submit_file
from .basis import Basis, Change
from .left_behind import LeftBehind
from .replaying import Replaying


class Choice(NamedTuple):
    batch: Batch
    """It is not running, unless it already was."""
    is_resumed: bool
    notes: list[str]
    """Whatever is kept in spite of a change, or will be paid for again."""
    replaced_id: str | None
    """Another batch, whose answers are now in OUT and will not be kept."""
    doubted_rows: str | None
    """The rows that are kept in spite of a change. Empty if there is no short way to name them."""
    rescued: Rescued


async def find_or_submit(
    store: Store,
    file: QuestionFile,
    basis: Basis,
    out: Path,
    *,
    fresh: bool,
    take_over: Callable[[str], Awaitable[None]],
) -> Choice:
    """The batch of this very file, or else a new one that has the answers to the same questions.

    `take_over` is called before an earlier batch is changed, and raises if someone attends it.
    """
    names, in_out = _names(file, basis, out), await last_written_to(store, out)
    named = [None if fresh else await store.batches.named(name) for name in names]
    changes = {id: await basis.since(store, await store.batches.get(id)) for id in named if id}
    exact, same, asked, written = [id if id and not changes[id].bar else None for id in named]
    same = same or exact
    is_resumed = bool(same and written in (same, None) and not changes[same].documents)
    left_behind = await LeftBehind.by(store, written, file) if written and not is_resumed else None
    older = await left_behind.usable(store, basis) if left_behind else {}
    changes |= older
    sources = [*filter(None, [same] if is_resumed else [written, *older, asked or same])]
    earlier = {id: changes[id] for id in sources if id == sources[0] or not changes[id].documents}
    for id in earlier:
        await take_over(id)
    rescued = await take_edits(store, out, in_out)

    replaying = Replaying(store, basis.index)
    if is_resumed:
        [id] = earlier
        await _resume(store, id, file, earlier[id])
    else:
        id = await _submit_after(store, file, earlier, replaying)
    if written and left_behind:
        await left_behind.hand_on(store, written, id)
    edits = await carry_edits(store, in_out, id) if in_out and in_out != id and not fresh else 0
    if file.submission.label:
        await store.batches.label(id, file.submission.label)
    await basis.keep_with(store, id)
    await store.batches.name(id, *names, out_name(out))

    batch, change = await store.batches.get(id), Change.of_all(earlier.values())
    bar = "--fresh was given" if fresh else next((c.bar for c in changes.values() if c.bar), "")
    replaced_id = in_out if in_out not in earlier else None
    notes = [_documents_note(replaying)] if change.documents else []
    if replaced_id:
        cause = bar or "The agent, model or prompt has changed"
        which = "an earlier batch" if is_resumed else "a new batch"
        notes.append(f"{cause}, so this is {which}, whose answers will replace those in {out}.")
    elif bar and not earlier:
        notes.append(f"{bar}, so this is a new batch, and every row is paid for.")
    elif earlier and not (is_resumed or change.documents):
        left = batch.total - batch.done
        before = {(await store.batches.details(each)).repeat for each in earlier}
        what = "The file" if before == {batch.settings.get("repeat", 1)} else "--repeat"
        notes.append(f"{what} has changed, and {_rows(left) if left else 'no row'} will be asked.")
    if edits:
        notes.append(f"What you edited in {_rows(edits)} is kept.")
    doubted_rows = None
    if change.code or change.params or change.is_unsure:
        count, rows = await rows_answered(store, id)
        if count:
            notes, doubted_rows = [*notes, *_doubts(change, count)], rows
    return Choice(batch, is_resumed, notes, replaced_id, doubted_rows, rescued)


async def _resume(store: Store, id: str, file: QuestionFile, change: Change) -> None:
    await store.batches.configure(id, _settings(file, change).changeable())
    await store.batches.retry(id, ["cancelled"])
    for name, content in file.submission.files.items():  # Its other sheets may have changed.
        if content != await store.files.get(id, name):
            await store.files.put(id, name, BytesIO(content))


async def _submit_after(
    store: Store, file: QuestionFile, earlier: dict[str, Change], replaying: Replaying
) -> str:
    settings = _settings(file, Change.of_all(earlier.values()))
    for id in earlier:
        await store.batches.pause(id)
        if not await landed(store, id):
            raise Refusal(f"{id} is now paused, but still has calls in flight. Try again.")
        # Its limits hold until they are changed, as they would if it were resumed.
        before = Settings.model_validate((await store.batches.get(id)).settings)
        settings = before.changeable().overlaid(settings)
    submission = replace(file.submission, settings=settings, paused=True)
    batch = await submit_file(store, file._replace(submission=submission))
    for id, change in earlier.items():
        await store.inherit(batch.id, id, replaying.vouch if change.documents else None)
        await store.batches.cancel(id)
    return batch.id


def _settings(file: QuestionFile, change: Change) -> Settings:
    """Leaving a parameter out is a change too, so the batch must lose it."""
    settings = file.submission.settings
    return Settings(params={}).overlaid(settings) if change.params else settings


def _documents_note(replaying: Replaying) -> str:
    causes = {
        "would now see other passages": replaying.differing,
        "cannot be checked, being pruned or on a fleet": replaying.unknown,
    }
    said = ", and ".join(f"{_rows(count)} that {why}" for why, count in causes.items() if count)
    if not said:
        return "The documents have changed, but no row would see other passages, so all are kept."
    return f"The documents have changed. askq asks again {said}, and keeps the rest."


def _doubts(change: Change, count: int) -> list[str]:
    kept = _rows(count, "finished row")
    doubts = {
        f"The tools' code has changed, and {kept} used the earlier code.": change.code,
        f"--param has changed, and {kept} used the old value.": change.params,
        f"askq cannot be sure that {kept} used the tools and documents that the workers have now:"
        " workers are or were absent, older, or unlike each other.": change.is_unsure,
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def _rows(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class _Names(NamedTuple):
    """Each stands for the last batch with this recipe and:"""

    setup: str
    """The same rows, tools and parameters, so that going back to those costs nothing."""
    file: str
    """The same rows, cell for cell."""
    questions: str
    answers_in_out: str


def _names(file: QuestionFile, basis: Basis, out: Path) -> _Names:
    questions, cells = hashlib.sha256(), hashlib.sha256(file.sheet.layout.dumps().encode())
    for row in file.sheet.rows():
        questions.update(to_json(row.question))
        cells.update(to_json(row[1:]))
        for more in (file.sheet.layout.earlier(row), file.attachments and file.attachments.of(row)):
            questions.update(to_json(more) if more else b"")
    cells.update(b"again" * (file.submission.settings.repeat - 1))
    made, parts = hashlib.sha256(to_json(basis.recipe)).hexdigest(), basis.parts
    asked = f"{made} {questions.hexdigest()}"
    rows = f"file {asked} {cells.hexdigest()}"
    setup = f"{rows} {parts.agent} {parts.tools} {parts.params}"
    return _Names(setup, rows, f"questions {asked}", f"{made} {out_name(out)}")
