"""`askq run` as its actions, on a real Redis, with the test in the place of worker and model."""

import csv
import json
from dataclasses import replace

import openpyxl

from askq.agent.steps import End
from askq.core.job import Job
from askq.core.settings import Settings
from askq.core.words import worded
from askq.jobs import steer
from askq.jobs.answer_file import write_answers
from askq.jobs.plan import plan
from askq.jobs.question_file import read_path
from askq.jobs.reuse.recipe import Parts, Recipe
from askq.jobs.submit import submit
from askq.store import marks

PARTS = Parts(agent="", tools="tools", code="code", documents="")


class Desk:
    def __init__(self, bench, folder):
        self.bench, self.store, self.folder = bench, bench.store, folder
        self.name, self.out, self.options = "q.csv", folder / "out.csv", {}
        self.asked = []
        """The questions that the last `work` was given."""
        self.has_decisions = False

    def questions(self, *rows, header=("question",)):
        with (self.folder / self.name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *([r] if isinstance(r, str) else r for r in rows)])

    def workbook(self, content, **options):
        self.name, self.out, self.options = "q.xlsx", self.folder / "out.xlsx", options
        (self.folder / self.name).write_bytes(content)

    def read(self, **settings):
        return read_path(str(self.folder / self.name), Job.of(self.options | settings))

    async def choose(self, *, index=None, parts=(), **settings):
        """With no `out`, as an upload. Every choice is first foretold."""
        file = self.read(**settings)
        recipe = await Recipe.of_fleet(self.store, file.submission)
        if parts is not None:
            recipe.parts = replace(PARTS, params=recipe.parts.params, **dict(parts))
        if index:
            recipe.documents = index
            recipe.parts = replace(recipe.parts, documents=index.fingerprint())
        planned = await plan(file, self.store, recipe, self.out)
        self.preview = await planned.preview(file)
        self.choice = await submit(planned, start=False)
        self.id, self.said = self.choice.batch.id, worded(" ".join(self.choice.notes))
        self.has_decisions |= self.choice.batch.counts["cancelled"] > 0
        self.has_decisions |= await self.store.edits.exist(self.id)
        if not self.has_decisions:
            assert (
                self.choice.batch.counts["succeeded"] - self.choice.batch.skipped
                == self.preview.kept
            )

    async def work(self, answer=str.upper, only=None):
        """`answer` gives a text, typed fields, or the steps of the run."""
        await steer.resume(self.store, self.id, Settings())
        worker, self.asked = await self.bench.worker(slots=100), []
        for lease in await self.bench.start(worker):
            run, question = await self.store.runs.with_question(lease.run_id)
            if only is not None and run.question not in only:
                await lease.release()
                continue
            self.asked.append(run.question)
            *steps, end = _steps(answer(run.question))
            for step in steps:
                await lease.append(step)
            correct = (await self.store.batches.details(self.id)).grade(question, end.answer)
            await lease.append(end, marks.ending(end.reason, correct))
        await self.store.fleet.evict(worker.worker.name)

    async def write(self):
        self.rescued = await write_answers(self.store, self.id, self.out)

    async def run(self, answer=str.upper, only=None, **how):
        await self.choose(**how)
        await self.work(answer, only)
        await self.write()

    def rows(self, path=None):
        with (path or self.out).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def column(self, name, path=None):
        return [row[name] for row in self.rows(path)]

    def change(self, row, **cells):
        rows = self.rows()
        rows[row] |= cells
        with self.out.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[row]))
            writer.writeheader()
            writer.writerows(rows)

    def cells(self, sheet, area):
        return [cell.value for row in openpyxl.load_workbook(self.out)[sheet][area] for cell in row]

    def type_in(self, sheet, **cells):
        book = openpyxl.load_workbook(self.out)
        for place, value in cells.items():
            book[sheet][place] = value
        book.save(self.out)

    def copies(self):
        return sorted(self.folder.glob("*.kept*"))


def _steps(answer):
    if isinstance(answer, list):
        return answer
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return [End(status="succeeded", answer=text)]
