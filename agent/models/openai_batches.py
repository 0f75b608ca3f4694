"""OpenAI's Batch API, which Azure and Groq have too: a file of calls, and files of replies."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import IO, Any
from urllib.parse import quote

from pydantic import ValidationError
from pydantic_core import to_json

from ...core.record import Record
from ...core.timing import TIMING
from .batch_api import CLOCK_SKEW_S, BatchApi, Confirm, Job, Result, Sent, State
from .batch_requests import Requests, seconds_to_send
from .failures import Failure
from .provider import Provider
from .wire import Payload

TAG = "askq_wave"
"""The key in a job's metadata under which its maker can find it again."""

_QUEUE_IS_FULL = re.compile("too many tokens|token.limit|enqueued", re.I)
_NOT_TRIED = ("batch_expired", "batch_cancelled")
_STATES: dict[str, State] = {
    **{each: each for each in ("cancelling", "completed", "failed", "expired", "cancelled")},
    "canceled": "cancelled",  # In some of Azure's documents.
}


class _Counts(Record):
    completed: int | None = 0


class _Problem(Record):
    code: str | None = None
    message: str | None = None


class _Problems(Record):
    data: list[_Problem] | None = None


class BaseBatch(Record):
    """What Together's has too."""

    id: str
    status: str
    input_file_id: str | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None

    def job(self) -> Job:
        return Job(
            self.id,
            self.status.lower(),
            _STATES.get(self.status.lower(), "working"),
            result_files=[id for id in (self.output_file_id, self.error_file_id) if id],
            has_replies=bool(self.output_file_id),
        )


class Batch(BaseBatch):
    request_counts: _Counts | None = None
    errors: _Problems | None = None

    def job(self) -> Job:
        first = ((self.errors and self.errors.data) or [_Problem()])[0]
        problem = f"{(first.message or 'It gave no reason.')[:600]} ({first.code or self.status})"
        is_full = self.status == "failed" and "token_limit_exceeded" in problem
        stated = re.search(r"Limit: (\d[\d,]*)", problem)
        job = super().job()
        return job._replace(
            answered=(self.request_counts and self.request_counts.completed) or 0,
            problem=problem,
            queue_tokens=(int(stated[1].replace(",", "")) if stated else 0) if is_full else None,
        )


class Listed(Record):
    """A job or a file, in a list that also holds those of other programs."""

    id: str
    created_at: Any = None
    status: str | None = None
    filename: str | None = None
    input_file_id: str | None = None
    metadata: dict[str, Any] | None = None


class _Paging(Record):
    next_cursor: str | None = None


class Listing(Record):
    data: list[Listed] | None
    has_more: bool | None = False
    paging: _Paging | None = None
    """Groq's."""

    @property
    def next_page(self) -> dict[str, str]:
        """What to ask for it with. Empty after the last."""
        if self.paging and self.paging.next_cursor:
            return {"cursor": self.paging.next_cursor}
        return {"after": self.data[-1].id} if self.data and self.has_more else {}


class _Response(Record):
    status_code: int = 200
    body: Any = None


