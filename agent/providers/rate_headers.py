"""What a provider's headers say of its limits, and of how long to wait."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from typing import NamedTuple

DAY_S = 86_400
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


class StatedLimits(NamedTuple):
    """What a reply's headers allow in a minute, or 0."""

    rpm: int
    tpm: int


def stated_limits(headers: Mapping[str, str], *, is_groq: bool) -> StatedLimits:
    requests = _number(headers, "limit-requests")
    per_day = requests and (is_groq or _refills_in_a_day(headers, requests))
    return StatedLimits(0 if per_day else requests, _number(headers, "limit-tokens"))


def _refills_in_a_day(headers: Mapping[str, str], limit: int) -> bool:
    """Groq counts requests by the day under the name that others use for the minute."""
    reset_s = duration_s(headers.get("x-ratelimit-reset-requests", "")) or 0
    used = max(limit - _number(headers, "remaining-requests"), 1)
    return reset_s > 120 or abs(reset_s * limit / used - DAY_S) < DAY_S / 100


def _number(headers: Mapping[str, str], name: str) -> int:
    stated = headers.get(f"x-ratelimit-{name}", "")
    return int(stated) if stated.isdecimal() and len(stated) < 15 else 0


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    stated = headers.get("retry-after", "")
    for seconds in (duration_s(headers.get("retry-after-ms", "") + "ms"), duration_s(stated)):
        if seconds is not None:
            return seconds
    if until := _timestamp(stated):  # By the server's clock, which may not agree with ours.
        return max(until - (_timestamp(headers.get("date", "")) or time.time()), 0)
    resets = (
        duration_s(headers.get(f"x-ratelimit-reset-{unit}", ""))
        for unit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{unit}") == "0"
    )
    return max(filter(None, resets), default=None)


def duration_s(text: str) -> float | None:
    """Such as 6m0s, 7.66s, 120ms or 2. Azure's -1 says nothing."""
    if not re.fullmatch(r"(\d{1,9}(\.\d{1,12})?(ms|[smh]|$)){1,4}", text):
        return None
    parts = re.findall(r"([\d.]+)(ms|[smh]|)", text)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _timestamp(date: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
