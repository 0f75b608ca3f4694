"""What a job would keep of earlier batches, and what it would ask. Planning is free.

docs/reuse.md has the rules, and submit.py carries a plan out.
"""

import asyncio
import hashlib
import operator
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Protocol

from pydantic_core import to_json

from ..core.cascade import basis_of
from ..core.columns import Column
from ..core.document_sets import in_words
from ..core.words import count
from ..store import marks
from ..store.cells import stored
from ..store.inheriting import Source
from ..store.questions import Question
from ..store.records import AgentInfo, Batch
from ..store.row_keys import RowKeys
from ..store.store import Store
from ..store.submitting import Submission
from . import cascade
from .answer_file import has_changed
from .chosen_documents import with_documents
from .preview import Preview
from .question_file import Questions, former_job_name, free_runs
from .reuse import notes, out_names, page_ages
from .reuse.first_column import Alone, each_alone, lending_name
from .reuse.index import Index, key_of
from .reuse.notes import Outlook
from .reuse.out_names import Found
from .reuse.recipe import OTHER_PARAMS, Change, Recipe
from .reuse.replaying import Replaying
from .scores.rubric import Rubric


async def plan(
    asked: Questions,
    store: Store,
    recipe: Recipe | None = None,
    out: Path | None = None,
    former_name: str = "",
) -> "JobPlan":
    """Without a `recipe`, the fleet answers. With an `out`, the job is known by that file."""
    folder = recipe and (recipe.documents.folder if recipe.documents else "")
    chosen = await with_documents(store, asked.submission, folder)
    recipe = (recipe or await Recipe.of_fleet(store, chosen)).with_documents(chosen)
    if not recipe.plans:
        cascade.refuse_if_untyped(asked.submission, await _served(store, asked.submission))
    questions, cells = await asyncio.to_thread(_digests, asked, recipe, out)
    if out:
        await out_names.recognise(store, out)
    name = out_names.out_name(out) if out else asked.job_name or f"list {questions}"
    former_name = former_name or former_job_name(asked)
    names = recipe.names(questions, cells)
    alone = [each async for each in each_alone(store, chosen, recipe)]
    return JobPlan(store, asked, chosen, recipe, out, name, former_name, names, alone)


class _Previewed(Protocol):
    def preview(self) -> Preview: ...


async def _served(store: Store, submission: Submission) -> list[AgentInfo]:
    workers = [worker for worker in await store.fleet.workers() if not worker.owner]
    return [agent for each in workers for agent in each.agents if agent.name == submission.agent]


def _digests(asked: Questions, recipe: Recipe, out: Path | None) -> tuple[str, str]:
    """Of what the rows ask, and of all else in them."""
    submission = asked.submission
    questions, cells = hashlib.sha256(), hashlib.sha256(submission.layout.encode())
    for each in asked.questions():
        questions.update(to_json(each.text))
        cells.update(to_json((each.cells, each.expected)))
        for more in filter(None, (each.messages, each.attachments, each.is_skipped, each.parts)):
            questions.update(to_json(more))
    if submission.settings.cheap:  # So that its batch is resumed only under the same terms.
        terms = submission.settings
        cells.update(to_json([terms.cheap, terms.agree, terms.confidence]))
    cells.update(b"again" * (submission.settings.repeat - 1))
    if submission.columns:
        questions.update(to_json(recipe.of_columns))
        cells.update(repr(stored(submission.columns)).encode())
    if submission.metadata and not out:  # Its sender will look for it in what comes back.
        questions.update(to_json(submission.metadata))
    return questions.hexdigest(), cells.hexdigest()


@dataclass
class Earlier:
    """What the store has for a job, at one moment."""

    replaying: Replaying
    last: Found | None
    """The job's last batch, whatever its recipe."""
    sources: dict[Source, Change] = field(default_factory=dict[Source, Change])
    """The batches to take answers from, the one that knows best first."""
    is_resumed: bool = False
    """There is only one, and it has these very rows."""
    bar: str = ""
    """Why a batch that has these questions cannot be used."""
    index: Index | None = None

    @property
    def change(self) -> Change:
        return Change.of_all(self.sources.values())

    @property
    def replaced_id(self) -> str | None:
        """The job's last batch, if nothing is taken from it, or only copied into a column."""
        last_id = self.last and self.last.id
        return None if any(s.id == last_id and not s.as_recipe for s in self.sources) else last_id

    @property
    def has_gained_columns(self) -> bool:
        return any(s.as_recipe and self.last and s.id == self.last.id for s in self.sources)


