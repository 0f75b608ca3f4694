"""Why a Redis cannot serve askq, found on connecting and so before anything is paid for."""

import re
from functools import cache

from redis.exceptions import AuthenticationError, OutOfMemoryError

from ...core.words import LOCAL, only, the
from ..errors import StoreError

_OUTSIDE_SCRIPTS = ("PING", "SUBSCRIBE")
_WAY_OUT = "Allow askq's user all keys, channels and commands but @admin, or use another Redis."


@cache
def needed_commands(*sources: str) -> list[str]:
    return sorted({*re.findall(r"\bcall\('([A-Z]+)'", "".join(sources)), *_OUTSIDE_SCRIPTS})


def check_commands(forbidden: list[bytes]) -> None:
    if forbidden:
        names = b", ".join(forbidden[:5]).decode() + ", and more" * (len(forbidden) > 5)
        raise StoreError(f"This Redis forbids {names}, which askq needs. {_WAY_OUT}")


def is_forbidden(error: Exception) -> bool:
    return bool(re.search("no permissions|unknown (sub)?command|can't access", str(error), re.I))


def explained(error: Exception) -> StoreError:
    said = " ".join(str(error).partition(", with args")[0].split())[:200].rstrip(".")
    if isinstance(error, AuthenticationError):
        return StoreError("Redis refused the password. Check the Redis address.")
    if "cluster" in said.lower():
        use = only(LOCAL, f"Give {the.redis} the address of", "Use")
        return StoreError(
            "This Redis is a cluster, and askq needs all its keys on one server."
            f" {use} a Redis with cluster mode off."
        )
    if is_forbidden(error):
        return StoreError(f"This Redis forbids what askq needs ({said}). {_WAY_OUT}")
    if isinstance(error, OutOfMemoryError):
        return StoreError("Redis is out of memory. Give it more, or use another Redis.")
    return StoreError(f"askq needs Redis 7 or later, with scripts. This one says: {said}.")
