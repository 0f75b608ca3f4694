"""What a call will be billed: at most, before it is sent, and exactly, once it is answered."""

from typing import Any

from ..steps import Reply
from .address import Address
from .price_list import PRIORITY, listed_price, seller_at
from .prices import STANDARD, Price, times
from .request import Request

TEMPLATE_TOKENS = 64
"""Room for what a server's chat template adds to a prompt."""

_PLAIN_TIERS = ("", "auto", "default", "on_demand", STANDARD)


class Meter:
    def __init__(self, address: Address, own_price: Price | None, notes: dict[str, str]) -> None:
        self._address, self._own_price, self._notes = address, own_price, notes
        self._met: set[tuple[str, str]] = set()
        """The models and tiers that have answered: a router or a project can choose dearer ones."""
        self._surcharge_usd = 0.0
        """The most by which a provider's own figure has passed what the price allows."""

    def price(self, model: str, tier: str = STANDARD) -> Price | None:
        return self._own_price or listed_price(model, self._address, tier)

    def worst_cost_usd(self, request: Request, size: int, tier: str | None) -> float | None:
        """For a payload of `size` bytes: no tokenizer makes more tokens than there are bytes."""
        if not (request.max_output_tokens and self.price(request.model)):
            return None
        most = self._most(request, tier, size + TEMPLATE_TOKENS, request.max_output_tokens)
        return most + self._surcharge_usd

    def charge(self, request: Request, reply: Reply, tier: str | None, *, is_ollama: bool) -> None:
        """Sets the reply's cost, unless its provider has stated one, and says where it is from."""
        asked = _asked_tier(request)
        # A discount counts only if the provider confirms it.
        billed = tier or _named(reply.tier or (STANDARD if asked == "flex" else asked))
        reply.tier = "" if billed == STANDARD else billed
        if asked == "flex" and billed == STANDARD:
            self._notes["flex"] = "The provider did not confirm the flex tier for some calls."
        if reply.cost_usd is not None:
            most = self._most(request, tier, reply.input_tokens, reply.output_tokens)
            self._surcharge_usd = max(self._surcharge_usd, reply.cost_usd - most)
            self._notes["price"] = "Costs are those that the provider stated in its replies."
            return
        # Ollama serves any model under any name. Most other servers of one's own ignore the name
        # that they are asked for, and reply with the true one.
        name = reply.model
        price = self._own_price if is_ollama else self._price_for(request, name, billed)
        if not price and seller_at(self._address):
            price = self._price_for(request, name := request.model, billed)
        if not price:
            message = (
                f"No price is known for {reply.model[:80]} on this server. Give it with --price."
            )
            self._notes.setdefault("no price", message)
            return
        if self._own_price and billed in PRIORITY:
            self._notes["own price"] = (
                f"Calls were served at the {billed} tier, and counted at your own price. If that is"
                " the standard tier's price, the bill is higher than shown, and can pass a cap."
            )
        self._met.add((reply.model, billed))
        self._notes.setdefault(f"price {reply.tier}".strip(), price.source)
        tokens = reply.input_tokens, reply.output_tokens
        cached = reply.cached_tokens, reply.cache_write_tokens
        reply.cost_usd = cost = price.of(*tokens, *cached)
        if any(cached):
            reply.cache_saved_usd = round(price.of(*tokens) - cost, 9)
        if reply.tier and (standard := self._price_for(request, name, STANDARD)):
            reply.tier_saved_usd = round(standard.of(*tokens, *cached) - cost, 9)

    def _most(self, request: Request, tier: str | None, input: int, output: int) -> float:
        possible = {(request.model, tier or each) for each in (STANDARD, _asked_tier(request))}
        possible |= {(model, tier or met) for model, met in self._met}
        prices = (self._price_for(request, *each) for each in possible)
        return max((price.most(input, output) for price in prices if price), default=0)

    def _price_for(self, request: Request, model: str, tier: str) -> Price | None:
        price = self.price(model, tier)
        if price and not self._own_price and _caches_for_long(request):
            return price._replace(cache_write=times(price.input, 2))  # The list lacks this rate.
        return price


def _asked_tier(request: Request) -> str:
    return _named(str(request.params.get("service_tier") or ""))


def _named(service_tier: str) -> str:
    return STANDARD if service_tier in _PLAIN_TIERS else service_tier[:40]


def _caches_for_long(request: Request) -> bool:
    options: Any = request.params.get("prompt_cache_options")
    return hasattr(options, "get") and options.get("ttl") == "12h"
