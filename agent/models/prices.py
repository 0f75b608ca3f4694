"""What tokens cost. An unknown price is None, never zero."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...core.words import COMMAND, PAGE, only, the

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

Rate = Sequence[tuple[int, float]]
"""USD per million tokens, each for prompts longer than so many tokens, in rising order."""

STANDARD = "standard"
"""The other tiers are "batch", and whatever `service_tier` may be."""
PRIORITY = ("priority", "fast")
"""Two names for one tier."""
REGIONAL = 1.1
UNLISTED_PRIORITY = 2.5
"""The most that priority adds to any listed model."""
OLD_AFTER_MONTHS = 3

_HALF_IN_BATCHES = ("azure", "google", "groq")
"""Their documents say so of every model. Not all add the cache's discount, so that is left out."""
_CLOSED = re.compile(r"(.*/)?(gpt-(?!oss)|chatgpt-|o\d|claude-|gemini-|grok-)[^/]*", re.I)
_ROUTES = frozenset(
    {"openai", "azure", "anthropic", "bedrock", "google", "gemini", "vertex_ai", "models"}
    | {"xai", "x-ai", "openrouter"}
)
"""What gateways put before a maker's own model. Anything else there is somebody's namespace."""
_RELEASE = re.compile(
    r"[-@](latest|preview|chat|20\d{6}|(20\d\d-)?\d\d-\d\d|\d\d-20\d\d|[01]\d{2,3})(?=-|$)"
)
_BEFORE_REGIONAL_PRICES = re.compile(r"(chat)?gpt-([34]|5(?!\.\d)|5\.[0-3](?!\d))|o\d")


def is_closed(model: str) -> bool:
    """Whether nobody but its maker can run it."""
    return bool(_CLOSED.fullmatch(model))


class Price(NamedTuple):
    input: Rate
    cache_read: Rate
    cache_write: Rate
    output: Rate
    source: str
    """Where it came from, in a sentence."""
    call_usd: float = 0.0

    @classmethod
    def flat(cls, input: float, output: float, model: str = "the model") -> "Price":
        source = (
            f"Costs are at the price that was set for {model}:"
            f" ${input:g} in and ${output:g} out, per million tokens."
        )
        return cls([(-1, input)], [(-1, input)], [(-1, input)], [(-1, output)], source)

    def of(
        self, input_tokens: int, output_tokens: int, cached_tokens: int = 0, written_tokens: int = 0
    ) -> float:
        """Tokens read from the cache and written to it are among the input tokens."""
        fresh_tokens = max(input_tokens - cached_tokens - written_tokens, 0)
        micro_usd = (
            fresh_tokens * _at(self.input, input_tokens)
            + cached_tokens * _at(self.cache_read, input_tokens)
            + written_tokens * _at(self.cache_write, input_tokens)
            + output_tokens * _at(self.output, input_tokens)
        )
        return round(micro_usd / 1e6 + self.call_usd, 9)

    def times(self, factor: float, remark: str) -> "Price":
        rates = (self.input, self.cache_read, self.cache_write, self.output)
        input, read, write, output = (times(rate, factor) for rate in rates)
        return Price(input, read, write, output, f"{self.source} {remark}", self.call_usd)

    def most(self, input_tokens: int, output_tokens: int) -> float:
        """Whatever the provider's cache does."""
        is_dearer = _at(self.cache_write, input_tokens) > _at(self.input, input_tokens)
        return self.of(input_tokens, output_tokens, written_tokens=input_tokens * is_dearer)


class Overcharge(NamedTuple):
    """How a bill stands to the price that was expected: so many times that, and a fee on top."""

    markup: float = 1
    fee_usd: float = 0
    doubt: float = 1
    """How many times more than that a later call could cost, by the worst reading of this bill."""


def _at(rate: Rate, input_tokens: int) -> float:
    for start, usd in reversed(rate):
        if input_tokens > start:
            return usd
    return rate[0][1]


def times(rate: Rate, factor: float) -> Rate:
    return [(start, usd * factor) for start, usd in rate]


_ASK = f" Ask the operator to give it one, or choose another {the.model}."
_NOT_FOR_CHAT = re.compile(
    r"^ft:|\.ft-|:extended$|^(text-)?(ada|babbage|curie|davinci)|turbo-instruct|computer-use"
    r"|audio|banana|embed|guard|image|\blive\b|realtime|robotics|transcribe|\btts\b"
)
"""The list does not say what a model is for, so this goes by its name."""


def unpriced_under_a_cap(model: str, name: str = "MODEL") -> str:
    """`model` may be a phrase."""
    return (
        f"The price of {model} is not known, so {the.max_cost} cannot be kept."
        f" Give it with {the.price}{only(COMMAND, ' IN,OUT')}, in USD per million tokens."
        + only(~PAGE, f" Among several models, write {name}=IN,OUT.")
    )


def unpriced_under_a_budget(model: str) -> str:
    """For a key, which can set none."""
    return f"The price of {model} is not known, so no budget or cap can be kept with it.{_ASK}"


def as_a_key_is_told(message: str) -> str:
    """For one that may be of `unpriced_under_a_cap`."""
    problem, advice, _ = message.partition(f" Give it with {the.price}")
    return problem + _ASK * bool(advice)


