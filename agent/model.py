"""One model call, from the gate to a repaired and priced reply. This is the only retry layer."""

import asyncio
import json
import time
from collections.abc import Mapping
from typing import Literal

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from . import chat_api, responses_api
from .failures import Failure
from .gate import Bid, Gate, Receipt, Ticket
from .prices import Price, listed_price
from .provider import Provider
from .request import Request, Said
from .steps import Reply

Api = Literal["chat", "responses"]

TEMPLATE_TOKENS = 64
"""Room for what a server's chat template adds to a prompt."""
SILENCE_S = 60
"""A call that is unanswered for this long may have met an outage, and not a slow model."""


class Model:
    def __init__(self, provider: Provider, api: Api, price: Price | None) -> None:
        self.provider = provider
        self._wire = chat_api if api == "chat" else responses_api
        self._price = price

    def price(self, model: str) -> Price | None:
        return self._price or listed_price(model, self.provider.base_url)

    async def call(self, request: Request, gate: Gate, timeout_s: float) -> tuple[Reply, Receipt]:
        """The reply to the request, or to a probe. Raises the last Failure if the gate gives up."""
        while True:
            payload = self._encode(request)
            ticket = await gate.admit(self._bid(request, len(payload)))
            if ticket.probe:
                payload = self._encode(_probe(request))
            try:
                return await self._send(request, payload, ticket, timeout_s)
            except Failure as failure:
                if not await gate.should_retry(ticket, failure):
                    raise

    def _encode(self, request: Request) -> bytes:
        body = self._wire.encode(request, self.provider.output_field)
        try:
            return to_json(body)
        except PydanticSerializationError:  # Text from a terminal or a file may not be Unicode.
            return json.dumps(body, ensure_ascii=False).encode(errors="replace")

    def _bid(self, request: Request, size: int) -> Bid:
        output, price = request.max_output_tokens, self.price(request.model)
        return Bid(
            provider=f"{self.provider.name}:{request.model}",
            # Providers charge a request the larger of its size and its output limit.
            tokens=max(round(size * self.provider.tokens_per_byte), output or 0),
            # No tokenizer makes more tokens than there are bytes.
            worst_cost_usd=price.of(size + TEMPLATE_TOKENS, output) if price and output else None,
        )

    async def _send(
        self, request: Request, payload: bytes, ticket: Ticket, timeout_s: float
    ) -> tuple[Reply, Receipt]:
        started = time.monotonic()
        try:
            async with asyncio.timeout(timeout_s):
                body, headers = await self.provider.post(self._wire.PATH, payload)
            reply = self._wire.decode(body)
        except TimeoutError:
            action = "retry" if timeout_s >= SILENCE_S else "end"
            message = f"The model did not answer in {timeout_s:.0f} s."
            raise Failure(action, "timeout", message, billed=True) from None
        except ValueError as error:
            cause = "it holds no message" if isinstance(error, ValidationError) else error
            message = f"The provider's reply is unusable: {cause}."
            raise Failure("retry", "provider_error", message, billed=True) from None
        reply.seconds = round(time.monotonic() - started, 3)
        self._meter(reply, request.model, len(payload))
        tokens = max(reply.tokens, request.max_output_tokens or 0)
        return reply, Receipt(
            ticket, tokens, _limit(headers, "requests"), _limit(headers, "tokens")
        )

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


def _probe(request: Request) -> Request:
    """The same settings with a trivial question: if this fails too, no run is to blame."""
    system = [e for e in request.entries[:1] if isinstance(e, Said) and e.role == "system"]
    return request._replace(entries=[*system, Said("user", "Say OK.")])


def _limit(headers: Mapping[str, str], unit: str) -> int:
    stated = headers.get(f"x-ratelimit-limit-{unit}", "")
    return int(stated) if stated.isdecimal() and len(stated) < 15 else 0