class _Line(Record):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class OpenAiBatches(BatchApi):
    batch_type: type[BaseBatch] = Batch

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._requests = Requests(provider)

    async def _reach(self) -> None:
        await self._requests.ask(Listing, "get", "/batches", params={"limit": 1})
        await self._requests.ask(Listing, "get", "/files", params={"limit": 1, "purpose": "batch"})

    def line(self, tag: str, id: str, payload: Payload) -> bytes:
        return line_of(id, payload)

    async def upload(self, tag: str, file: IO[bytes]) -> str:
        files, body = [("file", (filename(tag), file, "application/jsonl"))], {"purpose": "batch"}
        seconds = seconds_to_send(file)
        made = await self._requests.ask(Listed, "post", "/files", seconds, body=body, files=files)
        give_up_at = time.monotonic() + seconds
        while made.status in ("pending", "running") and time.monotonic() < give_up_at:
            await asyncio.sleep(TIMING.wave_poll_s)  # Azure imports it first.
            made = await self._requests.ask(Listed, "get", file_path(made.id))
        return made.id

    async def create(self, sent: Sent, file: IO[bytes], confirm: Confirm) -> Job:
        body = {
            "input_file_id": sent.file_id,
            "endpoint": f"/v1{sent.wire.path}",
            "completion_window": "24h",
            "metadata": {TAG: sent.tag},
        }
        try:
            return (await self._requests.ask(Batch, "post", "/batches", body=body)).job()
        except Failure as failure:
            if failure.status == 400 and _QUEUE_IS_FULL.search(failure.message):  # Azure
                failure.action, failure.reason = "wait", "throttled"
            raise

    async def find(self, sent: Sent) -> str | None:
        def is_ours(job: Listed) -> bool:
            return (job.metadata or {}).get(TAG) == sent.tag or job.input_file_id == sent.file_id

        return await self._find("/batches", {}, is_ours, sent.at)

    async def withdraw(self, sent: Sent) -> None:
        await self._requests.delete(file_path(sent.file_id))

    async def job(self, id: str) -> Job:
        return (await self._requests.ask(self.batch_type, "get", _job_path(id))).job()

    async def cancel(self, id: str) -> Job:
        return (await self._requests.ask(self.batch_type, "post", f"{_job_path(id)}/cancel")).job()

    def results(self, result_file: str) -> AsyncGenerator[Result]:
        return results_in(self._requests.lines(f"{file_path(result_file)}/content"))

    async def clean_up(self, sent: Sent, result_files: Sequence[str]) -> None:
        own = sent.file_id or await self._find(
            "/files", {"purpose": "batch"}, lambda f: f.filename == filename(sent.tag), sent.at
        )
        for id in filter(None, [own, *result_files]):
            await self._requests.delete(file_path(id))

    async def _find(
        self, path: str, query: dict[str, Any], is_ours: Callable[[Listed], bool], since: float
    ) -> str | None:
        query = query | {"limit": 100}
        while True:
            page = await self._requests.ask(Listing, "get", path, params=query)
            items = page.data or []
            if found := next(filter(is_ours, items), None):
                return found.id
            if not (items and page.next_page) or _has_gone_back(items, since - CLOCK_SKEW_S):
                return None
            query |= page.next_page


def filename(tag: str) -> str:
    return f"askq-{tag}.jsonl"


def file_path(id: str) -> str:
    return f"/files/{quote(id, safe='')}"


def _job_path(id: str) -> str:
    return f"/batches/{quote(id, safe='')}"


def line_of(id: str, payload: Payload) -> bytes:
    line = b'{"custom_id":%b,"method":"POST","url":%b,"body":%b}\n'
    return line % (to_json(id), to_json(f"/v1{payload.wire.path}"), payload)


async def results_in(lines: AsyncGenerator[Any]) -> AsyncGenerator[Result]:
    async with aclosing(lines):
        async for line in lines:
            if result := _read_line(line):
                yield result


def _read_line(parsed: object) -> Result | None:
    """None if it is no result of any call."""
    try:
        line = _Line.model_validate(parsed)
    except ValidationError:
        return None
    status, body = 500, None
    if line.response:
        status, body = line.response.status_code, line.response.body
    body = {"error": line.error or "There is no reply."} if body is None else body
    match body:
        case {"error": {"code": str(code)}} if code in _NOT_TRIED:
            return Result(line.custom_id, status, body, was_tried=False)
        case _:
            return Result(line.custom_id, status, body)


def _has_gone_back(page: list[Listed], before: float) -> bool:
    """Whether the list runs from new to old, and has passed that time."""
    match page[0].created_at, page[-1].created_at:
        case int() as first, int() as last:
            return last < min(first, before)
        case _:
            return False
