"""The requests that a Batch API is driven by, each with its deadline."""

import asyncio
import os
import tempfile
from collections.abc import AsyncGenerator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from ...core.words import the
from .batch_api import Missing
from .failures import Failure
from .provider import Provider

if TYPE_CHECKING:
    import httpx2

    Sending = AbstractAsyncContextManager[httpx2.Response]

REPLY_S = 60
SLOWEST_BYTES_PER_S = 20_000
R = TypeVar("R", bound=BaseModel)


class Requests:
    """`parts` are those of `Session.stream`."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    async def ask(
        self, kind: type[R], method: str, path: str, seconds: float = REPLY_S, **parts: Any
    ) -> R:
        async with self.open(method, path, seconds, **parts) as (response, _):
            body = self._provider.session.parse(await response.aread())
        try:
            return kind.model_validate(body)
        except ValidationError:
            message = f"The provider's reply to a {method.upper()} is not the Batch API's."
            raise Failure("retry", "bad_request", message) from None

    async def delete(self, path: str) -> None:
        with suppress(Missing):
            async with self.open("delete", path):
                pass

    async def lines(self, path: str, **parts: Any) -> AsyncGenerator[Any]:
        """Each as JSON. The file comes down whole first, so a broken download gives none of it."""
        clock = asyncio.get_running_loop().time
        with tempfile.TemporaryFile() as file:
            async with self.open("get", path, **parts) as (response, deadline):
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
                    deadline.reschedule(clock() + REPLY_S)
            file.seek(0)
            for line in file:
                yield self._provider.session.parse(line)

    @asynccontextmanager
    async def open(
        self, method: str, path: str, seconds: float = REPLY_S, **parts: Any
    ) -> "AsyncGenerator[tuple[httpx2.Response, asyncio.Timeout]]":
        try:
            async with (
                asyncio.timeout(seconds) as deadline,
                self._send(method, path, **parts) as response,
            ):
                yield response, deadline
        except TimeoutError:
            message = f"The provider did not answer in {seconds:.0f} s."
            raise Failure("retry", "timeout", message) from None
        except Failure as failure:
            if failure.status in (404, 405, 501):
                message = failure.message.partition(f"\nCheck {the.model}")[0]
                raise Missing("pause", "bad_request", message, status=failure.status) from None
            raise

    def _send(self, method: str, path: str, **parts: Any) -> "Sending":
        return self._provider.session.stream(method, path, **parts)


class PlainRequests(Requests):
    """To whole addresses outside the compatible API, with the `parts` of `Session.plain`."""

    def __init__(self, provider: Provider, headers: Mapping[str, str | None] | None = None) -> None:
        super().__init__(provider)
        self._headers = headers or {}

    def _send(self, method: str, path: str, **parts: Any) -> "Sending":
        headers = {**self._headers, **parts.pop("headers", {})}
        return self._provider.session.plain(method, path, headers, **parts)


def size_of(file: IO[bytes]) -> int:
    """Leaves the file at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def seconds_to_send(file: IO[bytes]) -> float:
    return REPLY_S + size_of(file) / SLOWEST_BYTES_PER_S


async def chunks_of(file: IO[bytes], start: int = 0) -> AsyncGenerator[bytes]:
    file.seek(start)
    while chunk := file.read(2**16):
        yield chunk
