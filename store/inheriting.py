"""Carries the runs of an earlier batch over to the rows of a new one that ask the same."""

import hashlib
from collections import defaultdict

from pydantic_core import to_json

from . import marks
from .batches import Batches
from .connection.link import Argument, Link
from .ids import batch_key, run_id
from .questions import Question
from .runs import Runs


async def inherit(link: Link, batches: Batches, runs: Runs, id: str, earlier_id: str) -> None:
    """Neither batch may be running. Rows that the new one has already started are left alone.

    The earlier batch keeps its answers, and the logs that a retry could need. The others move.
    """
    fields = (await batches.details(earlier_id)).fields
    started: defaultdict[bytes, list[tuple[int, str]]] = defaultdict(list)
    async for page in runs.all(earlier_id):
        for run, question in page:
            ended = run.ended and run.status != "cancelled"
            if ended or run.iterations:
                mark = marks.ending(run.reason, None) if ended else marks.QUEUED
                started[_digest(question)].append((run.row, mark))
    for rows in started.values():
        rows.reverse()

    async for page in runs.all(id):
        copies: list[Argument] = []
        for run, question in page:
            if rows := started.get(_digest(question)):
                row, mark = rows.pop()
                if mark == marks.UNGRADED and question.expected:
                    answer = (await runs.get(run_id(earlier_id, row))).answer
                    mark = marks.ending(None, question.grade(answer, fields))
                copies += [run.row, row, mark]
        heirs = await link.script("inherit", batch_key(id), batch_key(earlier_id), *copies)
        await link.script("shrink", batch_key(earlier_id), "hand_on", *heirs)


def _digest(question: Question) -> bytes:
    return hashlib.blake2b(to_json((question.text, question.choices)), digest_size=16).digest()
