"""A user's regular expressions, which may come over HTTP and must keep no shared process busy."""

import math
import re
import time
from functools import lru_cache
from typing import Any

from .errors import Problem
from .words import mention

PATTERN_S = 0.1


class SlowPattern(Problem):
    """It says nothing about whether an answer is right."""


def picked(setting: str, pattern: str | None, text: str) -> str | None:
    """Of the pattern's last match, the first group or else the whole. Raises SlowPattern."""
    if not pattern:
        return text
    try:
        last = last_match(compiled(pattern), text)
    except TimeoutError:
        raise SlowPattern(
            f"{mention(setting)} is too slow: it took over {PATTERN_S} s on a text of {len(text):,}"
            " characters. Give a simpler one, with no repeat inside a repeat and no .* at"
            " its start, and score again. No answer is lost."
        ) from None
    return last and last[1 if last.re.groups else 0]


def last_match(pattern: Any, text: str) -> Any:
    """For one that `regex` has compiled. Raises TimeoutError."""
    timeout_s = PATTERN_S
    while True:
        started_s = time.thread_time()
        try:
            return [None, *pattern.finditer(text, timeout=timeout_s)][-1]
        except (TimeoutError, MemoryError):
            # The library's clock also counts what the other threads have done.
            if time.thread_time() - started_s >= PATTERN_S:
                raise TimeoutError from None
            timeout_s *= 2


@lru_cache(maxsize=64)
def compiled(pattern: str) -> Any:
    """Raises ValueError. Unlike `re`, this library can give up, and lets other threads run."""
    import regex

    if math.prod(int(count) or 1 for count in re.findall(r"\{(\d+)", pattern)) > 100_000:
        raise ValueError("its counts in braces are too large")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"it is no regular expression: {error}") from None
