"""Gemini's Batch API. Its compatible address creates and polls jobs, and its own API does the rest.

A job may not say which file it came from. So each line's id begins with the wave's tag, and a wave
whose job is not known waits for every job that could be it.
"""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing, contextmanager
from datetime import datetime
from typing import IO, Any
from urllib.parse import quote, urlsplit

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from ...core.record import Record
from .batch_api import CLOCK_SKEW_S, BatchApi, Confirm, Job, Result, Sent, undecided
from .batch_requests import PlainRequests, Requests, chunks_of, seconds_to_send, size_of
from .failures import Failure
from .openai_batches import Batch, filename, line_of, results_in
from .provider import Provider
from .wire import Payload


class _Own(Record):
    """Of Gemini's own API, which leaves out whatever is empty or 0."""

    model_config = ConfigDict(alias_generator=to_camel)


class _Stats(_Own):
    request_count: int = 0
    successful_request_count: int = 0


class _Output(_Own):
    responses_file: str = ""


class _Metadata(_Own):
    create_time: datetime | None = None
    batch_stats: _Stats = _Stats()
    output: _Output = _Output()


class _Operation(_Own):
    name: str
    done: bool = False
    metadata: _Metadata = _Metadata()

    def may_be(self, sent: Sent) -> bool:
        made, calls = self.metadata.create_time, self.metadata.batch_stats.request_count
        is_older = made and made.timestamp() < sent.at - CLOCK_SKEW_S
        return calls in (0, sent.calls) and not is_older


class _Operations(_Own):
    operations: list[_Operation] = []  # noqa: RUF012
    next_page_token: str = ""


class _File(_Own):
    name: str


class _Uploaded(_Own):
    file: _File


class GeminiBatches(BatchApi):
    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._compatible = Requests(provider)
        # Its own API would take a bearer token for one of OAuth's.
        key = {"x-goog-api-key": provider.key, "authorization": None}
        self._own = PlainRequests(provider, key)
        self._root = provider.base_url.removesuffix("/openai")

    async def _reach(self) -> None:
        await self._own.ask(_Operations, "get", self._url("batches"), params={"pageSize": 1})

    def line(self, tag: str, id: str, payload: Payload) -> bytes:
        return line_of(f"{tag}-{id}", payload)

    async def upload(self, tag: str, file: IO[bytes]) -> str:
        host, _, version = self._root.rpartition("/")
        url, size = f"{host}/upload/{version}/files", str(size_of(file))
        about = {"file": {"name": _file_name(tag), "displayName": filename(tag)}}
        headers = {
            "x-goog-upload-protocol": "resumable",
            "x-goog-upload-command": "start",
            "x-goog-upload-header-content-length": size,
            "x-goog-upload-header-content-type": "jsonl",
        }
        async with self._own.open("post", url, headers=headers, json=about) as (reply, _):
            session = urlsplit(reply.headers.get("x-goog-upload-url", "")).query
        if not session:
            raise Failure("retry", "bad_request", "The provider did not say where to upload.")
        # Behind a proxy, the address that it gives is still Google's own.
        url, seconds = f"{url}?{session}", seconds_to_send(file)
        headers = {
            "x-goog-upload-command": "upload, finalize",
            "x-goog-upload-offset": "0",
            "content-length": size,
        }
        parts: dict[str, Any] = {"headers": headers, "content": chunks_of(file)}
        return (await self._own.ask(_Uploaded, "post", url, seconds, **parts)).file.name

    async def create(self, sent: Sent, file: IO[bytes], confirm: Confirm) -> Job:
        endpoint = f"/v1{sent.wire.path}"
        body = {"input_file_id": sent.file_id, "endpoint": endpoint, "completion_window": "24h"}
        return (await self._compatible.ask(Batch, "post", "/batches", body=body)).job()

    async def find(self, sent: Sent) -> str | None:
        open_ids: list[str] = []
        for operation in await self._operations():
            is_ours = operation.may_be(sent) and await self._is_of(sent, operation)
            if is_ours:
                return operation.name
            if is_ours is None:
                open_ids.append(operation.name)
        if open_ids:
            raise undecided(open_ids)
        return None

    async def withdraw(self, sent: Sent) -> None:
        await self._delete(sent.file_id)

    async def job(self, id: str) -> Job:
        job = (await self._batch(id)).job()
        if job.has_ended and not job.result_files:  # Its finished calls may be billed all the same.
            operation = await self._own.ask(_Operation, "get", self._job_url(id))
            answered = operation.metadata.batch_stats.successful_request_count
            return job._replace(answered=max(answered, job.answered))
        return job

    async def cancel(self, id: str) -> Job:
        await self._own.ask(_Own, "post", f"{self._job_url(id)}:cancel")
        return await self.job(id)

    async def results(self, result_file: str) -> AsyncGenerator[Result]:
        async for result in self._tagged_results(result_file):
            yield result._replace(id=result.id.partition("-")[2])

    async def clean_up(self, sent: Sent, result_files: Sequence[str]) -> None:
        for name in [sent.file_id or _file_name(sent.tag), *result_files]:
            await self._delete(name)

    async def _operations(self) -> list[_Operation]:
        found: list[_Operation] = []
        params: dict[str, Any] = {"pageSize": 100}
        while True:
            page = await self._own.ask(_Operations, "get", self._url("batches"), params=params)
            found += page.operations
            if not page.next_page_token:
                return found
            params["pageToken"] = page.next_page_token

    async def _is_of(self, sent: Sent, operation: _Operation) -> bool | None:
        """None while nothing shows."""
        try:
            if file_id := (await self._batch(operation.name)).input_file_id:
                return file_id.removeprefix("files/") == sent.file_id.removeprefix("files/")
        except Failure as failure:  # The compatible address need not know another program's job.
            if failure.action in ("wait", "retry"):
                raise
        if not operation.done:
            return None
        if name := operation.metadata.output.responses_file:
            with _unless_gone():  # Then its owner has collected it.
                async with aclosing(self._tagged_results(name)) as results:
                    async for first in results:
                        return first.id.startswith(sent.tag)
        return False

    async def _batch(self, id: str) -> Batch:
        return await self._compatible.ask(Batch, "get", f"/batches/{quote(id)}")

    def _tagged_results(self, name: str) -> AsyncGenerator[Result]:
        return results_in(self._own.lines(f"{self._url(name)}:download", params={"alt": "media"}))

    async def _delete(self, name: str) -> None:
        with _unless_gone():
            await self._own.delete(self._url(name))

    def _job_url(self, id: str) -> str:
        return self._url(f"batches/{id.removeprefix('batches/')}")

    def _url(self, name: str) -> str:
        return f"{self._root}/{quote(name)}"


@contextmanager
def _unless_gone() -> Generator[None]:
    """Of a file that does not exist, it says that permission is denied."""
    try:
        yield
    except Failure as failure:
        if failure.status not in (403, 404):
            raise


def _file_name(tag: str) -> str:
    """Chosen here, so that a file whose upload was never confirmed can still be deleted."""
    return f"files/askq-{tag.replace('_', '-')}"
