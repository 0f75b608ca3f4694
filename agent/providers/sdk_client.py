"""Sets up the openai SDK for an address: its trust, its proxy, and no retries of its own."""

import os
import ssl
from functools import cache, cached_property
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai

from .address import Address
from .failures import Failure

_TIMEOUT = httpx2.Timeout(None, connect=10)
"""The caller sets the deadline for a reply."""


class _Http(openai.DefaultAioHttpClient):
    """Works out a call's address and headers once, since only its body differs from the last."""

    @cached_property
    def _blanks(self) -> dict[object, httpx2.Request]:
        return {}

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        if not isinstance(content := parts.get("content"), bytes):
            return super().build_request(method, url, **parts)
        key = (method, url, parts["params"], *parts["headers"])
        if key not in self._blanks:
            self._blanks[key] = super().build_request(method, url, **parts | {"content": None})
        blank, body = self._blanks[key], httpx2.ByteStream(content)
        request = httpx2.Request(
            method, blank.url, headers=blank.headers, stream=body, extensions=blank.extensions
        )
        request.headers["Content-Length"] = str(len(request.read()))
        return request


def open_client(address: Address) -> openai.AsyncOpenAI:
    """Raises Failure if the environment's settings cannot be used."""
    try:
        url = httpx2.URL(address.base_url)
    except httpx2.InvalidURL:
        raise Failure("pause", "unreachable", f"{address.url_name} is not an address.") from None
    http = _Http(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=15),  # None would mean 100.
        verify=_trusted(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
        proxy=_proxy_for(url),
        trust_env=False,  # It would send even a call to this machine through the proxy.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        timeout=_TIMEOUT,
    )
    http.headers.clear()
    http.headers["Accept-Encoding"] = "gzip"
    if not address.azure_version:
        key = address.key or "none"
        return openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0, http_client=http)
    is_token = address.key_name == "AZURE_OPENAI_AD_TOKEN"
    return openai.AsyncAzureOpenAI(
        base_url=address.base_url,
        api_version=address.azure_version,
        api_key=None if is_token else address.key,
        azure_ad_token=address.key if is_token else None,
        max_retries=0,
        http_client=http,
    )


def call_options(client: openai.AsyncOpenAI, address: Address) -> openai.RequestOptions:
    """The SDK's CPU for a call goes mostly on headers, and on copying the defaults of options."""
    sent = [name.lower() for name in client.default_headers]
    unwanted = [name for name in sent if name.startswith("x-stainless")]
    unwanted += ["accept", "x-stainless-retry-count", "x-stainless-read-timeout"]
    if not address.key and "authorization" not in sent:
        unwanted.append("authorization")
    return {
        "headers": dict.fromkeys(unwanted, openai.omit),
        "max_retries": 0,
        "timeout": _TIMEOUT,
        "params": {},
        "security": {"bearer_auth": True},
    }


@cache
def _trusted(_file: str | None, _folder: str | None) -> ssl.SSLContext:
    """Loading certificates takes longer than many calls, so it is done once for each setting."""
    try:
        return httpx2.create_ssl_context()
    except OSError:
        message = "SSL_CERT_FILE does not name a readable file of certificates."
        raise Failure("pause", "unreachable", message) from None


def _proxy_for(url: httpx2.URL) -> httpx2.Proxy | None:
    proxy = getproxies().get(url.scheme)
    if (
        not proxy
        or url.host in ("localhost", "127.0.0.1", "::1")
        or proxy_bypass(url.netloc.decode())
    ):
        return None
    try:
        return httpx2.Proxy(proxy if "://" in proxy else f"http://{proxy}")
    except (ValueError, httpx2.InvalidURL):
        message = f"{url.scheme.upper()}_PROXY must be an address such as http://proxy:3128."
        raise Failure("pause", "unreachable", message) from None