def price_in(market: str, model: str, tier: str = STANDARD) -> Price | None:
    """As genai-prices lists it. See `Provider.market`."""
    # A look-up takes 0.2 ms, as long as the rest of a call. Prices can change by the hour.
    return _look_up(model, market, tier, int(time.time() // 1800))


def listed_models(market: str) -> list[str]:
    """Those that can hold a conversation in text."""
    from genai_prices.data_snapshot import get_snapshot

    now, seller = datetime.now(UTC), market.partition(" ")[0]
    models = (m for each in get_snapshot().providers if each.id == seller for m in each.models)
    names = (m.id for m in models if m.get_prices(now).output_mtok and not m.deprecated)
    names = (name for name in names if not _NOT_FOR_CHAT.search(name))
    # Google's list also has what only Vertex serves.
    return [name for name in names if seller != "google" or name.startswith("gem")]


@lru_cache(maxsize=256)
def _look_up(name: str, market: str, tier: str, _half_hour: int) -> Price | None:
    seller, _, regional = market.partition(" ")
    if not (found := _find(name, seller)):
        return None
    model, whose = found
    listed, factor, remark = _at_tier(model, tier)
    if is_halved := tier == "batch" and seller in _HALF_IN_BATCHES and remark == _no_rate(tier):
        factor, remark = 0.5, ", halved for the batch tier"
    if listed.input_mtok is None or listed.output_mtok is None:
        return None
    if regional and not _BEFORE_REGIONAL_PRICES.match(model.id):
        factor, remark = factor * REGIONAL, f"{remark}, and 10% more for the regional address"
    read, write = (
        listed.input_mtok if rate is None or is_halved else rate
        for rate in (listed.cache_read_mtok, listed.cache_write_mtok)
    )
    input, read, write, output = (
        times(_rate(rate), factor) for rate in (listed.input_mtok, read, write, listed.output_mtok)
    )
    source = (
        f"Costs are at {whose} price for {model.id}, as genai-prices lists it{remark}:"
        f" ${input[0][1]:g} in and ${output[0][1]:g} out, per million tokens."
    )
    if not seller:
        source += only(~PAGE, f" If this server charges otherwise, give {the.price}.")
    if (months := (datetime.now(UTC).date() - _listed_on()).days // 30) >= OLD_AFTER_MONTHS:
        source += f" That list is {months} months old. To renew it: pip install -U genai-prices"
    return Price(
        input, read, write, output, source, _rate(listed.requests_kcount or Decimal())[0][1] / 1000
    )


@cache
def _listed_on() -> date:
    """The list has no date. Prices change every week, so the last change that it knows stands in.

    It also announces changes, which are told by their lying after the day it was installed.
    """
    from genai_prices import data
    from genai_prices.types import StartDateConstraint

    installed = datetime.fromtimestamp(Path(data.__file__).stat().st_mtime, UTC).date()
    changes = [
        each.constraint.start_date
        for provider in data.providers
        for model in provider.models
        for each in (model.prices if isinstance(model.prices, list) else [])
        if isinstance(each.constraint, StartDateConstraint)
    ]
    return max((day for day in changes if day <= installed), default=max(changes))


def _find(name: str, seller: str) -> "tuple[ModelInfo, str] | None":
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        if seller:
            provider, model = get_snapshot().find_provider_model(name, None, seller, None)
            return model, f"{provider.name}'s"
    # Any other server can only be passing the call on to the maker, if the model is one that
    # nobody else can run. The list also matches a name that merely contains such a model's.
    *route, name = name.lower().split("/")
    with suppress(LookupError):
        if is_closed(name) and _ROUTES.issuperset(route):
            provider, model = get_snapshot().find_provider_model(name, None, None, None)
            if _words(name) <= _words(model.id):
                return model, f"{provider.name}'s"
    return None


def _words(name: str) -> Counter[str]:
    """With its numbers, but for those that only date a release."""
    return Counter(re.findall(r"[a-z]+|\d+", _RELEASE.sub("", name)))


def _at_tier(model: "ModelInfo", tier: str) -> "tuple[ModelPrice, float, str]":
    """The rates, what to multiply them by, and what to say of that."""
    now = datetime.now(UTC)
    standard = model.get_prices(now)
    if tier == STANDARD:
        return standard, 1, ""
    for name in (tier, *PRIORITY) if tier in PRIORITY else (tier,):
        context = {"processing": name} if name == "batch" else {"service_tier": name, "speed": name}
        # For a tier that it does not list, the library gives the standard price without a word.
        if (listed := model.get_prices(now, context)) != standard:
            return listed, 1, f" for the {tier} tier"
    if tier in PRIORITY:
        return (
            standard,
            UNLISTED_PRIORITY,
            f", times {UNLISTED_PRIORITY} since it has no {tier} rate",
        )
    return standard, 1, _no_rate(tier)


def _no_rate(tier: str) -> str:
    return f", with no rate for the {tier} tier"


def _rate(listed: "Decimal | TieredPrices") -> Rate:
    if isinstance(listed, Decimal):
        return [(-1, float(listed))]
    return [(-1, float(listed.base)), *((tier.start, float(tier.price)) for tier in listed.tiers)]
