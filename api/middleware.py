"""Stands before every route: checks access, bounds the body, and words what goes wrong."""

import asyncio
import logging

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import Problem
from ..core.words import READER
from .access import Access
from .problems import response_to

log = logging.getLogger("askq.service")

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
    b" connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    def __init__(self, app: ASGIApp, access: Access, max_body_mb: int) -> None:
        self._app, self._access, self._max_body_mb = app, access, max_body_mb

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received, started = Request(scope), 0, False

        async def receive_some() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if not started:
                started, message["headers"] = True, [*message["headers"], *_HEADERS]
            await send(message)

        try:
            READER.set(await self._access.check(request))
            self._check_size(int(request.headers.get("content-length", 0)))
            return await self._app(scope, receive_some, send_with_headers)
        except ClientDisconnect:
            return None
        except Problem as error:
            problem = error
        except asyncio.CancelledError:
            problem = Problem("The service is stopping. Try again in a moment.", "unavailable")
        except Exception:
            log.exception("%s %s failed", request.method, getattr(scope.get("route"), "path", ""))
            problem = Problem("The service has met a bug. Its log says where.", "bug")
        # A reply that has begun is left unfinished, so that nobody takes it for whole.
        return None if started else await response_to(problem)(scope, receive, send_with_headers)

    def _check_size(self, size: int) -> None:
        if size > self._max_body_mb * 10**6:
            raise Problem(
                f"A request may hold at most {self._max_body_mb} MB on this service."
                " Split it, or ask the operator to raise that limit.",
                "too_large",
            )
