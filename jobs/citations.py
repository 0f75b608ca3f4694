"""A run's citations, each inside the passage that the run was shown."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from ..agent.documents.results import passages_in
from ..agent.evidence.quotations import places_of
from ..agent.evidence.sources import Excerpt, excerpts_of, results_in
from ..agent.steps import Citation, End, Step
from ..core.record import Record
from ..documents.passages import Found
from ..store.errors import NotFound
from ..store.files import read_attachment
from ..store.questions import Question
from ..store.store import Store

AROUND_CHARS = 1500


class Passage(Record):
    """The three together are the source's text, with its own spacing."""

    before: str
    words: str
    after: str


class CitationInPassage(Citation):
    passage: Passage | None = None
    """None if the run's log is no longer kept."""


class Citations(Record):
    items: list[CitationInPassage]


async def citations_of(store: Store, run_id: str) -> Citations:
    run, question = await store.runs.with_question(run_id)
    if not run.citations:
        return Citations(items=[])
    steps, whole = await _log_of(store, run_id), await _own_passages(store, question)

    def placed() -> list[CitationInPassage]:
        excerpts = excerpts_of(results_in(reversed(steps)), whole)
        return [CitationInPassage(**dict(c), passage=_passage(c, excerpts)) for c in run.citations]

    return Citations(items=await asyncio.to_thread(placed))


async def _log_of(store: Store, run_id: str) -> list[Step]:
    """Its own, or that of the run which has taken it along or whose ending it shares."""
    log = await store.runs.all_steps(run_id)
    steps = log.items
    twin = steps[-1].same_as if steps and isinstance(steps[-1], End) else None
    if other := twin or log.moved_to:
        with suppress(NotFound):
            return await _log_of(store, other)
    return steps


async def _own_passages(store: Store, question: Question) -> list[Found]:
    """A row's short documents come with its question, and so are in no step."""
    found: list[Found] = []
    for name, digest in ((each.name, each.digest) for each in question.readings if each.digest):
        text = (await read_attachment(store.link, digest)).decode()
        found += (Found(name, n, *each) for n, each in enumerate(passages_in(name, text), 1))
    return found


def _passage(citation: Citation, excerpts: Sequence[Excerpt]) -> Passage | None:
    words = citation.words.strip("… ")
    source = citation.model_copy(update={"words": "", "fields": []})
    # A list's item is cited after the words that lead to it, which may stand further up.
    for wanted in (words, words.rpartition(" … ")[2]):
        for excerpt in (each for each in excerpts if each.source == source):
            for start, end in places_of([wanted], excerpt):
                text = excerpt.text
                before, after = text[:start][-AROUND_CHARS:], text[end:][:AROUND_CHARS]
                return Passage(before=before, words=text[start:end], after=after)
    return None
