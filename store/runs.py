"""Reading runs and their logs."""

import asyncio
import hashlib
import re
from bisect import bisect_left
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from ..agent.steps import End, Step, load_step
from ..core.reasons import REASONS
from . import marks
from .connection.link import Link, pairs
from .connection.notifications import Notifications
from .errors import UNREADABLE, Conflict, NotFound
from .ids import batch_key, locate_run, run_id
from .money import cost_in, usd
from .packing import lines_in, pack, unpack
from .questions import Question
from .records import Edit, Page, Run, Steps

PAGE_ROWS = 500
NO_TIME = datetime.fromtimestamp(0, UTC)

_NO_END = End.model_construct(status="failed", sources=[])


class Texts(NamedTuple):
    """A row as it is stored. It is parsed only on demand, since most are passed over."""

    row: int
    stored_question: bytes
    ending: bytes

    @property
    def stored(self) -> str:
        """It holds every text of the row, mostly as JSON, and more."""
        return (unpack(self.stored_question) + unpack(self.ending)).decode()

    @property
    def question(self) -> Question:
        return Question.loads(self.stored_question)

    @property
    def answer(self) -> str:
        if self.ending.startswith(b"="):
            return self.ending[1:].decode()
        return from_json(unpack(self.ending)).get("answer") or ""


