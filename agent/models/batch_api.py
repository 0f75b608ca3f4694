"""The Batch API: a file of calls goes up, and within a day a file of replies comes down."""

import asyncio
import re
import tempfile
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

from pydantic import ValidationError
from pydantic_core import to_json

from ...core.record import Record
from ...core.words import the
from .failures import Failure, sort_error
from .provider import Provider
from .wire import Payload, Wire

if TYPE_CHECKING:
    import httpx2

TAG = "askq_wave"
"""The key in a job's metadata under which its maker can find it again."""
_NOT_TRIED = ("batch_expired", "batch_cancelled")
REPLY_S = 60
SLOWEST_BYTES_PER_S = 20_000
CLOCK_SKEW_S = 86_400
R = TypeVar("R", bound=Record)


class Counts(Record):
    completed: int | None = 0
    failed: int | None = 0


class Problem(Record):
    code: str | None = None
    message: str | None = None


class Problems(Record):
    data: list[Problem] | None = None


class Job(Record):
    """A provider's batch. Here it is a job, since askq has batches too."""

    id: str
    status: str
    output_file_id: str | None = None
    error_file_id: str | None = None
    request_counts: Counts | None = None
    errors: Problems | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("completed", "failed", "expired", "cancelled")

    @property
    def answered(self) -> int:
        """How many of its calls have been billed."""
        return (self.request_counts and self.request_counts.completed) or 0

    @property
    def result_files(self) -> list[str]:
        return [id for id in (self.output_file_id, self.error_file_id) if id]

    @property
    def problem(self) -> str:
        first = ((self.errors and self.errors.data) or [Problem()])[0]
        return f"{(first.message or 'It gave no reason.')[:600]} ({first.code or self.status})"

    @property
    def found_queue_full(self) -> bool:
        return self.status == "failed" and "token_limit_exceeded" in self.problem

    @property
    def queue_tokens(self) -> int | None:
        """The account's limit on enqueued tokens, if the failure states it."""
        stated = re.search(r"Limit: (\d[\d,]*)", self.problem)
        return int(stated[1].replace(",", "")) if stated else None


class Listed(Record):
    """A job or a file, in a list that also holds those of other programs."""

    id: str
    created_at: Any = None
    filename: str | None = None
    input_file_id: str | None = None
    metadata: dict[str, Any] | None = None


class Listing(Record):
    data: list[Listed] | None
    has_more: bool | None = False


class _Response(Record):
    status_code: int = 200
    body: Any = None


class _Line(Record):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class Result(NamedTuple):
    """What became of one line."""

    id: str
    status: int
    body: Any

    @property
    def failure(self) -> Failure | None:
        """Its action is `wait` if the provider never came to this call."""
        error: Any = hasattr(self.body, "get") and self.body.get("error")
        if self.status == 200 and not error:
            return None
        if hasattr(error, "get") and error.get("code") in _NOT_TRIED:
            return Failure("wait", "throttled", "The provider did not come to this call.")
        return sort_error(self.status, self.body, {})


def _read_line(parsed: object) -> Result | None:
    """None if it is no result of any call."""
    try:
        line = _Line.model_validate(parsed)
    except ValidationError:
        return None
    if line.response and line.response.body is not None:
        return Result(line.custom_id, line.response.status_code, line.response.body)
    status = line.response.status_code if line.response else 500
    return Result(line.custom_id, status, {"error": line.error or "There is no reply."})


class Missing(Failure):
    """The provider has no such route, job or file."""


