"""The OpenAI SDK's aiohttp transport, which its README advises for concurrency."""

from httpx2 import Limits
from openai import DefaultAioHttpClient

from .job import CONCURRENCY

LIMITS = Limits(max_connections=CONCURRENCY, max_keepalive_connections=CONCURRENCY)


def http_client() -> DefaultAioHttpClient:
    return DefaultAioHttpClient(limits=LIMITS)
