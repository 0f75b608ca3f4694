"""Whatever a person does between runs of one file, in any order, the four promises hold.

No effect is had twice, no edit is lost, no call is repeated, and the bill stays within the cap.
The loop, the gate and the model server are real. Only Celery's delivery is left out.
"""

import asyncio
import json
import random
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, suppress

import pytest

from askq.agent import Agent, tool
from askq.agent.models import provider
from askq.core.settings import Settings
from askq.jobs import approvals, review, steer
from askq.store.errors import Conflict
from tests.waves.rig import Rig

PROMPTS = ("Be brief.", "Be kind.")
STEPS = 45


class Machine:
    def __init__(self, seed, desk, model):
        self.random, self.desk, self.model, self.store = (
            random.Random(seed),
            desk,
            model,
            desk.store,
        )
        self.cap = self.random.choice([0.002, 1])
        self.settings = {"max_cost": self.cap, "max_output_tokens": 20}
        refunds = [f'Call refund {{"order": "{order}"}}' for order in "ABC"]
        self.field, self.pool = "answer", [*refunds, "Hi", "Bye"]
        if seed % 2:
            self.field, self.settings["fields"] = "verdict", "verdict, comment"
            typed = (json.dumps({"verdict": name, "comment": name}) for name in "xyz")
            self.pool = [*refunds[:2], *(f"Call final_answer {answer}" for answer in typed)]
        self.rows, self.prompt = self.pool[:4], PROMPTS[0]
        self.batches, self.did = [], []
        self.approved, self.refunded = Counter(), Counter()
        self.edits, self.history, self.cancelled = {}, defaultdict(list), set()
        self.asked_anew = Counter()
        """How often a person has had each question start again with no note."""

    def refund(self, order: str) -> str:
        """Give the money back."""
        self.refunded[order] += 1
        return f"Refunded {order}."

    async def step(self):
        actions = [self.run, self.change_rows, self.change_prompt, self.edit, self.edit_the_file]
        actions += [self.redo, self.approve, self.approve, self.cancel, self.retry]
        action = self.random.choice(actions)
        self.did.append(action.__name__)
        with suppress(Conflict):
            await action()
        assert self.refunded <= self.approved, "an effect was had twice"

    async def run(self):
        self.desk.questions(*self.rows)
        await self.desk.choose(system=self.prompt, **self.settings)
        self.batches.append(self.desk.id)
        before = len(self.model.ledger())
        await self.work(self.desk.id)
        asked = {entry.question.partition("\n")[0] for entry in self.model.ledger()[before:]}
        assert not asked & self.cancelled, "a cancelled row came back"
        await self.desk.write()
        await self.check_edits()
        counted = (await self.store.batches.get(self.desk.id)).cost_usd
        assert counted == pytest.approx(self.bills()[0][self.prompt]), "the cap has missed a call"

    async def work(self, id):
        """All of it, or a little."""
        await steer.resume(self.store, id, Settings())
        if self.random.random() < 0.4:
            await self.rig.work()
        else:
            runs = await self.desk.bench.feed(self.rig.member, self.random.randint(1, 2))
            await asyncio.gather(*map(self.rig.attempts.attempt, runs))
        await steer.pause(self.store, id)

    async def change_rows(self):
        self.rows = self.random.sample(self.pool, self.random.randint(1, 5))
        await self.run()

    async def change_prompt(self):
        self.prompt = PROMPTS[self.prompt == PROMPTS[0]]
        await self.random.choice([self.run, self.change_rows])()

    async def a_run(self):
        return self.random.choice((await self.store.runs.page(self.desk.id)).items)

    def edited(self, question):
        self.edits[question] = text = f"mine {len(self.did)}"
        self.history[question].append(text)
        self.cancelled.discard(question)
        return text

    async def edit(self):
        run = await self.a_run()
        text = self.edited(run.question)
        await review.edit(
            self.store, run.id, text if self.field == "answer" else json.dumps({self.field: text})
        )
        await self.desk.write()

    async def edit_the_file(self):
        await self.desk.write()
        run = await self.a_run()
        self.desk.change(run.row - 1, **{self.field: self.edited(run.question)})
        await self.random.choice([self.run, self.change_rows, self.change_prompt])()

    async def redo(self):
        run = await self.a_run()
        await review.redo(self.store, [run.id], f"Note {len(self.did)}.")
        self.asked_anew[run.question] += bool(self.edits.pop(run.question, None))
        self.cancelled.discard(run.question)
        await self.work(self.desk.id)
        await self.desk.write()

    async def approve(self):
        """As for a paused batch: the call is made by whichever command comes next."""
        if waiting := (await approvals.waiting(self.store)).items:
            each = self.random.choice(waiting)
            await approvals.decide(self.store, each.run_id, "approved", each.call)
            self.approved[each.arguments["order"]] += 1

    async def cancel(self):
        runs = (await self.store.runs.page(self.desk.id, statuses=["queued"])).items
        if self.random.random() < 0.2:
            await steer.cancel(self.store, self.desk.id)
        elif runs:
            await steer.cancel(self.store, (run := self.random.choice(runs)).id)
            self.cancelled.add(run.question)

    async def retry(self):
        """Of any batch that the file has had."""
        id = self.random.choice([self.desk.id, *self.batches[-4:]])
        await steer.retry(self.store, id, ["cancelled"], Settings())
        self.cancelled -= {*self.rows} if id == self.desk.id else set()
        await self.work(id)

    async def check_edits(self):
        runs = (await self.store.runs.page(self.desk.id)).items
        for run, row in zip(runs, self.desk.rows(), strict=True):
            if mine := self.edits.get(run.question):
                assert (row[self.field], row["edited"]) == (mine, "true"), "an edit was lost"
            elif row[self.field].startswith("mine"):
                assert (row["edited"], row["needs_review"]) == ("false", "outdated"), "it came back"
            logged = str((await self.store.runs.steps(run.id)).edits)
            assert all(text in logged for text in self.history[run.question]), "it is in no log"

    def bills(self):
        """For each prompt, and how often each call was made."""
        bills, calls = Counter(), Counter()
        for entry, request in zip(self.model.ledger(), self.model.requests(), strict=True):
            prompt = request["messages"][0]["content"].partition("\n")[0]
            bills[prompt] += entry.cost_usd
            calls[prompt, entry.question, len(request["messages"])] += 1
        return bills, calls

    def check_the_bill(self):
        bills, calls = self.bills()
        assert max(bills.values()) <= self.cap
        repeated = {key: n for key, n in calls.items() if n > 1 + self.asked_anew[key[1]]}
        assert not repeated


