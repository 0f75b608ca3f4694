"""`askq run`: find or make the file's batch, stay with it, and write the answers."""

import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from ..actions.export import questions_in
from ..actions.reuse import Names, names_for
from ..agent.settings import Settings
from ..agent.transcript import dollars
from ..local.locks import locked
from ..local.own_worker import new_origin
from ..local.session import session
from ..sheets import Sheet, check_output
from ..store.records import Batch
from ..store.submitting import Submission
from . import option_values, sampling
from .exit_codes import Exit, Refusal
from .follow_batch import attend, landed, owning
from .options import Columns, Limits, Place, Recipe, Work
from .output import write_answers
from .summary import summary
from .terminal import count, duration, show, tell


@dataclass
class RunCommand:
    file: str
    given_out: Path | None
    columns: Columns
    recipe: Recipe
    limits: Limits
    work: Work
    place: Place
    keep_days: float | None

    async def run(self, sample: int | None, fresh: bool) -> Exit:
        self._settings = option_values.settings(self.limits, self.recipe)
        async with AsyncExitStack() as self._stack:
            sheet = option_values.sheet(self.file, self.columns)
            self._out = self._checked_out(sheet)
            self._origin, recipe = new_origin(
                self.work, self.place, self.recipe.agent, self._settings, self._out
            )
            self._here = await self._stack.enter_async_context(
                session(self.place, starts_work=True)
            )
            batch = await self._batch_for(sheet, names_for(sheet, recipe, self._out), fresh)
            return await self._answer(batch, sample)

    def _checked_out(self, sheet: Sheet) -> Path:
        source = None if self.file == "-" else Path(self.file)
        ending = f"answers.{sheet.layout.format}"
        out = self.given_out or (source.with_suffix(f".{ending}") if source else Path(ending))
        check_output(out, source)
        return out

    async def _batch_for(self, sheet: Sheet, names: Names, fresh: bool) -> Batch:
        batches = self._here.store.batches
        async with AsyncExitStack() as stack:
            if self._origin:  # Or two commands started together would each make a batch.
                await stack.enter_async_context(locked(self.place.home, "choosing", 600))
            same, asked, written, replaced = [await batches.named(name) for name in names]
            if same and written in (same, None) and not fresh:
                id = await self._resumed(same)
            else:
                earlier = [] if fresh else list(dict.fromkeys(filter(None, [written, asked])))
                id = await self._submitted(sheet, earlier)
            await batches.name(id, *names)
        self._is_resumed = id == same
        if replaced and (fresh or replaced != written):
            why = "--fresh was given" if fresh else "The agent, model or prompt has changed"
            tell(
                f"{why}, so this is {'an earlier' if id == same else 'a new'} batch, whose answers"
                f" will replace those in {self._out}. To get those back:"
                f" {self._here.command(f'results {replaced} -o FILE')}"
            )
        if self._origin:
            await batches.set_origin(id, self._origin.dumps())
        return await batches.get(id)

    async def _resumed(self, id: str) -> str:
        batches = self._here.store.batches
        owner = await self._take_over(id, self._stack)
        if self._origin:
            self._origin.worker.owner = owner
        await batches.configure(id, self._settings.changeable())
        await batches.retry(id, ["cancelled"])
        return id

    async def _submitted(self, sheet: Sheet, earlier: list[str]) -> str:
        store, settings = self._here.store, self._settings.given()
        owner = self._origin and self._origin.worker.owner
        await self._stack.enter_async_context(owning(self._here, owner, 0))
        async with AsyncExitStack() as stack:
            for id in earlier:
                await self._take_over(id, stack)
                await store.batches.pause(id)
                if not await landed(store, id):
                    raise Refusal(f"{id} is now paused, but still has calls in flight. Try again.")
                # Its limits hold until they are changed, as they would if it were resumed.
                before = Settings.model_validate((await store.batches.get(id)).settings)
                settings = before.changeable().given() | settings
            submission = Submission(
                agent=self.recipe.agent,
                settings=Settings.model_validate(settings),
                name=Path(self.file).name,
                layout=sheet.layout.dumps(),
                graded=bool(self.columns.expected),
                owner=owner,
                paused=True,
                keep_days=self.keep_days,
            )
            batch = await store.submit(questions_in(sheet), submission)
            for id in earlier:
                await store.inherit(batch.id, id)
                await store.batches.cancel(id)
        return batch.id

    async def _take_over(self, id: str, stack: AsyncExitStack) -> str | None:
        owner = (await self._here.store.batches.details(id)).owner
        if not await stack.enter_async_context(owning(self._here, owner, 2)):
            raise Refusal(
                "Another askq command is answering these questions. Stop it first, or watch it:"
                f" {self._here.command(f'status {id}')}"
            )
        return owner

    async def _answer(self, before: Batch, sample: int | None) -> Exit:
        here, started = self._here, time.monotonic()
        rows = sampling.spread(sample, before.total) if sample else []
        kept = f", {before.done:,} of them already answered" if before.done else ""
        tell(f"{before.id}: {count(before.total, 'question')}{kept}.")
        if rows:
            await here.store.batches.sample(before.id, rows)
        else:
            await here.store.batches.resume(before.id)
        batch, code = await attend(here, before.id, self._origin)
        await write_answers(here, batch.id, self._out)

        runs = await sampling.sampled_runs(here, batch, rows)
        is_sample = bool(runs) and all(run.ended for run in runs)
        if is_sample:
            show(sampling.shown(runs))
            show(await sampling.projection(here, batch, self._origin, runs))
            code = Exit.OK if all(run.status == "succeeded" for run in runs) else Exit.SOME_FAILED
        show(await summary(here, batch))
        if before.done:
            show(_savings(before, batch, "unfinished" if self._is_resumed else "new or changed"))
        if not batch.ended and (is_sample or code == Exit.INTERRUPTED):
            show(f"Or run the same command again{' without --sample' * is_sample}.")
        show(f"Wrote {self._out} in {duration(time.monotonic() - started)}.")
        return code


def _savings(before: Batch, after: Batch, others: str) -> str:
    kept, left = f"Kept {count(before.done, 'earlier answer')}", before.total - before.done
    if not left:
        return f"{kept}, and paid nothing."
    paid = None if after.cost_usd is None else after.cost_usd - (before.cost_usd or 0)
    answered = count(after.done - before.done, f"{others} question")
    return f"{kept}, and paid only for {answered} ({dollars(paid)})."
