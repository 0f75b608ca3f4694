"""Whatever a person does to a grid, in any order, it comes to what a plain recomputation gives.

No cell is asked with a stale or missing input, no question is paid for twice, no edit starts
spending, and the plan says beforehand what is asked. Only Celery's delivery is left out.
"""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import pytest

from askq.core.settings import Settings
from askq.jobs import review, steer
from askq.jobs.plan import plan
from askq.jobs.submit import submit
from askq.store.errors import Conflict
from tests.jobs.test_inheritance_machine import rig_for
from tests.model_server import error

# In the file's order, which is not that of their needs. d needs a in two ways.
ASKS = {
    "c": "C{v} <{b}>",
    "a": "A{v} {x}",
    "b": "B{v} <{a}>",
    "d": "D{v} <{a}> <{c}>",
    "e": "E{v} {x}",
}
NEEDS = {"a": "", "b": "a", "c": "b", "d": "ac", "e": ""}
WHEN = "'odd' in a"
ROWS = ["odd 1", "even 2", "odd 3", "odd 5", "even 6"]


class Machine:
    def __init__(self, seed, desk, model):
        self.random, self.desk, self.model = random.Random(seed), desk, model
        self.store, self.rig, self.id = desk.store, None, None
        self.rows, self.names = ROWS[:3], [*"cab"]
        self.versions, self.systems = dict.fromkeys(ASKS, 0), dict.fromkeys(ASKS, "Be brief.")
        self.edits, self.is_touched, self.did = {}, False, []
        self.may_repeat = Counter()

    def ask(self, name):
        return ASKS[name].replace("{v}", str(self.versions[name]))

    async def step(self):
        changes = [self.change_question, self.change_system, self.change_rows, self.change_columns]
        action = self.random.choice([*changes, self.edit, self.redo, self.cancel, self.fail])
        self.did.append(action.__name__)
        with suppress(Conflict):
            await action()
        if self.random.random() < 0.3:  # It is interrupted.
            await self.submit()
            runs = await self.desk.bench.feed(self.rig.member, 3)
            await asyncio.gather(*map(self.rig.attempts.attempt, runs))
            await steer.pause(self.store, self.id)
        else:
            await self.run()

    async def submit(self):
        columns = {n: {"ask": self.ask(n), "system": self.systems[n]} for n in self.names}
        columns["b"]["when"] = WHEN
        self.desk.questions(*([x, "-"] for x in self.rows), header=("x", "y"))
        file = self.desk.read(job={"columns": columns})
        planned = await plan(file, self.store, out=self.desk.out)
        self.preview = await planned.preview(file)
        self.id = (await submit(planned)).batch.id

    async def run(self):
        await self.submit()
        before = self.model.stats().calls
        await self.rig.work()
        assert self.is_touched or self.model.stats().calls - before <= self.preview.left
        if await steer.retry(self.store, self.id, [], Settings()):
            await self.rig.work()
        assert (await self.store.batches.get(self.id)).status == "finished"
        await self.check()

    async def change_question(self):
        self.versions[self.random.choice(self.names)] ^= 1

    async def change_system(self):
        self.systems[self.random.choice(self.names)] = self.random.choice(["Be brief.", "Be kind."])

    async def change_rows(self):
        self.rows = self.random.sample(ROWS, self.random.randint(1, 4))

    async def change_columns(self):
        self.names = self.random.sample(
            names := self.random.choice(["ab", "abcd", "abcde"]), len(names)
        )

    async def cells(self):
        runs = (await self.store.runs.page(self.id)).items
        return {(self.rows[(run.row - 1) // len(self.names)], run.column): run for run in runs}

    async def a_cell(self):
        return self.random.choice([*(await self.cells()).items()])

    async def edit(self):
        place, run = await self.a_cell()
        self.edits[place] = f"mine {self.random.choice(['odd', 'even'])} {len(self.did)}"
        self.is_touched, before = True, self.model.stats().calls
        await review.edit(self.store, run.id, self.edits[place])
        await self.rig.work()
        assert self.model.stats().calls == before, "an edit has spent"
        for (x, name), cell in (cells := await self.cells()).items():
            if (
                cell.status == "succeeded"
                and not cell.edited
                and "outdated" not in cell.needs_review
            ):
                assert self.question(x, name, cells) == (cell.answer and cell.question), "unmarked"

    async def redo(self):
        place, run = await self.a_cell()
        await review.redo(self.store, [run.id], f"Note {len(self.did)}.")
        self.is_touched = True
        if self.edits.pop(place, None):
            self.may_repeat[run.question] += 1

    async def cancel(self):
        await steer.cancel(self.store, self.random.choice([self.id, (await self.a_cell())[1].id]))

    async def fail(self):
        """A new row's first cell, once."""
        self.rows = [*self.rows[:3], x := f"odd {len(self.did)}0"]
        question = self.ask("a").format(x=x)
        self.model.script(
            question, error(400, "The maximum context length is 8."), f"Answer to: {question}"
        )

    def question(self, x, name, cells):
        """None if it is to be left empty."""
        inputs = {each: cells[x, each].answer for each in NEEDS[name]}
        if None in inputs.values() or (name == "b" and "odd" not in inputs["a"]):
            return None
        return self.ask(name).format(x=x, **inputs)

    async def check(self):
        for (x, name), cell in (cells := await self.cells()).items():
            assert cell.status == "succeeded"
            if mine := self.edits.get((x, name)):
                assert cell.answer == mine, "an edit was lost"
            elif question := self.question(x, name, cells):
                assert (cell.question, cell.needs_review) == (question, []), "it is stale"
                assert cell.answer.startswith(f"Answer to: {question}")
            else:
                assert (cell.answer, cell.reason) == (None, "skipped")
        sent = zip(self.model.ledger(), self.model.requests(), strict=True)
        paid = Counter(
            (r["messages"][0]["content"], e.question) for e, r in sent if e.status == 200
        )
        assert not [key for key in paid if "<>" in key[1]], "one was asked with a hole"
        assert not {key: n for key, n in paid.items() if n > 1 + self.may_repeat[key[1]]}


@pytest.mark.parametrize("seed", (5, 9, 27))
async def test_a_grid_comes_to_a_plain_recomputation_through_any_changes(seed, desk, model):
    machine = Machine(seed, desk, model)
    async with rig_for(desk, model) as machine.rig:
        try:
            await machine.run()
            for _ in range(20):
                await machine.step()
            await machine.run()
        except AssertionError as error:
            error.add_note(", ".join(machine.did))
            raise


async def test_a_value_that_a_condition_cannot_compare_fails_its_cell_until_it_is_edited(
    desk, model
):
    columns = {"n": {"ask": "{question}"}, "big": {"ask": "Big {n}", "when": "n > 3"}}
    desk.questions("How many?")
    async with rig_for(desk, model) as rig:
        for system in ("Be brief.", "Be kind."):  # The second time, its input is inherited.
            columns["big"]["system"] = system
            await desk.choose(job={"columns": columns})
            await steer.resume(desk.store, desk.id, Settings())
            await rig.work()
            n, big = (await desk.store.runs.page(desk.id)).items
            assert (big.reason, "give its column a type" in big.error) == (
                "unclear_condition",
                True,
            )
        await review.edit(desk.store, n.id, "4")
        await steer.resume(desk.store, desk.id, Settings())
        await rig.work()
    assert (await desk.store.runs.get(big.id)).answer == "Answer to: Big 4"