@dataclass
class JobPlan:
    store: Store
    asked: Questions
    chosen: Submission
    """That of `asked`, with its documents."""
    recipe: Recipe
    out: Path | None
    job_name: str
    former_name: str
    """The job's name in an earlier release, if that was another."""
    row_names: list[str]
    """See `Recipe.names`."""
    alone: list[Alone]

    def __post_init__(self) -> None:
        self._rubric = Rubric(self.asked.submission.settings.judge, self.asked.submission.layout)

    def questions(self) -> Iterator[Question]:
        if recipes := self.recipe.of_columns:
            cells = zip(self.asked.questions(), cycle(recipes))
            return (cell._replace(recipe=recipe) for cell, recipe in cells)
        return map(self._rubric.given_to, self.asked.questions())

    @cached_property
    def submission(self) -> Submission:
        given = self.chosen
        columns = zip(given.columns, self.recipe.of_columns, strict=True)
        return replace(given, columns=[c.model_copy(update={"recipe": r}) for c, r in columns])

    @cached_property
    def keys(self) -> set[str]:
        return {*map(key_of, self.questions())}

    @property
    def names(self) -> list[str]:
        """All by which a later plan will find this one's batch."""
        names = [*self.row_names, f"{self.recipe.digest} {self.job_name}", self.job_name]
        lenders = [self.recipe] if self.submission.layout and not self.submission.columns else []
        if self.asked.job.fresh:  # No batch from before it is to lend to a later one.
            lenders += (each.recipe for each in self.alone)
        return [*names, *(lending_name(each, self.submission) for each in lenders)]

    async def last(self, *, of_recipe: bool = False) -> Found | None:
        """The job's last batch, or its last with this recipe."""
        prefix = f"{self.recipe.digest} " * of_recipe
        if self.out:
            return await out_names.find(self.store, self.out, prefix)
        for name in filter(None, (self.job_name, self.former_name)):
            if id := await self.store.batches.named(prefix + name):
                return Found(id, name, False)
        return None

    async def earlier(self) -> Earlier:
        found = Earlier(Replaying(self.store, self.recipe), await self.last())
        if self.asked.job.fresh:
            found.bar = notes.FRESH
        else:
            await _Search(self, found).run()
            if not found.is_resumed:
                await self._add_plain_sources(found)
        return found

    async def _add_plain_sources(self, found: Earlier) -> None:
        """After a change of documents, an earlier grid knows better which rows that touches."""
        is_first_grid = not found.sources
        async for source, change in self._plain_sources(found.last):
            if change.bar or change.params or change.provider:
                found.bar = found.bar or change.bar
            elif not change.documents:
                found.sources[source] = change
            elif is_first_grid:
                found.sources[source._replace(vouch=found.replaying.vouch)] = change

    async def _plain_sources(self, last: Found | None) -> AsyncIterator[tuple[Source, Change]]:
        """With a column's recipe: the answer file's last batch, and the latest of this input."""
        store, out = self.store, self.out
        for recipe, in_the_grid in self.alone:
            own = out and await out_names.find(store, out, f"{recipe.digest} ")
            ids = [own.id] if own and last and own.id == last.id else []
            ids += filter(None, [await store.batches.named(lending_name(recipe, self.submission))])
            for id in dict.fromkeys(ids):
                if not (batch := await store.batches.get(id)).columns:
                    source = Source(id, only_lends=True, as_recipe=in_the_grid)
                    yield source, await recipe.since(store, batch)

    async def has_most_of(self, id: str) -> bool:
        """Of that batch's questions. So an edited file is told from another of the same name."""
        ours, key = self.keys, key_of
        if self.submission.columns:  # Any of them may have changed, so it goes by the rows.
            key = operator.attrgetter("cells")
            ours = {*map(key, self.questions())} - {""}
        theirs = {key(row) async for page in self.store.runs.all(id) for _, row in page} - {""}
        return 2 * len(theirs & ours) > len(theirs)

    async def preview(self, file: _Previewed) -> Preview:
        """What was understood of the job's file, what is kept, and why the rest is asked."""
        preview, earlier = await asyncio.to_thread(file.preview), await self.earlier()
        outlooks = await asyncio.to_thread(self._outlooks, await self._foreseen(earlier))
        preview.documents_used = in_words(self.chosen.documents)
        preview.kept = sum(each.kept for each in outlooks)
        preview.left = sum(each.asked + each.waiting for each in outlooks)
        preview.reuse = await self.explain(earlier, outlooks)
        if earlier.last and not (preview.reuse or earlier.sources):
            is_alike = bool(await self.last(of_recipe=True))
            preview.reuse.append(notes.of_keeping_none(earlier.last.id, is_alike=is_alike))
        preview.reuse += notes.doubts(earlier.change, preview.kept)
        if not self.submission.columns and (failed := outlooks[0].failed):
            preview.reuse.append(f"{count(failed, 'row')} will stay unanswered until a retry.")
        has_needs = any(column.needs for column in self.submission.columns)
        if self.out and has_needs and await has_changed(self.store, self.out):
            preview.reuse.append(
                f"{self.out} has been changed, which these figures leave out:"
                " cells that need a value that you edited there are asked again too."
            )
        return preview

    async def explain(self, earlier: Earlier, outlooks: list[Outlook]) -> list[str]:
        """Why so many runs are left to ask, and what is known against the answers that are kept."""
        store, sources, columns = self.store, [*earlier.sources], self.submission.columns
        said = [notes.of_documents(earlier.replaying)] if earlier.change.documents else []
        if self.out and earlier.replaced_id:
            cause = "The job now has columns" if earlier.has_gained_columns else earlier.bar
            said.append(notes.of_replacing(cause, earlier.is_resumed, self.out))
        elif earlier.bar and not sources:
            said.append(notes.of_starting_anew(earlier.bar))
        elif sources and not (earlier.is_resumed or said or columns):
            settings = self.asked.submission.settings
            said.append(await notes.of_sources(store, sources, settings, outlooks[0].asked))
        said += await notes.of_tools(store, ids := [source.id for source in sources])
        keys = self.keys if ids and not earlier.is_resumed else None
        said += page_ages.of_kept(await page_ages.days_read(store, ids, keys))
        before = await self._columns_in(sources[0]) if sources else None
        said += (
            notes.of_column(column, outlook, before, columns, earlier.change)
            for column, outlook in zip(columns, outlooks, strict=False)
        )
        return said + await self._prospects(outlooks)

    async def _columns_in(self, source: Source) -> Sequence[Column]:
        """A plain batch's one question is taken for the first column that has its recipe."""
        if source.as_recipe:
            return [each for each in self.submission.columns if each.recipe == source.as_recipe][:1]
        return (await self.store.batches.details(source.id)).columns

    async def _prospects(self, outlooks: list[Outlook]) -> list[str]:
        """Of each cheap model that has rows to answer."""
        submission, plans, said = self.submission, self.recipe.plans, list[str]()
        own = [plan.settings for plan in plans] or cascade.settings_by_column(submission)
        names = [column.name for column in submission.columns] or [""]
        for name, settings, outlook in zip(names, own, outlooks, strict=True):
            if outlook.unchecked:
                said.append(cascade.of_unchecked(name, outlook.unchecked))
            if settings.cheap and (left := outlook.asked + outlook.waiting):
                fleet = [] if plans else await _served(self.store, submission)
                rows = outlook.kept + outlook.failed + left + outlook.skipped * bool(name)
                said.append(await asyncio.to_thread(cascade.prospect, name, rows, settings, fleet))
        return said

    async def outlooks_of(self, id: str) -> list[Outlook]:
        """One for each column of a stored batch."""
        width = len(self.submission.columns) or 1
        return [*map(Outlook.of, await self.store.cells.marks_by_column(id, width))]

    def _outlooks(self, foreseen: Iterable[str]) -> list[Outlook]:
        """A run that will need no call is not counted as one to ask."""
        found = [Counter[str]() for _ in self.submission.columns or [None]]
        for mark, is_free, counts in zip(foreseen, free_runs(self.asked), cycle(found)):
            if not (is_free and mark in (marks.QUEUED, marks.HELD, marks.DUPLICATE)):
                counts[mark] += 1
        return [*map(Outlook.of, found)]

    async def _foreseen(self, earlier: Earlier) -> Iterable[str]:
        """Each run's mark. Edits still to be carried over may end a run, or start one again."""
        if earlier.is_resumed:
            return await self.store.cells.marks(next(iter(earlier.sources)).id)
        columns, repeat = self.submission.columns, self.submission.settings.repeat

        def runs() -> Iterator[Question]:
            return (each for each in self.questions() for _ in range(repeat))

        def row_keys() -> Awaitable[RowKeys]:
            return asyncio.to_thread(RowKeys(repeat, columns).add, runs())

        bases = [basis_of(each.given()) for each in cascade.settings_by_column(self.submission)]
        inheriting = self.store.inheriting
        pairing = await inheriting.pairing(earlier.sources, columns, repeat, bases, row_keys)
        return (paired.last_mark for paired in pairing.of(runs()))


