"""The spend of each model: lua/prelude/accounts.lua keeps it.

Beside a field of money, such as `cost`, a run or a batch has `cost@MODEL` for each model's share
and `cost@` for the sum of those. What is left is a plain batch's own model's, whose account is "".
So a batch with one model stores nothing more, and one of an earlier format reads the same.
A run's `accounts` says from which step of its log on each has been billed.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from pydantic_core import from_json

from ..agent.steps import Reply, load_step
from ..core.columns import Column, settings_of_each
from ..core.own_prices import ANY, BARE, Pair, by_model
from ..core.settings import Settings
from .connection.link import Link
from .money import cost_in, usd
from .packing import lines_in
from .records import Spend

FEES = "@fees"
"""For what no model is paid."""
_MONEY = ("cost", "lost", "unpriced", "uncosted")
_SHARED = (*_MONEY, "unpriced_in")


class Models(NamedTuple):
    """Those that a batch names."""

    parts: Sequence[Settings]
    """The settings of each column, or else of the batch, with the model filled in."""
    is_grid: bool

    @classmethod
    def of(cls, agents: Settings, settings: Settings, columns: Sequence[Column]) -> Self:
        """`agents` are the agent's own, as far as they are known."""
        return cls([*map(agents.overlaid, settings_of_each(columns, settings))], bool(columns))

    @property
    def names(self) -> list[str]:
        return [*dict.fromkeys(model for part in self.parts for model in part.models)]

    @property
    def priced(self) -> set[str]:
        """The names that were given with a price."""
        return {name for part in self.parts for name in by_model(part.price)} - {ANY, BARE}

    def account_of(self, model: str) -> str:
        return "" if model == self.parts[0].model and not self.is_grid else f"@{model}"

    def model_of(self, account: str) -> str:
        return account[1:] or self.parts[0].model

    def own_prices(self) -> dict[str, Pair]:
        """By account. A model whose columns differ in its price has none."""
        found: dict[str, Pair] = {}
        for model in {*self.names, *self.priced}:
            users = [part for part in self.parts if model in part.models]
            users = users or [part for part in self.parts if part.price_for(model)]
            prices = {part.price_for(model) for part in users}
            if len(prices) == 1 and (price := prices.pop()):
                found[self.account_of(model)] = price
        return found


def accounts_in(fields: Mapping[str, bytes]) -> list[str]:
    parts = (name.partition("@") for name in fields)
    return ["", *sorted({f"@{model}" for field, _, model in parts if model and field in _SHARED})]


def share_of(fields: Mapping[str, bytes], field: str, account: str) -> int:
    others = 0 if account else int(fields.get(f"{field}@", 0))
    return int(fields.get(field + account, 0)) - others


def spend_by_model(fields: Mapping[str, bytes], own_model: str) -> dict[str, Spend]:
    """From a batch's hash."""
    found, accounts = dict[str, Spend](), [x for x in accounts_in(fields) if x != FEES]
    for account in accounts:
        shares = {field: b"%d" % share_of(fields, field, account) for field in _MONEY}
        if accounts == [""]:  # A free model's replies show only as tokens.
            shares["tokens"] = fields.get("tokens", b"0")
        if account or any(map(int, shares.values())):
            spend = Spend(cost_usd=cost_in(shares), lost_usd=usd(shares["lost"]))
            name = account[1:] or own_model
            found[name] = found[name] + spend if name in found else spend
    return found


async def replies_by_account(link: Link, run_id: str) -> dict[str, list[Reply]]:
    log = link.call("LRANGE", f"askq:{run_id}:log", 0, -1)
    changes = [(0, ""), *from_json(await link.call("HGET", f"askq:{run_id}", "accounts") or "[]")]
    found = defaultdict[str, list[Reply]](list)
    for index, step in enumerate(map(load_step, lines_in(await log))):
        if isinstance(step, Reply):
            _, account = changes[bisect_right(changes, index, key=lambda each: each[0]) - 1]
            found[account].append(step)
    return found
