"""Who gets in: whoever has the token, and the page, with the cookie that the token bought."""

import asyncio
import hmac
import logging
import secrets

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import Problem
from ..core.words import CLIENT, HTTP, PAGE, READER, Surface
from ..store.sessions import Sessions
from .problems import response_to

SESSION_S = 30 * 86_400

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


class Access:
    def __init__(self, token: str, sessions: Sessions) -> None:
        self._token, self._sessions = token.encode(), sessions
        # A browser shares a host's cookies among its ports, so each service needs its own name.
        self._cookie = f"askq_{self._sign('name')[:8]}"

    async def check(self, request: Request) -> Surface:
        """Returns who is asking."""
        path, method = request.scope["path"], request.method
        if path in ("/", "/healthz") or path.startswith("/page/"):
            return HTTP
        if (authorization := request.headers.get("authorization")) is not None:
            scheme, _, token = authorization.partition(" ")
            if scheme.lower() == "bearer":
                if not hmac.compare_digest(token.strip().encode(), self._token):
                    raise Problem("That is not this service's token.", "unauthorized")
                return CLIENT if request.headers.get("x-askq-client") else HTTP
        if (method, path) == ("POST", "/api/session") or not await self._has_session(request):
            raise Problem(
                "Send the service's token, as `Authorization: Bearer TOKEN`.", "unauthorized"
            )
        is_marked = method in ("GET", "HEAD") or request.headers.get("x-askq-page") == "1"
        if not (is_marked and _is_same_origin(request)):
            raise Problem(
                "A session serves askq's own page alone. Send the token instead.", "forbidden"
            )
        return PAGE

    async def sign_in(self, request: Request, response: Response) -> None:
        await self._sessions.begin(self._sign(value := secrets.token_hex(32)), SESSION_S)
        secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
        response.set_cookie(
            self._cookie, value, SESSION_S, secure=secure, httponly=True, samesite="strict"
        )

    async def sign_out(self, request: Request, response: Response) -> None:
        await self._sessions.end(self._sign(request.cookies.get(self._cookie, "")))
        response.delete_cookie(self._cookie, httponly=True, samesite="strict")

    async def _has_session(self, request: Request) -> bool:
        """The digest is made with the token, so a new token ends every session."""
        value = request.cookies.get(self._cookie)
        return bool(value) and await self._sessions.is_open(self._sign(value))

    def _sign(self, text: str) -> str:
        return hmac.new(self._token, text.encode(), "sha256").hexdigest()


def _is_same_origin(request: Request) -> bool:
    """SameSite is not enough: to a browser, every port of a host is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


class Guard:
    """Stands before every route: checks access, bounds the body, and words what goes wrong."""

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