class Runs:
    def __init__(self, link: Link, notifications: Notifications) -> None:
        self._link, self._notifications = link, notifications

    async def get(self, id: str) -> Run:
        return (await self.with_question(id))[0]

    async def wait(self, id: str, timeout_s: float | None = None) -> Run:
        """The run, once it has ended or the time is up."""
        loop = asyncio.get_running_loop()
        deadline = None if timeout_s is None else loop.time() + timeout_s
        with self._notifications.on(id, locate_run(id)[0]) as wakeup:
            while not (run := await self.get(id)).ended:
                if not await wakeup.wait(deadline and deadline - loop.time()):
                    return await self.get(id)
            return run

    async def page(
        self,
        batch_id: str,
        first_row: int = 1,
        limit: int = 100,
        statuses: Collection[str] = (),
        reasons: Collection[str] = (),
    ) -> Page[Run]:
        """In input order. The cursor is the next row. A page of very long rows may be short."""
        pattern = f"[-{marks.matching(statuses, reasons)}]" if statuses or reasons else "."
        while True:
            first_row, found = await self._read(batch_id, first_row, limit, pattern)
            if found or not first_row:
                items = [run for run, _ in found]
                return Page[Run](items=items, next=str(first_row) if first_row else None)

    async def all(self, batch_id: str) -> AsyncGenerator[list[tuple[Run, Question]]]:
        """Every row in input order, some at a time."""
        row = 1
        while row:
            row, found = await self._read(batch_id, row, PAGE_ROWS, ".")
            yield found

    async def texts(
        self,
        batch_id: str,
        row: int,
        letters: str,
        *,
        clue: str,
        among: Collection[int] | None = None,
    ) -> AsyncGenerator[tuple[list[Texts], int]]:
        """The rows with one of these marks, some at a time, and the row that is next or 0.

        It reads only their texts, and so is quick.
        Rows may be left out if they do not hold the `clue`, with its ASCII letters in any case.
        """
        how = {"batch": batch_key(batch_id), "pattern": f"[-{letters}]"}
        in_order = sorted(among or ())
        while row:
            at = bisect_left(in_order, row)
            if not (some := in_order[at : at + PAGE_ROWS]) and among is not None:
                yield [], 0
                return
            if not (found := await self._link.script("read.texts", first=row, among=some, **how)):
                raise NotFound(batch_id)
            row, flat, has_packed = found
            if not (has_packed or clue.encode() in b"".join(flat).lower()):
                flat = flat[:0]
            yield [*map(Texts, map(int, flat[::3]), flat[1::3], flat[2::3])], row

    async def doubted(self, batch_id: str) -> set[int]:
        """The rows that a person should look at."""
        sets = (f"{batch_key(batch_id)}:{name}" for name in ("needs_review", "tool_errors"))
        return {*map(int, await self._link.call("SUNION", *sets))}

    async def queued_rows(self, batch_id: str, *, without_duplicates: bool) -> list[int]:
        """Those that wait for a worker."""
        key, call = batch_key(batch_id), self._link.call
        letters = (await call("GET", f"{key}:marks") or b"").decode()
        twins = {*map(int, await call("HKEYS", f"{key}:twins"))} if without_duplicates else ()
        rows = (found.end() for found in re.finditer(f"[{marks.QUEUED}{marks.HELD}]", letters))
        return [row for row in rows if row not in twins]

    async def ended(
        self, batch_id: str, start: int = 0, limit: int = 100, wait_s: float = 0
    ) -> Page[Run]:
        """Runs in the order in which they ended, from the `start`th on, waiting for one if asked.

        The cursor is None once the batch has ended and all have been seen. A retried run can
        come twice, and the runs that a batch's cancellation ended do not come.
        """
        key, clock = batch_key(batch_id), asyncio.get_running_loop().time
        deadline = clock() + wait_s
        with self._notifications.on(batch_id, f"{batch_id}:ends") as wakeup:
            while True:
                state, entries = await asyncio.gather(
                    self._link.call("HGET", key, "state"),
                    self._link.call("LRANGE", f"{key}:ends", start, start + limit - 1),
                )
                if state in (None, b"draft", b"deleting"):
                    raise NotFound(batch_id)
                if entries or state != b"running" or not await wakeup.wait(deadline - clock()):
                    break
        ids = [run_id(batch_id, int(entry.split(b":")[1])) for entry in entries]
        runs = [run for run in await asyncio.gather(*map(self.get, ids)) if run.ended]
        is_last = state in (b"finished", b"cancelled") and len(entries) < limit
        return Page[Run](items=runs, next=None if is_last else str(start + len(entries)))

    async def steps(self, id: str, start: int = 0, limit: int = 200) -> Steps:
        """The cursor is the index of the next step."""
        await self.get(id)
        first, pruned, moved_to, entries = await self._link.script(
            "read.steps", run_id=id, first=start, final=start + limit
        )
        found = lines_in(entries)[max(start - first, 0) :]
        try:
            items = [load_step(each) for each in found[:limit]]
        except ValidationError:
            raise Conflict(UNREADABLE) from None
        return Steps(
            items=items,
            next=str(start + limit) if found[limit:] else None,
            pruned=pruned,
            moved_to=moved_to,
            edits=await self.edits(id),
        )

    async def all_steps(self, id: str) -> Steps:
        whole = await self.steps(id)
        while whole.next:
            page = await self.steps(id, int(whole.next))
            whole.items, whole.next = whole.items + page.items, page.next
        return whole

    async def edits(self, id: str) -> list[Edit]:
        """The oldest first. One of format 2 has no time, and so counts as the oldest of all."""
        history, answer = await self._link.call("HMGET", f"askq:{id}", "edits", "edit")
        if not history:
            return [] if answer is None else [Edit(at=NO_TIME, answer=answer.decode())]
        return _in_order(history)

    async def follow(
        self, id: str, start: int = 0, idle_s: float | None = None
    ) -> AsyncGenerator[tuple[int, Step] | Run | None]:
        """Each step with its index as it is taken, and last the ended run.

        With `idle_s`, None is yielded whenever that long has passed in silence.
        """
        with self._notifications.on(id, locate_run(id)[0]) as wakeup:
            while True:
                run = await self.get(id)
                page = await self.steps(id, start)
                start = max(start, page.pruned)
                for step in page.items:
                    yield start, step
                    start += 1
                if page.next:
                    continue
                if run.ended:
                    yield run
                    return
                if not await wakeup.wait(idle_s):
                    yield None

    async def with_question(self, id: str) -> tuple[Run, Question]:
        batch_id, row = locate_run(id)
        with suppress(NotFound):
            if found := (await self._read(batch_id, row, 1, "."))[1]:
                return found[0]
        raise NotFound(id)

    async def each(self, batch_id: str, rows: Collection[int]) -> dict[int, tuple[Run, Question]]:
        """By their rows. Neighbours are read together."""

        async def stretch(row: int) -> list[tuple[Run, Question]]:
            found, end = list[tuple[Run, Question]](), next(n for n in count(row) if n not in rows)
            while 0 < row < end:
                row, some = await self._read(batch_id, row, min(end - row, PAGE_ROWS), ".")
                found += some
            return found

        stretches = await asyncio.gather(*(stretch(row) for row in rows if row - 1 not in rows))
        runs = {run.row: (run, question) for each in stretches for run, question in each}
        if missing := [row for row in rows if row not in runs]:
            raise NotFound(run_id(batch_id, missing[0]))
        return runs

    async def _read(
        self, batch_id: str, row: int, limit: int, pattern: str
    ) -> tuple[int, list[tuple[Run, Question]]]:
        found = await self._link.script(
            "read.runs", batch=batch_key(batch_id), first=row, limit=limit, pattern=pattern
        )
        if not found:
            raise NotFound(batch_id)
        next_row, runs, metadata, names = found
        columns: list[str] = from_json(names or "[]")
        return next_row, [_run(batch_id, each, metadata, columns) for each in runs]


