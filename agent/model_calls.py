"""One model call, from the gate to its reply. This is the only retry layer."""

import asyncio

from .gate import Bid, Gate, Receipt, Ticket
from .providers.failures import Failure
from .providers.model import Model
from .providers.request import Request, Said
from .steps import Reply

SILENCE_S = 60
"""A call that is unanswered for this long may have met an outage, and not a slow model."""


async def call_model(
    model: Model, request: Request, gate: Gate, timeout_s: float
) -> tuple[Reply, Receipt]:
    """The reply to the request, or to a probe. Raises the last Failure if the gate gives up."""
    while True:
        payload = model.encode(request)
        ticket = await gate.admit(_bid(model, request, len(payload)))
        if ticket.probe:
            payload = model.encode(_probe(request))
        try:
            return await _send(model, request, payload, ticket, timeout_s)
        except Failure as failure:
            if not await gate.should_retry(ticket, failure):
                raise


def _bid(model: Model, request: Request, size: int) -> Bid:
    return Bid(
        provider=f"{model.provider.name}:{request.model}",
        # Providers charge a request the larger of its size and its output limit.
        tokens=max(round(size * model.provider.tokens_per_byte), request.max_output_tokens or 0),
        worst_cost_usd=model.worst_cost_usd(request, size),
    )


async def _send(
    model: Model, request: Request, payload: bytes, ticket: Ticket, timeout_s: float
) -> tuple[Reply, Receipt]:
    try:
        async with asyncio.timeout(timeout_s):
            reply, stated = await model.send(request, payload)
    except TimeoutError:
        action = "retry" if timeout_s >= SILENCE_S else "end"
        message = f"The model did not answer in {timeout_s:.0f} s."
        raise Failure(action, "timeout", message, billed=True) from None
    tokens = max(reply.tokens, request.max_output_tokens or 0)
    return reply, Receipt(ticket, tokens, stated.rpm, stated.tpm)


def _probe(request: Request) -> Request:
    """The same settings with a trivial question: if this fails too, no run is to blame."""
    system = [e for e in request.entries[:1] if isinstance(e, Said) and e.role == "system"]
    return request._replace(entries=[*system, Said("user", "Say OK.")])
