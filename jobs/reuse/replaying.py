"""Which runs would have seen the same passages in the documents as they are now."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from ...agent.documents.results import READ, SEARCH, as_shown, shown_passages
from ...agent.documents.tools import READ_PASSAGES, SEARCH_PASSAGES, index_tools
from ...agent.steps import Reply, Search, Step, ToolCall, ToolResult, since_its_start
from ...agent.tools.tool import ToolError
from ...core.document_sets import NONE, Used
from ...documents.index import Index
from ...documents.passages import Found
from ...store.records import Run
from ...store.store import Store
from .recipe import Recipe


def recorded_calls(steps: Iterable[Step]) -> Iterator[tuple[str, ToolResult]]:
    """The arguments and the result of each tool call in a log, with the search that opens it."""
    calls: list[ToolCall] = []
    for step in steps:
        if isinstance(step, Search):
            yield step.arguments, step.result
        elif isinstance(step, Reply) and step.purpose == "turn":
            calls = step.calls
        elif isinstance(step, ToolResult):
            yield calls[step.position].arguments, step


class Replay:
    """Remembers what it has looked up, so make a new one after the index is updated."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._tools = {tool.name: tool for tool in index_tools(index)}
        self._found_now = lru_cache(maxsize=1000)(self._find)

    def sees_the_same(
        self, arguments_json: str, result: ToolResult, own: Collection[str] = ()
    ) -> bool:
        """For one recorded call. Documents do not bear on a call of any other tool.

        Order and numbers are left out: both shift with text that the run never saw. So are the
        row's `own` files, which are part of its question.
        """
        if result.name not in (SEARCH, READ):
            return True
        now = self._found_now(result.name, arguments_json)
        return _content(now, own) == _content(shown_passages(result), own)

    def _find(self, name: str, arguments_json: str) -> list[Found]:
        try:
            arguments = self._tools[name].arguments(arguments_json)
        except ToolError:
            return []
        if name == SEARCH:
            return self._index.search(arguments["query"], SEARCH_PASSAGES)
        return self._index.read(arguments["file"], arguments["start"], READ_PASSAGES)


def _content(passages: Iterable[Found], own: Collection[str]) -> set[tuple[str, str]]:
    return {(each.source, as_shown(each.text)) for each in passages if each.file not in own}


class Replaying:
    """A fleet's own folder is not at hand, so no search of that can be vouched for."""

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self._store, self._recipe = store, recipe
        self._replays: dict[str, Replay] = {}
        self.differing = self.unknown = 0
        """How many runs were not vouched for: by their searches, or for lack of them."""

    async def vouch(self, runs: Sequence[Run]) -> set[int]:
        """The rows of those that may be kept. They are all of one batch."""
        kept: set[int] = set()
        changed = await self._changed_for(runs[0].batch_id) if runs else {}
        for run in runs:
            if run.column not in changed:
                kept.add(run.row)
                continue
            log = None if run.pruned else await self._store.runs.all_steps(run.id)
            steps = log and since_its_start(log.items)
            if steps and steps[-1].kind == "end" and steps[-1].same_as:
                continue  # It has no searches of its own, and will take its twin's ending again.
            is_same = (
                None if steps is None else await self._is_the_same(run, steps, changed[run.column])
            )
            kept |= {run.row} if is_same else set()
            if run.edited and run.edited_fields is None:
                continue  # It is not asked again, since all of its answer is a person's.
            self.differing += is_same is False
            self.unknown += is_same is None
        return kept

    async def _changed_for(self, id: str) -> dict[str | None, Replay | None]:
        """Those of its columns whose documents have changed. A plain batch's one is None."""
        batch, details = await self._store.batches.get(id), await self._store.batches.details(id)
        chosen = {column.name: column.settings.documents for column in details.columns}
        before = {each.id: each for each in details.documents if each.snapshot}
        now, changed = {s.label: s for s in self._recipe.sets}, dict[str | None, Replay | None]()
        is_same_folder = not await self._recipe.has_other_folder(self._store, id)
        for column, given in (chosen or {None: batch.settings.get("documents")}).items():
            if given in before:
                if (new := now.get(before[given].label)) and new.version != before[given].version:
                    changed[column] = await self._replay_of(new)
            elif given != NONE and not (now and is_same_folder):
                changed[column] = self._recipe.documents and Replay(self._recipe.documents)
        return changed

    async def _replay_of(self, used: Used) -> Replay:
        if used.snapshot not in self._replays:
            self._replays[used.snapshot] = Replay(await self._store.indexes.of(used.snapshot))
        return self._replays[used.snapshot]

    async def _is_the_same(
        self, run: Run, steps: Sequence[Step], replay: Replay | None
    ) -> bool | None:
        calls = [call for call in recorded_calls(steps) if call[1].name in (SEARCH, READ)]
        if not replay:
            return None if calls else True
        _, question = await self._store.runs.with_question(run.id)
        own = {each.name for each in question.readings}
        return await asyncio.to_thread(lambda: all(replay.sees_the_same(*c, own) for c in calls))
