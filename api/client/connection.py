"""Requests to the service: sent again where that is safe, and refused in the service's words."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from ...store.records import Batch

DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_PATIENCE_S = 2
"""An address that has never answered is more likely wrong than restarting."""

_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout)


class AskqError(Exception):
    def __init__(
        self,
        message: str,
        status: int | None = None,
        code: str | None = None,
        setting: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.setting = status, code, setting
        """As in the service's problem document, if it refused the request."""


class Paused(AskqError):
    """What was waited for cannot come until someone resumes the batch."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(f"{batch.id} is paused ({batch.reason}). {batch.message or ''}".strip())
        self.batch = batch


class Connection:
    def __init__(self, url: str | None, token: str | None, patience_s: float) -> None:
        address = httpx2.URL(url or os.environ.get("ASKQ_URL") or DEFAULT_URL)
        if address.scheme not in ("http", "https"):
            raise AskqError(f"The service's address must look like {DEFAULT_URL}.")
        is_local = address.host in ("127.0.0.1", "localhost", "::1")
        token = (token or os.environ.get("ASKQ_TOKEN") or _kept_token(is_local)).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise AskqError("Give the service's token as token=…, or in ASKQ_TOKEN.")
        self._address = address.netloc.decode()
        self._full_patience_s, self._patience_s = patience_s, min(patience_s, FIRST_PATIENCE_S)
        self.http = httpx2.AsyncClient(
            base_url=address,
            headers={"Authorization": f"Bearer {token}", "X-Askq-Client": "1"},
            timeout=httpx2.Timeout(600, connect=5, pool=None),
            limits=httpx2.Limits(max_connections=None),  # Each wait holds one.
            trust_env=not is_local,
        )

    async def call(self, method: str, path: str, **request: Any) -> Any:
        async with self.stream(method, path, **request) as response:
            return response.json() if response.content else None

    @asynccontextmanager
    async def stream(
        self, method: str, path: str, *, whole: bool = True, repeatable: bool = True, **request: Any
    ) -> AsyncGenerator[httpx2.Response]:
        """A successful response. One that is not `repeatable` is resent only if it never left."""
        first_failed_at, pause_s = None, 0.1
        while True:
            try:
                built = self.http.build_request(method, f"/api/{path}", **request)
                response = await self.http.send(built, stream=not whole)
                self._patience_s = self._full_patience_s
                if response.is_success:
                    break
                await response.aread()
                problem = _refusal(response)
                may_pass = repeatable and response.status_code in (502, 503, 504)
            except httpx2.TransportError as error:
                cause = str(error) or type(error).__name__
                problem = AskqError(f"No answer from askq at {self._address}: {cause}")
                may_pass = repeatable or isinstance(error, _NOT_SENT)
            first_failed_at = first_failed_at or time.monotonic()
            if not may_pass or time.monotonic() - first_failed_at >= self._patience_s:
                raise problem
            await asyncio.sleep(pause_s := min(pause_s * 2, 2))
        try:
            yield response
        finally:
            await response.aclose()


def _refusal(response: httpx2.Response) -> AskqError:
    with suppress(ValueError, LookupError, TypeError):
        found = response.json()
        return AskqError(
            found["detail"], response.status_code, found.get("code"), found.get("setting")
        )
    said = f"The server answered {response.status_code}, and not as askq does. Check the address."
    return AskqError(said, response.status_code)


def _kept_token(is_local: bool) -> str:
    """The one that `askq up` made in this folder. It is never sent to another machine."""
    path = Path(os.environ.get("ASKQ_HOME") or ".askq") / "token"
    return path.read_text() if is_local and path.exists() else ""