class _Search:
    """Fills in an `Earlier`."""

    def __init__(self, plan: JobPlan, found: Earlier) -> None:
        self._plan, self._found, self._batches = plan, found, plan.store.batches
        self._changes: dict[str, Change] = {}

    async def run(self) -> None:
        plan, found = self._plan, self._found
        named = [await self._usable(await self._batches.named(n)) for n in plan.row_names]
        same_rows, same_questions = next(filter(None, named[1:]), None), named[0]
        ours = await self._of_the_job(same_rows)
        if same_rows and await self._can_resume(same_rows, ours):
            found.sources, found.is_resumed = {Source(same_rows): self._changes[same_rows]}, True
            return
        ids: list[str] = []
        for id in filter(None, [*ours, same_questions or same_rows]):
            ids += [each for each in await self._with_heirs(id, ids) if await self._usable(each)]
        for id in dict.fromkeys(ids):
            change, is_first = self._changes[id], not found.sources
            only_lends = await self._only_lends(id, ours)
            is_mended = change.params or change.provider
            if (is_first or not change.documents) and not (only_lends and is_mended):
                vouch = found.replaying.vouch if change.documents else None
                is_latest = is_first and not await self._batches.replaced_by(id)
                found.sources[Source(id, only_lends, is_latest, vouch, change.moved)] = change

    async def _usable(self, id: str | None) -> str | None:
        if id and id not in self._changes:
            batch = await self._batches.get(id)
            change = await self._plan.recipe.since(self._plan.store, batch)
            if change.params and await self._is_left_to_run(batch):  # It is compared, not mended.
                change = Change(OTHER_PARAMS)
            self._changes[id], self._found.bar = change, self._found.bar or change.bar
        return id if id and not self._changes[id].bar else None

    async def _of_the_job(self, same_rows: str | None) -> list[str]:
        """Its batches that have any of these questions. An answer file's last one always counts."""
        plan, last = self._plan, await self._plan.last(of_recipe=True)
        if not (last and await self._usable(last.id)):
            return []
        if last.id == same_rows and await self._can_resume(last.id, []):
            return [last.id]  # Which saves reading it.
        self._found.index = index = await Index.of(plan.store, last.id)
        return [*[last.id] * bool(plan.out), *index.batches_with(plan.keys)]

    async def _can_resume(self, id: str, ours: list[str]) -> bool:
        """Not if a later batch of the job may know better."""
        batch = await self._batches.get(id)
        if self._changes[id].documents or self._changes[id].moved:
            return False
        if {*ours} - {id} and not await self._is_left_to_run(batch):
            return False
        return batch.counts["succeeded"] == batch.total or not await self._batches.replaced_by(id)

    async def _is_left_to_run(self, batch: Batch) -> bool:
        """Whether the fleet is at work on it, for someone who may still be waiting."""
        if self._plan.out or batch.status != "running":
            return False
        return not (await self._batches.details(batch.id)).owner

    async def _only_lends(self, id: str, ours: list[str]) -> bool:
        """Without an answer file, askq cannot be sure whose a batch is, so it closes fewer."""
        if self._plan.out:
            return False
        may_be_a_colleagues = id not in ours and not (await self._batches.details(id)).owner
        return may_be_a_colleagues or not await self._plan.has_most_of(id)

    async def _with_heirs(self, id: str, known: list[str]) -> list[str]:
        """The batch, after those that its rows have gone on to, unless one of those is known."""
        line: list[str] = []
        heir: str | None = id
        while heir and heir not in line and await self._batches.exists(heir):
            if heir in known:
                return line[:1]
            line.append(heir)
            heir = await self._batches.replaced_by(heir)
        return line[::-1]
