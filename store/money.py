"""Redis adds up money in billionths of a dollar, as integers, so that sums are exact."""

from collections.abc import Mapping
from typing import NamedTuple, Self


def nanos(usd: float) -> int:
    return round(usd * 1e9)


def usd(nanos: bytes | int) -> float:
    return int(nanos) / 1e9


def cost_in(fields: Mapping[str, bytes]) -> float | None:
    """The cost of a run or batch: unknown if that of any of its calls is."""
    cost, unpriced, uncosted, tokens = (
        int(fields.get(name, 0)) for name in ("cost", "unpriced", "uncosted", "tokens")
    )
    has_only_lost_calls = uncosted > 0 and not (cost or tokens)
    return None if unpriced or has_only_lost_calls else usd(cost)


def stored_cap(cap_usd: float | None) -> int:
    """0 stands for no cap, so a cap of nothing is the least amount."""
    return 0 if cap_usd is None else max(nanos(cap_usd), 1)


class Budget(NamedTuple):
    """As a hash holds it: see lua/prelude/budget.lua."""

    cap_usd: float | None
    spent_usd: float | None
    lost_usd: float
    """The part of that which stands for calls whose replies never came, at their worst case."""
    reserved_usd: float

    @classmethod
    def of(cls, fields: Mapping[str, bytes]) -> Self:
        cap, lost, reserved = (usd(fields.get(name, 0)) for name in ("cap", "lost", "reserved"))
        return cls(cap or None, cost_in(fields), lost, reserved)