@asynccontextmanager
async def rig_for(desk, model, *tools):
    provider.known.clear()
    agent = Agent(tools=tools, base_url=model.url, api_key=model.config.key)
    async with agent.plan().model.provider.connected():
        yield Rig(desk.bench, model, await desk.bench.worker(), {"default": agent})
    provider.known.clear()


@pytest.mark.parametrize("seed", range(6))
async def test_the_promises_hold_through_any_changes(seed, desk, model):
    machine = Machine(seed, desk, model)
    async with rig_for(desk, model, tool(approve=True)(machine.refund)) as machine.rig:
        try:
            await machine.run()
            for _ in range(STEPS):
                await machine.step()
            machine.check_the_bill()
        except AssertionError as error:
            error.add_note(", ".join(machine.did))
            raise


@pytest.mark.parametrize("seed", range(3))
async def test_uploads_of_any_rows_ask_each_once_and_count_no_strangers_spend(seed, desk, model):
    """With no answer file. Rows from "A" to "F" and from "a" to "f" are never sent together."""
    chance, desk.out = random.Random(seed), None
    async with rig_for(desk, model) as rig:
        for _ in range(20):
            pool = chance.choice(["ABCDEF", "abcdef"])
            desk.questions(*(rows := chance.sample(pool, chance.randint(1, 5))))
            await desk.choose()
            await steer.resume(desk.store, desk.id, Settings())
            await rig.work()
            batch, bills = await desk.store.batches.get(desk.id), model.ledger()
            assert batch.counts["succeeded"] == len(rows)
            assert max(Counter(call.question for call in bills).values()) == 1
            of_its_rows = sum(call.cost_usd for call in bills if call.question in rows)
            assert batch.cost_usd - batch.removed_usd == pytest.approx(of_its_rows)
            assert batch.cost_usd < 1.001 * sum(c.cost_usd for c in bills if c.question in pool)