async def unbundle(link: Link, id: str) -> None:
    """Before a run is queued again. A worker could read the bundle, but the ids of waves' lines and
    of spans, and the count of pruned steps, take an entry's place in the log for its step's."""
    if await link.call("HEXISTS", f"askq:{id}", "bundled"):
        steps = [*map(pack, lines_in([await link.call("LINDEX", f"askq:{id}:log", 0)]))]
        batch_id, row = locate_run(id)
        await link.script("shrink.unbundle", batch=batch_key(batch_id), row=row, steps=steps)


def value_of(row: int, mark: bytes, ending: bytes, fields: list[bytes]) -> str | None:
    """A run's, as a person may have left it."""
    return _run("batch_", [row, mark, b'[""]', ending, fields], None, ())[0].value


def _run(
    batch_id: str, found: list[Any], metadata: bytes | None, columns: Sequence[str]
) -> tuple[Run, Question]:
    row, mark, fields = int(found[0]), found[1].decode(), pairs(found[4])
    question = Question.loads(found[2])
    end = End.model_validate_json(unpack(found[3])) if found[3] else _NO_END
    status, reason = marks.MARKS[mark]
    error = REASONS[reason].words if reason == "input_missing" else end.error
    if status != "succeeded" and fields.get("stand_in"):
        end = End.model_validate_json(unpack(fields["stand_in"]))
    tool_errors = int(fields.get("tool_errors", 0))
    run = Run(
        id=run_id(batch_id, row),
        batch_id=batch_id,
        row=row,
        column=columns[(row - 1) % len(columns)] if columns else None,
        status=status,
        reason=reason,
        question=question.text,
        answer=end.answer,
        error=error,
        sources=end.sources,
        correct={marks.CORRECT: True, marks.INCORRECT: False}.get(mark),
        iterations=int(fields.get("iterations", 0)),
        tokens=int(fields.get("tokens", 0)),
        cost_usd=cost_in(fields),
        lost_usd=usd(fields.get("lost", 0)),
        search_usd=usd(fields.get("fees", 0)),
        seconds=round(float(fields.get("seconds", 0)) + int(fields.get("waited_ms", 0)) / 1000, 3),
        worker=fields.get("worker", b"").decode() or None,
        tool_errors=tool_errors,
        citations=end.citations,
        pages_read_on=end.pages_read_on,
        needs_review=end.needs_review or ["tool_errors"] * bool(tool_errors),
        pruned="pruned" in fields,
        score=float(fields["score"]) if "score" in fields else None,
        judge_reason=fields.get("judge_reason", b"").decode() or None,
        metadata=from_json(metadata) if metadata else {},
        model=end.model or None,
        model_role=end.role if end.model else None,
    )
    if "stale" in fields and status == "succeeded":
        run.needs_review = [*run.needs_review, "outdated"]
    if "edit" in fields:
        run = _edited(run, end, fields)
        # The workbook may have gained its validation since.
        run.needs_review += ["invalid"] * bool(question.misfit(run.answer or ""))
    seen = fields.get("edits", b"") + to_json(run.answer)
    run.version = hashlib.blake2b(seen, digest_size=8).hexdigest()
    return run, question


def _edited(run: Run, end: End, fields: dict[str, bytes]) -> Run:
    """From the run as the model has left it."""
    answer, is_outdated = fields["edit"].decode(), "outdated" in fields
    run.edited, run.edited_fields = True, from_json(fields.get("edit_fields", "null"))
    if history := fields.get("edits"):
        run.edited_by = _in_order(history)[-1].by
    if end.edited:
        failure = fields.get("model_mark")
        run.model_status = marks.MARKS[failure.decode()][0] if failure else None
    elif end is not _NO_END:
        run.model_status = end.status
        run.model_answer = end.answer if end.status == "succeeded" else None
    doubts: list[str] = []
    if is_outdated and run.edited_fields is not None and run.model_answer:
        own = {name: from_json(answer).get(name) for name in run.edited_fields}
        answer, doubts = to_json(from_json(run.model_answer) | own).decode(), run.needs_review
    if not _says_the_same(answer, run.model_answer):  # The evidence is for the model's answer.
        run.sources, run.citations, run.pages_read_on = [], [], None
    run.answer, run.needs_review = answer, doubts + ["outdated"] * is_outdated
    return run


def _in_order(history: bytes) -> list[Edit]:
    return sorted(map(Edit.model_validate_json, history.splitlines()), key=lambda edit: edit.at)


def _says_the_same(answer: str, other: str | None) -> bool:
    try:
        return answer == other or from_json(answer) == from_json(other or "")
    except ValueError:
        return False
