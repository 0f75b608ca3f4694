"""Limits per minute, enforced second by second: a sixtieth in each second of the clock.

A request that is larger than a second's share passes only into an empty second, and the
excess is taken from the seconds that follow. One that is larger than a minute's never passes.
"""

import math

from .replies import error


class _Window:
    def __init__(self):
        self.second = self.used = self.refused = 0

    def move_to(self, second, share):
        if second != self.second:
            self.used = max(0, self.used - share * (second - self.second))
            self.second, self.refused = second, 0

    @property
    def taken(self):
        return self.used + self.refused


class Limits:
    def __init__(self):
        self._windows = {"requests": _Window(), "tokens": _Window()}

    def charge(self, config, tokens, now):
        """The 429 that this request gets, or None, and the headers for its reply."""
        units = [("requests", config.rpm, 1), ("tokens", config.tpm, tokens)]
        units = [(unit, limit, cost, self._windows[unit]) for unit, limit, cost in units if limit]
        refusal, headers = None, {}
        for unit, limit, cost, window in units:
            window.move_to(int(now), limit / 60)
            figures = f"on {unit} per min: Limit {limit}, Requested {cost}."
            if cost > limit:
                refusal = error(429, f"Request too large {figures}", "rate_limit_exceeded")
            elif window.taken and window.taken + cost > limit / 60:
                refusal = error(429, f"Rate limit reached {figures}", "rate_limit_exceeded")
        for unit, limit, cost, window in units:
            if not refusal:
                window.used += cost
            elif unit == "requests":
                window.refused += 1
            reset_s = max(1, math.ceil(window.used / (limit / 60))) - now % 1
            headers |= {
                f"x-ratelimit-limit-{unit}": str(limit),
                f"x-ratelimit-remaining-{unit}": str(max(0, int(limit / 60 - window.taken))),
                f"x-ratelimit-reset-{unit}": f"{math.ceil(reset_s * 1000)}ms",
            }
        if refusal:
            headers["retry-after"] = "1"
        return refusal, headers if config.limit_headers else {}
