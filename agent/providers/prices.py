"""What tokens cost. An unknown price is None, never zero."""

import time
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import TieredPrices

Rate = Sequence[tuple[int, float]]
"""USD per million tokens, each for prompts longer than so many tokens, in rising order."""


class Price(NamedTuple):
    input: Rate
    cached: Rate
    output: Rate

    @classmethod
    def flat(cls, input: float, output: float) -> "Price":
        return cls([(-1, input)], [(-1, input)], [(-1, output)])

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        input, cached, output = (
            next(usd for start, usd in reversed(rate) if input_tokens > start) for rate in self
        )
        fresh_tokens = max(input_tokens - cached_tokens, 0)
        return round(
            (fresh_tokens * input + cached_tokens * cached + output_tokens * output) / 1e6, 9
        )


def listed_price(model: str, base_url: str) -> Price | None:
    # A look-up takes 0.2 ms, as long as the rest of a call. Prices can change by the hour.
    return _look_up(model, base_url, int(time.time() // 1800))


@lru_cache(maxsize=256)
def _look_up(model: str, base_url: str, _half_hour: int) -> Price | None:
    from genai_prices import Usage, calc_price

    # An address that is not in the list may be a proxy for the model's maker.
    for url in (base_url, None):
        with suppress(LookupError):
            price = calc_price(Usage(), model, provider_api_url=url).model_price
            if price.input_mtok is not None and price.output_mtok is not None:
                cached = price.cache_read_mtok or price.input_mtok
                return Price(_rate(price.input_mtok), _rate(cached), _rate(price.output_mtok))
    return None


def _rate(listed: "Decimal | TieredPrices") -> Rate:
    if isinstance(listed, Decimal):
        return [(-1, float(listed))]
    return [(-1, float(listed.base)), *((tier.start, float(tier.price)) for tier in listed.tiers)]
