"""Anthropic's Message Batches, which have no files, no metadata and no key against repeats.

Only a request's own id can show whose a job is, and only once the job has ended. So each id begins
with the wave's tag, and a wave whose job is not known waits for every job that could be it.
"""

from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import IO, Any
from urllib.parse import quote

from pydantic import ValidationError
from pydantic_core import to_json

from ...core.record import Record
from .batch_api import CLOCK_SKEW_S, BatchApi, Confirm, Job, Missing, Result, Sent, State, undecided
from .batch_requests import Requests, chunks_of, seconds_to_send
from .failures import Failure
from .provider import Provider
from .wire import Payload

PATH = "/v1/messages/batches"

_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
"""A line's error has only a type. Any other counts as a 500."""


class _Batch(Record):
    id: str
    processing_status: str
    request_counts: dict[str, int]
    created_at: datetime
    cancel_initiated_at: datetime | None = None
    archived_at: datetime | None = None

    @property
    def state(self) -> State:
        if self.processing_status != "ended":
            return "cancelling" if self.cancel_initiated_at else "working"
        if self.request_counts.get("canceled"):
            return "cancelled"
        return "expired" if self.request_counts.get("expired") else "completed"

    @property
    def job(self) -> Job:
        answered = self.request_counts.get("succeeded", 0)
        return Job(self.id, self.processing_status, self.state, answered, [self.id], answered > 0)


class _Listing(Record):
    data: list[_Batch]
    has_more: bool = False


class _Outcome(Record):
    type: str
    message: Any = None
    error: dict[str, Any] | None = None


class _Line(Record):
    custom_id: str
    result: _Outcome


class MessageBatches(BatchApi):
    patience = 5

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._requests = Requests(provider)

    async def _reach(self) -> None:
        await self._requests.ask(_Listing, "get", PATH, params={"limit": 1})

    def line(self, tag: str, id: str, payload: Payload) -> bytes:
        return b',{"custom_id":%b,"params":%b}' % (to_json(_mark(tag) + id), payload)

    async def upload(self, tag: str, file: IO[bytes]) -> str:
        """There is no file. But a wave that is sent into an outage would have to wait it out."""
        await self._reach()
        return ""

    async def create(self, sent: Sent, file: IO[bytes], confirm: Confirm) -> Job:
        async def body() -> AsyncGenerator[bytes]:
            yield b'{"requests":['
            async for chunk in chunks_of(file, start=len(b",")):
                yield chunk
            await confirm()  # Until its last two bytes, the request can start nothing.
            yield b"]}"

        seconds = seconds_to_send(file)
        return (await self._requests.ask(_Batch, "post", PATH, seconds, content=body())).job

    async def find(self, sent: Sent) -> str | None:
        open_ids: list[str] = []
        async for batch in self._listed_since(sent.at - CLOCK_SKEW_S):
            if sum(batch.request_counts.values()) != sent.calls:
                continue
            try:
                if batch.job.has_ended and await self._is_of(sent, batch.id):
                    return batch.id
            except Missing:
                if batch.archived_at:  # After 29 days nothing can show whose it was.
                    raise
                open_ids.append(batch.id)  # If its owner has just deleted it, the next list shows.
            if not batch.job.has_ended:
                open_ids.append(batch.id)
        if open_ids:
            raise undecided(open_ids)
        return None

    async def _listed_since(self, since: float) -> AsyncGenerator[_Batch]:
        params: dict[str, Any] = {"limit": 1000}
        while True:
            page = await self._requests.ask(_Listing, "get", PATH, params=params)
            for batch in page.data:
                if batch.created_at.timestamp() < since:  # The newest come first.
                    return
                yield batch
            if not (page.has_more and page.data):
                return
            params["after_id"] = page.data[-1].id

    async def _is_of(self, sent: Sent, id: str) -> bool:
        """By its first result, which is all that is read of another program's."""
        async with self._requests.open("get", f"{_path(id)}/results") as (response, _):
            first = await anext(response.aiter_lines(), "")
        try:
            return _Line.model_validate_json(first).custom_id.startswith(_mark(sent.tag))
        except ValidationError:
            raise Failure("retry", "provider_error", f"{id} shows no results yet.") from None

    async def withdraw(self, sent: Sent) -> None:
        """The worker that sends has to confirm that the wave is still its own: see `create`."""

    async def job(self, id: str) -> Job:
        return (await self._requests.ask(_Batch, "get", _path(id))).job

    async def cancel(self, id: str) -> Job:
        return (await self._requests.ask(_Batch, "post", f"{_path(id)}/cancel")).job

    async def results(self, result_file: str) -> AsyncGenerator[Result]:
        # Not from the job's `results_url`: the key goes only to the provider's own address.
        async for parsed in self._requests.lines(f"{_path(result_file)}/results"):
            with suppress(ValidationError):
                line = _Line.model_validate(parsed)
                yield _result(line.custom_id.partition("-")[2], line.result)

    async def clean_up(self, sent: Sent, result_files: Sequence[str]) -> None:
        for id in result_files:
            await self._requests.delete(_path(id))


def _path(id: str) -> str:
    return f"{PATH}/{quote(id, safe='')}"


def _mark(tag: str) -> str:
    """With a line's own id, it must fit in 64 characters."""
    return f"{tag[-14:]}-"


def _result(id: str, outcome: _Outcome) -> Result:
    if outcome.type == "succeeded":
        return Result(id, 200, outcome.message)
    body = outcome.error or {"error": f"The call ended as {outcome.type}."}
    error: Any = body.get("error")
    status = _STATUSES.get(str(error.get("type")), 500) if hasattr(error, "get") else 500
    return Result(id, status, body, was_tried=outcome.type not in ("canceled", "expired"))
