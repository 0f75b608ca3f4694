"""Together's Batch API. Its lines are OpenAI's, but its files go up to a store of their own."""

import asyncio
import hashlib
from collections.abc import Sequence
from io import BufferedIOBase
from typing import IO, cast

from pydantic import RootModel
from pydantic_core import to_json

from ...core.record import Record
from .batch_api import Confirm, Job, Sent
from .batch_requests import PlainRequests, chunks_of, seconds_to_send, size_of
from .failures import Failure
from .openai_batches import BaseBatch, Listed, Listing, OpenAiBatches, file_path, filename
from .provider import Provider
from .wire import Payload


class _Batch(BaseBatch):
    progress: float | None = None
    """In percent. There are no counts."""
    error: str | None = None

    def job(self) -> Job:
        job = super().job()
        return job._replace(
            problem=(self.error or "It gave no reason")[:600],
            share_done=min((self.progress or 0) / 100, 1),
        )


class _Created(Record):
    job: _Batch


class _Jobs(RootModel[list[Listed] | None]):
    pass


class TogetherBatches(OpenAiBatches):
    batch_type = _Batch

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._plain = PlainRequests(provider)

    async def _reach(self) -> None:
        await self._requests.ask(_Jobs, "get", "/batches")

    def line(self, tag: str, id: str, payload: Payload) -> bytes:
        return b'{"custom_id":%b,"body":%b}\n' % (to_json(id), payload)

    async def upload(self, tag: str, file: IO[bytes]) -> str:
        seconds, size = seconds_to_send(file), size_of(file)
        digest = await asyncio.to_thread(hashlib.file_digest, cast(BufferedIOBase, file), "sha256")
        fields = {
            "purpose": "batch-api",
            "file_name": filename(tag),
            "file_type": "jsonl",
            "checksum": digest.hexdigest(),
        }
        url, form = self._provider.url("/files", ""), {k: (None, v) for k, v in fields.items()}
        async with self._plain.open("post", url, files=form, follow_redirects=False) as (reply, _):
            store, id = reply.headers.get("location"), reply.headers.get("x-together-file-id")
        if not (store and id):
            raise Failure("retry", "bad_request", "The provider did not say where to upload.")
        headers = {"content-length": str(size), "authorization": None}  # Its address is its pass.
        async with self._plain.open(
            "put", store, seconds, headers=headers, content=chunks_of(file), follow_redirects=False
        ):
            pass
        return (await self._requests.ask(Listed, "post", f"{file_path(id)}/preprocess")).id

    async def create(self, sent: Sent, file: IO[bytes], confirm: Confirm) -> Job:
        body = {"input_file_id": sent.file_id, "endpoint": f"/v1{sent.wire.path}"}
        return (await self._requests.ask(_Created, "post", "/batches", body=body)).job.job()

    async def find(self, sent: Sent) -> str | None:
        jobs = (await self._requests.ask(_Jobs, "get", "/batches")).root or []
        return next((job.id for job in jobs if job.input_file_id == sent.file_id), None)

    async def clean_up(self, sent: Sent, result_files: Sequence[str]) -> None:
        own = [sent.file_id]
        if not sent.file_id:
            files = (await self._requests.ask(Listing, "get", "/files")).data or []
            own = [file.id for file in files if file.filename == filename(sent.tag)]
        for id in [*own, *result_files]:
            await self._requests.delete(file_path(id))
