"""Sorts every failed model call by what should happen next."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

Action = Literal["wait", "retry", "doubt", "end", "pause"]
"""
wait   the provider is throttling: nobody's fault
retry  it may pass. If it keeps failing while other calls succeed, the run fails
doubt  it will not pass, but the fault may be this run's or the whole batch's
end    this run cannot be answered as it stands
pause  no run of the batch can
"""


@dataclass
class Failure(Exception):
    action: Action
    reason: str
    message: str
    retry_after_s: float | None = None
    billed: bool = False
    """Whether the provider may have charged for the call."""


_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|credit balance|billing_(hard_limit|not_active)"
)
_OVERFLOW = re.compile(
    r"context[_ ](length|window|size)|maximum (context|model length|prompt length)"
    r"|(prompt|input) is too long|too many (input )?tokens|exceeds the maximum number of tokens"
    r"|reduce the length|string_above_max_length"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt|was flagged")
_NEEDS_RESPONSES = re.compile(r"v1/responses|responses api")
_BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|incorrect api key|api key not valid")


def sort_error(status: int, body: object, headers: Mapping[str, str]) -> Failure:
    """The wording decides before the status does: servers agree on neither."""
    error = _error_in(body)
    code = error.get("code")
    if status == 200:
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 500
    said = " ".join(str(error.get("message") or error.get("detail") or body or "").split())[:600]
    words = f"{code} {error.get('type')} {said}".lower()
    message = f"The provider answered {status}: {said or '(no message)'}"

    if status == 402 or _NO_CREDIT.search(words):
        return Failure("pause", "quota", message)
    if status == 401 or _BAD_KEY.search(words):
        return Failure("pause", "auth", f"{message} Check OPENAI_API_KEY.")
    if status != 429 and _OVERFLOW.search(words):
        return Failure("end", "context_overflow", message)
    if status == 413 or "request too large" in words:
        return Failure("end", "request_too_large", message)
    if status == 429 or "rate_limit" in words:
        return Failure("wait", "throttled", message, _retry_after_s(headers))
    if _FILTERED.search(words):
        return Failure("end", "refused", message)
    if status < 500 and _NEEDS_RESPONSES.search(words):
        return Failure("pause", "bad_request", f"{message} Use --api responses for this model.")
    if status in (404, 405) or status < 400 or "model_not_found" in words:
        return Failure("pause", "bad_request", f"{message} Check --model and OPENAI_BASE_URL.")
    if status >= 500 or status in (408, 409, 425):
        return Failure("retry", "provider_error", message, _retry_after_s(headers))
    return Failure("doubt", "auth" if status == 403 else "bad_request", message)


def _error_in(body: object) -> Mapping[str, Any]:
    match body:
        case [dict()]:  # Gemini wraps its error in a list.
            return _error_in(cast(list[object], body)[0])
        case {"error": str() as message}:
            return {"message": message}
        case {"error": dict()}:
            return cast(dict[str, Any], body)["error"]
        case dict():
            return cast(dict[str, Any], body)
        case _:
            return {}


_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    given = [headers.get("retry-after-ms", "") + "ms", headers.get("retry-after", "")]
    given += [
        headers.get(f"x-ratelimit-reset-{unit}", "")
        for unit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{unit}") == "0"
    ]
    for text in given:  # Such as 6m0s, 7.66s, 120ms or 2. A date, or Azure's -1, says nothing.
        if re.fullmatch(r"(\d{1,9}(\.\d{1,9})?(ms|[smh]|$)){1,4}", text):
            parts = re.findall(r"([\d.]+)(ms|[smh]|)", text)
            return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    return None
