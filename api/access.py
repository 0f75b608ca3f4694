"""Who gets in: whoever has the token, and the page, with the cookie that the token bought."""

import hmac
import secrets

from starlette.requests import Request
from starlette.responses import Response

from ..core.errors import Problem
from ..core.words import CLIENT, HTTP, PAGE, Surface
from ..store.sessions import Sessions

SESSION_S = 30 * 86_400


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