class BatchApi:
    """Use inside `provider.connected()`. Each request is sent once, and raises Failure."""

    most_lines, most_bytes = 50_000, 100 * 10**6
    """In one file. OpenAI and Azure take twice as many bytes, but others do not."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    async def is_missing(self) -> bool:
        """False also if the server cannot say just now."""
        if not self._provider.has_batch_api:
            try:
                await self._ask(Listing, "get", "/batches", params={"limit": 1})
                await self._ask(Listing, "get", "/files", params={"limit": 1, "purpose": "batch"})
            except Failure as failure:
                return isinstance(failure, Missing) or failure.reason == "bad_request"
            self._provider.has_batch_api = True
        return False

    def line(self, id: str, payload: Payload) -> bytes:
        line = b'{"custom_id":%b,"method":"POST","url":%b,"body":%b}\n'
        return line % (to_json(id), to_json(f"/v1{payload.wire.path}"), payload)

    async def upload(self, tag: str, file: IO[bytes]) -> str:
        """Returns the file's id."""
        seconds = REPLY_S + file.tell() / SLOWEST_BYTES_PER_S
        file.seek(0)
        parts = [("file", (_filename(tag), file, "application/jsonl"))]
        body = {"purpose": "batch"}
        return (await self._ask(Listed, "post", "/files", seconds, body=body, files=parts)).id

    async def create(self, tag: str, file_id: str, wire: Wire) -> Job:
        body = {"input_file_id": file_id, "endpoint": f"/v1{wire.path}", "completion_window": "24h"}
        return await self._ask(Job, "post", "/batches", body=body | {"metadata": {TAG: tag}})

    async def job(self, id: str) -> Job:
        return await self._ask(Job, "get", f"/batches/{quote(id, safe='')}")

    async def cancel(self, id: str) -> Job:
        return await self._ask(Job, "post", f"/batches/{quote(id, safe='')}/cancel")

    async def find_job(self, tag: str, file_id: str, since: float) -> str | None:
        def is_ours(job: Listed) -> bool:
            return (job.metadata or {}).get(TAG) == tag or job.input_file_id == file_id

        return await self._find("/batches", {}, is_ours, since)

    async def find_file(self, tag: str, since: float) -> str | None:
        query = {"purpose": "batch"}
        return await self._find("/files", query, lambda f: f.filename == _filename(tag), since)

    async def delete(self, file_id: str) -> None:
        with suppress(Missing):
            async with self._open("delete", f"/files/{quote(file_id, safe='')}", REPLY_S):
                pass

    async def results(self, file_id: str) -> AsyncGenerator[Result]:
        """The file comes down whole first, so a broken download gives none of it."""
        path, clock = f"/files/{quote(file_id, safe='')}/content", asyncio.get_running_loop().time
        with tempfile.TemporaryFile() as file:
            async with self._open("get", path, REPLY_S) as (response, deadline):
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
                    deadline.reschedule(clock() + REPLY_S)
            file.seek(0)
            for line in file:
                if result := _read_line(self._provider.session.parse(line)):
                    yield result

    async def _find(
        self, path: str, query: dict[str, Any], is_ours: Callable[[Listed], bool], since: float
    ) -> str | None:
        query = query | {"limit": 100}
        while True:
            page = await self._ask(Listing, "get", path, params=query)
            items = page.data or []
            if found := next(filter(is_ours, items), None):
                return found.id
            if not (items and page.has_more) or _has_gone_back(items, since - CLOCK_SKEW_S):
                return None
            query["after"] = items[-1].id

    async def _ask(
        self, kind: type[R], method: str, path: str, seconds: float = REPLY_S, **parts: Any
    ) -> R:
        async with self._open(method, path, seconds, **parts) as (response, _):
            body = self._provider.session.parse(await response.aread())
        try:
            return kind.model_validate(body)
        except ValidationError:
            message = f"The provider's reply to {method.upper()} {path} is not the Batch API's."
            raise Failure("retry", "bad_request", message) from None

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, seconds: float, **parts: Any
    ) -> "AsyncGenerator[tuple[httpx2.Response, asyncio.Timeout]]":
        try:
            async with (
                asyncio.timeout(seconds) as deadline,
                self._provider.session.stream(method, path, **parts) as response,
            ):
                yield response, deadline
        except TimeoutError:
            message = f"The provider did not answer in {seconds:.0f} s."
            raise Failure("retry", "timeout", message) from None
        except Failure as failure:
            if failure.status in (404, 405, 501):
                message = failure.message.partition(f" Check {the.model}")[0]
                raise Missing("pause", "bad_request", message) from None
            raise


def _filename(tag: str) -> str:
    return f"askq-{tag}.jsonl"


def _has_gone_back(page: list[Listed], before: float) -> bool:
    """Whether the list runs from new to old, and has passed that time."""
    match page[0].created_at, page[-1].created_at:
        case int() as first, int() as last:
            return last < min(first, before)
        case _:
            return False
