"""What people have said about single rows, carried from each batch of an answer file to the next.

That is an edit, the dropping of one, or a cancel. Of two batches' edits, the later holds.
"""

import asyncio
from collections.abc import Collection
from io import BytesIO
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic import TypeAdapter
from pydantic_core import to_json

from ...core.columns import in_order
from ...core.record import Record
from ...core.settings import Settings
from ...store.ids import run_id
from ...store.questions import Question
from ...store.records import Edit, Run
from ...store.row_keys import RowKey, RowKeys
from ...store.runs import NO_TIME
from ...store.store import Store
from .. import spelled_json
from ..export import fields_in

_FILE = "unplaced decisions"


class Decision(Record):
    key: RowKey
    question: str
    """Its digest, which covers the row's dropdowns."""
    is_cancelled: bool
    history: list[Edit]
    answer: str | None
    """None unless it is edited."""
    fields: list[str]
    """All those of the answer's type."""
    own: list[str]
    """Those that the person gave."""
    is_agents_type: bool
    model_answer: str | None
    is_outdated: bool


class Carried(NamedTuple):
    edits: int = 0
    outdated: int = 0
    unplaced: tuple[Decision, ...] = ()
    """The batch has no such row, or its answers have no such field. A later one may."""


async def decisions_in(
    store: Store, batch_id: str, only: Collection[str] | None = None
) -> list[Decision]:
    """All that the batch holds, or `only` those about some runs."""
    kept = await store.files.get(batch_id, _FILE) if only is None else None
    found = TypeAdapter(list[Decision]).validate_json(kept or "[]")
    cancelled = await store.batches.cancelled_singly(batch_id)
    if not (cancelled or await store.edits.exist(batch_id)):
        return found
    details, batch = await store.batches.details(batch_id), await store.batches.get(batch_id)
    keys = await RowKeys.of(store.runs, batch_id, details)
    is_agents_type = not (details.columns or Settings.model_validate(batch.settings).answer_type())
    async for page in store.runs.all(batch_id):
        rows = [(run, question) for run, question in page if only is None or run.id in only]
        histories = await asyncio.gather(*(store.runs.edits(run.id) for run, _ in rows))
        found += [
            Decision(
                key=keys.key(run.row),
                question=await _digest(store, run, question),
                is_cancelled=run.status == "cancelled" and run.row in cancelled,
                history=history,
                answer=run.answer if run.edited else None,
                fields=(fields := details.of_run(run.row).fields),
                own=_own_fields(run, history, fields),
                is_agents_type=is_agents_type,
                model_answer=run.model_answer,
                is_outdated=run.edited and "outdated" in run.needs_review,
            )
            for (run, question), history in zip(rows, histories, strict=True)
            if history or run.row in cancelled
        ]
    return found


