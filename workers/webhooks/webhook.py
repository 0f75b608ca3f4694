"""Where events go, and how they are signed: as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import time
from urllib.parse import urlsplit

from ...core.errors import Refusal
from ...core.words import the

SHORTEST_KEY_BYTES = 24


class Webhook:
    """A chat hook's address is itself a secret, so no message here repeats it."""

    def __init__(self, url: str, secret: str | None = None) -> None:
        """Raises Refusal."""
        self.url = url.strip()
        if not _is_http(self.url):
            raise Refusal(f"{the.webhook} must be an address that begins with https:// or http://.")
        self.digest = hashlib.sha256(self.url.encode()).hexdigest()[:16]
        self._key = None if secret is None else _key_in(secret)

    def headers(self, id: str, body: bytes) -> dict[str, str]:
        now = str(int(time.time()))
        headers = {"content-type": "application/json", "webhook-id": id, "webhook-timestamp": now}
        if self._key:
            signature = hmac.digest(self._key, f"{id}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        return headers


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable() and " " not in url


def _key_in(secret: str) -> bytes:
    encoded = secret.strip().removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < SHORTEST_KEY_BYTES:
        raise Refusal(
            f"{the.webhook_secret} must be whsec_ and then {SHORTEST_KEY_BYTES} or more random"
            " bytes in base64. To make one: echo whsec_$(openssl rand -base64 32)"
        )
    return key
