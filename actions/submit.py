"""Making a batch: from one question, a list, or a file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from ..sheets import MAX_QUESTION_BYTES
from ..store.questions import Question
from ..store.records import Batch
from ..store.store import Store
from ..store.submitting import Submission
from .errors import Refusal
from .question_file import QuestionFile


async def submit_question(
    store: Store, text: str, submission: Submission, previous_run_id: str | None = None
) -> Batch:
    """A batch of one. With `previous_run_id`, it continues that run's conversation."""
    if len(encoded := text.encode(errors="replace")) > MAX_QUESTION_BYTES:
        raise Refusal(f"The question is longer than {MAX_QUESTION_BYTES:,} bytes.")
    if submission.settings.repeat > 1:
        raise Refusal("Only a list or a file of questions can be repeated.")
    history = () if previous_run_id is None else await store.runs.history_after(previous_run_id)
    question = Question(encoded.decode(), history=history)
    return await store.submit([question], replace(submission, name=submission.name or text))


async def submit_list(
    store: Store, questions: Sequence[str], expected: Sequence[str | None], submission: Submission
) -> Batch:
    rows = (Question(text, "", wanted) for text, wanted in zip_longest(questions, expected))
    name = submission.name or questions[0]
    return await store.submit(rows, replace(submission, name=name, graded=bool(expected)))


async def submit_file(store: Store, file: QuestionFile) -> Batch:
    return await store.submit(file.questions(), file.submission)
