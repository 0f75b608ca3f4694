"""The HTTP connection to a model server. Its address and key go no further than this file."""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import asynccontextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .failures import Failure, sort_error
from .repair import read_json

if TYPE_CHECKING:
    from aiohttp import ClientSession

OPENAI_URL = "https://api.openai.com/v1"
MAX_REPLY_BYTES = 16 * 2**20
CONNECT_TIMEOUT_S = 10


class Provider:
    def __init__(self, base_url: str, api_key: str) -> None:
        self.base_url = base_url.rstrip("/")
        self.name = hashlib.sha256(self.base_url.encode()).hexdigest()[:8]
        self._key = api_key
        # OpenAI's reasoning models refuse `max_tokens`; Ollama and DeepSeek ignore the newer name.
        is_openai = re.search(r"\.(openai|azure)\.com(/|$)", self.base_url)
        self.output_field = "max_completion_tokens" if is_openai else "max_tokens"
        self.tokens_per_byte = 0.25
        """Learned from replies, to estimate a request before it is sent."""
        self._sessions: dict[asyncio.AbstractEventLoop, ClientSession] = {}
        self._users: dict[asyncio.AbstractEventLoop, int] = {}

    @cached_property
    def problem(self) -> Failure | None:
        """What is wrong with the settings, if no call could succeed."""
        if not re.match(r"https?://([^/\s\[\]]+|\[[\da-f:]+\](:\d+)?)(/\S*)?$", self.base_url):
            message = "OPENAI_BASE_URL must be an address such as http://localhost:8000/v1."
            return Failure("pause", "unreachable", message)
        if not (self._key.isascii() and self._key.isprintable()):
            return Failure("pause", "auth", "OPENAI_API_KEY holds a character that no key has.")
        if self.base_url == OPENAI_URL and not self._key:
            message = (
                "No model provider is set. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server"
                " of your own, or try the demo model with --model local."
            )
            return Failure("pause", "auth", message)
        return None

    def redact(self, text: str) -> str:
        # A shorter key is a placeholder such as "x" or "ollama", which is also an ordinary word.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    @asynccontextmanager
    async def connected(self) -> AsyncGenerator[None]:
        """Runs on one event loop share connections, which close when the last of them leaves."""
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop], self._users[loop] = self._open(), 0
        self._users[loop] += 1
        try:
            yield
        finally:
            self._users[loop] -= 1
            if not self._users[loop]:
                del self._users[loop]
                await self._sessions.pop(loop).close()

    def _open(self) -> "ClientSession":
        from urllib.request import getproxies, proxy_bypass

        import aiohttp

        headers = {
            "Content-Type": "application/json",
            "Authorization": self._key and f"Bearer {self._key}",
            "OpenAI-Organization": os.environ.get("OPENAI_ORG_ID"),
            "OpenAI-Project": os.environ.get("OPENAI_PROJECT_ID"),
        }
        url = urlsplit(OPENAI_URL if self.problem else self.base_url)
        direct = url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={name: value for name, value in headers.items() if value},
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            # Looked up once: aiohttp's `trust_env` would do it in a thread for every call.
            proxy=None if direct else getproxies().get(url.scheme),
        )

    async def post(self, path: str, payload: bytes) -> tuple[Any, Mapping[str, str]]:
        """The reply's JSON and headers. Raises Failure. The caller sets the deadline."""
        import aiohttp

        if problem := self.problem:
            raise Failure(problem.action, problem.reason, problem.message)
        session = self._sessions[asyncio.get_running_loop()]
        raw = bytearray()
        try:
            url = self.base_url + path
            async with session.post(url, data=payload, allow_redirects=False) as response:
                while chunk := await response.content.readany():
                    raw += chunk
                    if len(raw) > MAX_REPLY_BYTES:
                        message = f"The reply is larger than {MAX_REPLY_BYTES >> 20} MB."
                        raise Failure("end", "provider_error", message, billed=True)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, ValueError) as error:
            message = f"Cannot reach the model server ({_cause(error)}). Check OPENAI_BASE_URL."
            raise Failure("retry", "unreachable", message) from None
        except (aiohttp.ClientError, OSError) as error:
            message = f"The connection to the model server broke ({_cause(error)})."
            raise Failure("retry", "provider_error", message, billed=True) from None
        return self._read(response.status, bytes(raw), response.headers), response.headers

    def _read(self, status: int, raw: bytes, headers: Mapping[str, str]) -> Any:
        if len(self._key) >= 8:
            raw = raw.replace(self._key.encode(), b"[key]")
        body: Any
        try:
            body = read_json(raw)
        except (ValueError, RecursionError):
            body = raw[:600].decode(errors="replace")
        if status == 200 and isinstance(body, str):
            if body.lstrip().startswith("<"):
                message = "The model server sent a web page. Check OPENAI_BASE_URL."
                raise Failure("retry", "unreachable", message)
            raise Failure("retry", "provider_error", "The reply is not JSON.", billed=True)
        if status == 200 and not (hasattr(body, "get") and body.get("error")):
            return body
        failure = sort_error(status, body, headers)
        failure.message = failure.message.replace(urlsplit(self.base_url).netloc, "[provider]")
        if re.search("[Uu]se .?max_completion_tokens", failure.message):  # OpenAI, behind a proxy.
            self.output_field, failure.action = "max_completion_tokens", "retry"
        raise failure


def _cause(error: BaseException) -> str:
    """The error's own text would name the address."""
    number: int = getattr(error, "errno", None) or 0
    return os.strerror(number) if number > 1 else type(error).__name__


_shared = cache(Provider)


def provider_for(base_url: str | None = None, api_key: str | None = None) -> Provider:
    return _shared(
        (base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip(),
        (api_key or os.environ.get("OPENAI_API_KEY") or "").strip(),
    )
