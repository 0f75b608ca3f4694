"""A model at a provider: a request goes in, and a repaired and priced reply comes out."""

import json
import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from ..steps import Reply
from . import chat_api, responses_api
from .connection import Provider
from .failures import Failure
from .prices import Price, listed_price
from .request import Request

Api = Literal["chat", "responses"]

TEMPLATE_TOKENS = 64
"""Room for what a server's chat template adds to a prompt."""


class StatedLimits(NamedTuple):
    """What a reply's headers allow in a minute, or 0."""

    rpm: int
    tpm: int


class Model:
    def __init__(self, provider: Provider, api: Api | None, price: Price | None) -> None:
        self.provider = provider
        self._wire = responses_api if api == "responses" else chat_api
        self._price = price
        self.notes: dict[str, str] = {}
        """What the user should be told in the batch's summary: a sentence for each topic."""

    def price(self, model: str) -> Price | None:
        return self._price or listed_price(model, self.provider.base_url)

    def encode(self, request: Request) -> bytes:
        body = self._wire.encode(request, self.provider.output_field)
        try:
            return to_json(body)
        except PydanticSerializationError:  # Text from a terminal or a file may not be Unicode.
            return json.dumps(body, ensure_ascii=False).encode(errors="replace")

    def worst_cost_usd(self, request: Request, size: int) -> float | None:
        """For a payload of `size` bytes: no tokenizer makes more tokens than there are bytes."""
        output, price = request.max_output_tokens, self.price(request.model)
        return price.of(size + TEMPLATE_TOKENS, output) if price and output else None

    async def send(self, request: Request, payload: bytes) -> tuple[Reply, StatedLimits]:
        """One try. Raises Failure. The caller sets the deadline."""
        started = time.monotonic()
        body, headers = await self.provider.post(self._wire.PATH, payload)
        try:
            reply = self._wire.decode(body)
        except ValueError as error:
            cause = "it holds no message" if isinstance(error, ValidationError) else error
            message = f"The provider's reply is unusable: {cause}."
            raise Failure("retry", "provider_error", message, billed=True) from None
        reply.seconds = round(time.monotonic() - started, 3)
        self._meter(reply, request.model, len(payload))
        return reply, StatedLimits(_limit(headers, "requests"), _limit(headers, "tokens"))

    def _meter(self, reply: Reply, asked_model: str, size: int) -> None:
        if reply.input_tokens > 0 and reply.output_tokens >= 0:
            self.provider.tokens_per_byte += (
                reply.tokens / size - self.provider.tokens_per_byte
            ) / 4
        else:
            written = len(reply.content) + sum(len(call.arguments) for call in reply.calls)
            reply.input_tokens, reply.output_tokens = size // 4, -(-written // 4)
            reply.estimated = True
        reply.cached_tokens = min(max(reply.cached_tokens, 0), reply.input_tokens)
        reply.model = reply.model or asked_model
        if price := self.price(reply.model) or self.price(asked_model):
            reply.cost_usd = price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens)


def _limit(headers: Mapping[str, str], unit: str) -> int:
    stated = headers.get(f"x-ratelimit-limit-{unit}", "")
    return int(stated) if stated.isdecimal() and len(stated) < 15 else 0
