"""Which runs would have seen the same passages in the documents as they are now."""

import asyncio
from collections.abc import Sequence

from ...agent.documents.replay import Replay, recorded_calls
from ...agent.documents.results import READ, SEARCH
from ...agent.steps import Reopened, Step
from ...documents.index import Index
from ...store.records import Run
from ...store.store import Store


class Replaying:
    """Without an index, as when the documents are a fleet's, no search can be vouched for."""

    def __init__(self, store: Store, index: Index | None) -> None:
        self._store, self._replay = store, index and Replay(index)
        self.differing = self.unknown = 0
        """How many runs were not vouched for: by their searches, or for lack of them."""

    async def vouch(self, runs: Sequence[Run]) -> set[int]:
        """The rows of those that may be kept."""
        kept: set[int] = set()
        for run in runs:
            steps = None if run.pruned else await self._steps(run.id)
            if steps and steps[-1].kind == "end" and steps[-1].same_as:
                continue  # It has no searches of its own, and will take its twin's ending again.
            is_same = None if steps is None else await self._is_the_same(run, steps)
            kept |= {run.row} if is_same else set()
            if run.edited and run.edited_fields is None:
                continue  # It is not asked again, since all of its answer is a person's.
            self.differing += is_same is False
            self.unknown += is_same is None
        return kept

    async def _steps(self, id: str) -> list[Step]:
        """Since it was last asked afresh."""
        steps: list[Step] = []
        cursor = "0"
        while cursor:
            page = await self._store.runs.steps(id, int(cursor))
            for step in page.items:
                if isinstance(step, Reopened) and step.afresh:
                    steps.clear()
                steps.append(step)
            cursor = page.next
        return steps

    async def _is_the_same(self, run: Run, steps: Sequence[Step]) -> bool | None:
        _, question = await self._store.runs.with_question(run.id)
        own = {each.name for each in question.readings}
        return await asyncio.to_thread(self._sees_the_same, steps, own)

    def _sees_the_same(self, steps: Sequence[Step], own: set[str]) -> bool | None:
        calls = [call for call in recorded_calls(steps) if call[1].name in (SEARCH, READ)]
        if not self._replay:
            return None if calls else True
        return all(self._replay.sees_the_same(*call, own) for call in calls)