async def carry(
    store: Store, decisions: list[Decision], batch_id: str, *, documents_differ: bool = False
) -> Carried:
    if not decisions:
        return Carried()
    details, batch = await store.batches.details(batch_id), await store.batches.get(batch_id)
    keys = await RowKeys.of(store.runs, batch_id, details)
    is_untold = not (details.fields or details.gate or {"fields", "schema"} & {*batch.settings})
    edits, outdated, unplaced = set[int](), set[int](), list[Decision]()
    order = in_order(details.columns) or range(details.width)
    placed = [(keys.find(decision.key), decision) for decision in decisions]
    # An edit marks those outdated that need it and are there before it.
    placed.sort(key=lambda each: order.index(((each[0] or 1) - 1) % details.width))
    for row, decision in placed:
        fields = details.of_run(row or 1).fields
        if is_untold and decision.is_agents_type:  # No worker has told a new batch that type.
            fields = decision.fields
        if not row or not _fits(decision, fields):
            decision.is_outdated |= documents_differ
            unplaced.append(decision)
            continue
        ids = [run_id(batch_id, row + turn) for turn in range(details.repeat)]
        id = next(iter([id for id in ids if await store.runs.edits(id)]), ids[0])
        await _Carrying(store, decision, fields, documents_differ).to(id)
        if decision.is_cancelled:
            await store.batches.cancel(id)
        if (run := await store.runs.get(id)).edited:
            edits.add(line := (row - 1) // details.width)
            outdated.update([line] * ("outdated" in run.needs_review))
    return Carried(len(edits), len(outdated), tuple(unplaced))


async def keep_unplaced(store: Store, batch_id: str, carried: Carried) -> None:
    await store.files.put(batch_id, _FILE, BytesIO(to_json(carried.unplaced)))


class _Carrying(NamedTuple):
    store: Store
    decision: Decision
    fields: list[str]
    documents_differ: bool

    async def to(self, id: str) -> None:
        edits, theirs = self.store.edits, self.decision.history
        ours = await self.store.runs.edits(id)
        if not (news := [edit for edit in theirs if edit not in ours]):
            return
        history = sorted([*ours, *news], key=lambda edit: edit.at)
        run, question = await self.store.runs.with_question(id)
        is_ended_by_edit = run.edited and run.status == "succeeded" and not run.model_answer
        if history[-1] not in news:
            await edits.note(id, history)
        elif self.decision.answer is not None:
            answer, own = self._refitted()
            is_outdated = self._is_outdated(run, await _digest(self.store, run, question), own)
            if is_outdated and own is not None and is_ended_by_edit:
                await edits.start_afresh(run, history, "", uuid4().hex)
            await edits.carry(id, history, answer, own, is_outdated=is_outdated)
        elif is_ended_by_edit:
            await edits.start_afresh(run, history, "", uuid4().hex)
        else:
            await (edits.drop if run.edited else edits.note)(id, history)

    def _is_outdated(self, run: Run, digest: str, own: list[str] | None) -> bool:
        """Whether what the person saw when they edited it may no longer hold."""
        decision, answer = self.decision, run.model_answer if run.edited else run.answer
        if decision.is_outdated or self.documents_differ:
            return True
        if decision.question != digest:
            return True
        return own is not None and decision.model_answer not in (None, answer)

    def _refitted(self) -> tuple[str, list[str] | None]:
        """The answer in this batch's type, and the person's fields unless those are all."""
        decision, fields, values = self.decision, self.fields, _values(self.decision)
        if not fields:
            return str(values.get("answer") or ""), None
        own = [name for name in fields if name in decision.own]
        answer = spelled_json.dumps({name: values.get(name) for name in fields})
        return answer, None if own == fields else own


async def _digest(store: Store, run: Run, question: Question) -> str:
    """An edited cell is not asked, so its stored question may be from before its inputs' edits."""
    if not question.parts:
        return question.digest.hex()
    columns = (await store.batches.details(run.batch_id)).columns
    place = (run.row - 1) % len(columns)
    ids = (run_id(run.batch_id, run.row - place + needed) for needed in columns[place].needs)
    answers = [each.answer for each in await asyncio.gather(*map(store.runs.get, ids))]
    made = question.made_from(columns, place, answers)
    return made.digest.hex() if made else ""


def _values(decision: Decision) -> dict[str, Any]:
    is_typed = decision.fields and fields_in(decision.answer)
    return spelled_json.loads(decision.answer or "") if is_typed else {"answer": decision.answer}


def _fits(decision: Decision, fields: list[str]) -> bool:
    given = (name for name in decision.own if _values(decision).get(name) not in (None, ""))
    return {*given} <= {*(fields or ["answer"])}


def _own_fields(run: Run, history: list[Edit], fields: list[str]) -> list[str]:
    if fields and history and history[-1].at == NO_TIME and run.model_answer:
        models, now = fields_in(run.model_answer), fields_in(run.answer)  # It was not recorded.
        return [name for name in fields if models.get(name) != now.get(name)] or fields
    return run.edited_fields or fields or ["answer"]
