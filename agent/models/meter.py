"""What a call will be billed: at most, before it is sent, and exactly, once it is answered."""

from typing import Any

from ...core.words import PAGE, only, the
from ..steps import Reply
from .output_limit import CAPPED_OUTPUT_TOKENS
from .prices import (
    PRIORITY,
    REGIONAL,
    STANDARD,
    UNLISTED_PRIORITY,
    Overcharge,
    Price,
    price_in,
    times,
)
from .provider import Provider
from .request import Request

TEMPLATE_TOKENS = 64
"""Room for what a server's chat template adds to a prompt."""
MOST_UNLISTED_MARKUP = 10
"""A stated cost that is more times the listed one than this is taken to include a fee."""
UNBOUNDED_REPLY_TOKENS = 32_768
"""What a reply may come to, on a server that has let one pass its output limit."""
STATED = "Costs are those that the provider stated in its replies."

_PLAIN_TIERS = ("", "auto", "default", "on_demand", "standard_only", STANDARD)


class Meter:
    def __init__(self, provider: Provider, own_price: Price | None, notes: dict[str, str]) -> None:
        if own_price and provider.kind == "anthropic":
            read, write = (times(own_price.input, factor) for factor in (0.1, 1.25))
            source = f"{own_price.source} A cache read counts 0.1 times input, and a write 1.25."
            own_price = own_price._replace(cache_read=read, cache_write=write, source=source)
        self._provider, self._own_price, self._notes = provider, own_price, notes

    def price(self, model: str, tier: str = STANDARD) -> Price | None:
        """The user's own is the standard tier's. A discount on it is not taken on trust."""
        if not self._own_price:
            return price_in(self._provider.market, model, tier)
        if tier not in PRIORITY:
            return self._own_price
        usual, dearer = (price_in(self._provider.market, model, each) for each in (STANDARD, tier))
        factor = _ratio(dearer, usual) if usual and dearer else UNLISTED_PRIORITY
        return self._own_price.times(factor, f"The {tier} tier counts {factor:.3g} times that.")

    def worst_cost_usd(self, request: Request, size: int, tier: str | None) -> float | None:
        """For a payload of `size` bytes: no tokenizer makes more tokens than there are bytes.

        With no cap there may be no output limit. A call that is lost then counts as under a cap.
        """
        if not (price := self._expected(request, tier)):
            return None
        return price.most(size + TEMPLATE_TOKENS, request.max_output_tokens or CAPPED_OUTPUT_TOKENS)

    def overcharge(self, request: Request, reply: Reply, tier: str | None) -> Overcharge:
        """A router can choose a dearer model, a project a dearer tier, and a provider add fees."""
        if not (reply.cost_usd and (expected := self._expected(request, tier))):
            return Overcharge()
        served = self._price_for(request, reply.model, reply.tier or STANDARD) or expected
        cached = reply.cached_tokens, reply.cache_write_tokens
        listed_usd = expected.of(reply.input_tokens, reply.output_tokens, *cached)
        shown = min(reply.cost_usd / listed_usd, MOST_UNLISTED_MARKUP) if listed_usd else 1
        ratio = 1 if served == expected else _ratio(served, expected)
        markup = max(ratio, shown, 1)
        # What no list explains could all be for the input, or all for the output.
        unexplained = reply.cost_usd - served.of(reply.input_tokens, reply.output_tokens, *cached)
        lesser = min(expected.of(reply.input_tokens, 0), expected.of(0, reply.output_tokens or 1))
        doubt = max((ratio + unexplained / lesser) / markup, 1) if lesser else 1
        if (limit := request.max_output_tokens) and reply.output_tokens > limit + 1:
            doubt *= max(UNBOUNDED_REPLY_TOKENS, reply.output_tokens) / limit
            self._notes["limit"] = "The server let replies run past their output limit."
        return Overcharge(markup, max(reply.cost_usd - markup * listed_usd, 0), doubt)

    def charge(self, request: Request, reply: Reply, tier: str | None, *, is_ollama: bool) -> None:
        """Sets the reply's cost, unless its provider has stated one, and says where it is from."""
        asked = _asked_tier(request)
        # A discount counts only if the provider confirms it.
        billed = tier or _named(reply.tier or (STANDARD if asked == "flex" else asked))
        reply.tier = "" if billed == STANDARD else billed
        if asked == "flex" and billed == STANDARD:
            self._notes["flex"] = "The provider did not confirm the flex tier for some calls."
        if reply.cost_usd is not None:
            self._notes["price"] = STATED
            return
        # Ollama serves any model under any name. Most other servers of one's own ignore the name
        # that they are asked for, and reply with the true one.
        name = reply.model
        price = self._own_price if is_ollama else self._price_for(request, name, billed)
        if not price and self._provider.seller:
            price = self._price_for(request, name := request.model, billed)
        if not price:
            message = f"No price is known for {reply.model[:80]} on this server."
            self._notes.setdefault("no price", message + only(~PAGE, f" Give it with {the.price}."))
            return
        self._notes.setdefault(f"price {reply.tier}".strip(), price.source)
        tokens = reply.input_tokens, reply.output_tokens
        cached = reply.cached_tokens, reply.cache_write_tokens
        reply.cost_usd = cost = price.of(*tokens, *cached)
        if any(cached):
            reply.cache_saved_usd = round(price.of(*tokens) - cost, 9)
        if reply.tier and (standard := self._price_for(request, name, STANDARD)):
            reply.tier_saved_usd = round(standard.of(*tokens, *cached) - cost, 9)

    def _expected(self, request: Request, tier: str | None) -> Price | None:
        """A call for a cheaper tier may be served at the standard one."""
        asked = _asked_tier(request)
        return self._price_for(
            request, request.model, tier or (STANDARD if asked == "flex" else asked)
        )

    def _price_for(self, request: Request, model: str, tier: str) -> Price | None:
        price = self.price(model, tier)
        if not price or (self._own_price and self._provider.kind != "anthropic"):
            return price
        if _caches_for_long(request):
            price = price._replace(cache_write=times(price.input, 2))
        if request.params.get("inference_geo") == "us" and not self._own_price:
            price = price.times(REGIONAL, "Inference in the US adds 10%.")
        return price


def tokens_to_price(reply: Reply) -> tuple[int, int]:
    """Its input and output, as so many tokens at the standard tier."""
    factor = UNLISTED_PRIORITY if reply.tier in PRIORITY else 1
    return round(reply.input_tokens * factor), round(reply.output_tokens * factor)


def _ratio(price: Price, other: Price) -> float:
    """The most times dearer that a call can be, whatever share of it is output."""
    pairs = ((price.of(*tokens), other.of(*tokens)) for tokens in ((1000, 0), (0, 1000)))
    return max((one / another for one, another in pairs if another), default=1)


def _asked_tier(request: Request) -> str:
    if request.params.get("speed") == "fast":  # Anthropic's name for it.
        return "fast"
    return _named(str(request.params.get("service_tier") or ""))


def _named(service_tier: str) -> str:
    return STANDARD if service_tier in _PLAIN_TIERS else service_tier[:40]


def _caches_for_long(request: Request) -> bool:
    options: Any = request.params.get("prompt_cache_options") or request.params.get("cache_control")
    return hasattr(options, "get") and options.get("ttl") in ("12h", "1h")
