"""Notices that a server has dropped part of a prompt without a word.

Ollama does so with what does not fit its context: first the oldest messages, then tokens of the
last one, down to the whole context or (in newer releases) to half, and then more of the prompt as
the reply grows.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ...core.record import Record
from ...core.words import the
from ..steps import Reply
from .attachments import TEXT
from .failures import Failure
from .provider import Provider
from .request import Entry, Exchange, Request, Said, attachments_in
from .wire import Payload

SLACK_TOKENS = 200
SMALLEST_CONTEXT = 1000
"""A lower count from an unknown server is more likely a made-up figure than a cut prompt."""

_AT_LEAST_A_TOKEN = re.compile(r"\d{1,3}|[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\W\d]{1,16}")
_BYTES_PER_TOKEN = 5
_MANY_BYTES = 32
"""For each token of an attached text, which is not at hand."""

OLDEST_DEFAULT_CONTEXT = 2048
KEPT_TOKENS = 128
"""Ollama keeps a few more than half: half of the model's `num_keep`, which is 4 by default."""
TEMPLATE_TOKENS = 64
"""The most that a chat template adds to a message."""
REPLY_S = 10
MORE_WORDS = " ok" * 16
_IN_ITS_CLOUD = re.compile(r"[:-]cloud$|//ollama\.com/")
R = TypeVar("R", bound=Record)
Count = Callable[[Request], Awaitable[int]]
"""Sends a request, and gives its prompt's tokens."""


def check_count(request: Request, size: int, reply: Reply) -> None:
    """Raises Failure if the server counted fewer tokens than the prompt has words."""
    counted = reply.input_tokens
    attached = sum(file.size for file in attachments_in(request) if file.media_type == TEXT)
    is_few = SMALLEST_CONTEXT <= counted < (size + attached) / _BYTES_PER_TOKEN
    if is_few and counted + SLACK_TOKENS < _least_tokens(request.entries) + attached // _MANY_BYTES:
        raise _cut(reply)


def _cut(reply: Reply, how: str = "") -> Failure:
    how = how or f"read only {reply.input_tokens:,} tokens of the prompt and dropped the rest"
    message = (
        f"The server {how}. Raise its context length:"
        " on Ollama, OLLAMA_CONTEXT_LENGTH or the model's num_ctx."
    )
    return _unusable(reply, "context_overflow", message)


def _unusable(reply: Reply, reason: str, message: str) -> Failure:
    failure = Failure("end", reason, message, billed=True)
    failure.cost_usd, failure.tokens = reply.cost_usd, (reply.input_tokens, reply.output_tokens)
    return failure


def _least_tokens(entries: Sequence[Entry]) -> int:
    text = " ".join(_texts(entries))
    most = len(text.encode(errors="replace")) // _BYTES_PER_TOKEN
    return min(_AT_LEAST_A_TOKEN.subn("", text)[1], most)


def _texts(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, Said):
            yield entry.content
        else:
            yield from (result for _, result in entry.answered_calls())


class _Loaded(Record):
    name: str = ""
    context_length: int | None = None


class _Running(Record):
    models: list[_Loaded] = []  # noqa: RUF012


class _Shown(Record):
    capabilities: list[str] = []  # noqa: RUF012


def is_ollama(provider: Provider, body: Any) -> bool:
    """Only its chat completions say so. Otherwise its port does."""
    return ":11434/" in f"{provider.base_url}/" or body.get("system_fingerprint") == "fp_ollama"


async def check_ollama(
    provider: Provider, payload: Payload, body: Any, reply: Reply, count: Count
) -> None:
    """Raises Failure. Its Responses API does not name it, so an unlisted server is asked once."""
    request, is_responses = payload.request, payload.dialect.api == "responses"
    is_known = provider.tells_context or is_ollama(provider, body)
    is_unasked = is_responses and provider.tells_context is None
    if not (is_known or (is_unasked and not provider.seller)):
        return
    context = await _context_of(provider, request.model)
    provider.tells_context = provider.tells_context or bool(context)
    if not (is_known or context):
        return
    if is_responses and reply.output_tokens == request.max_output_tokens:
        reply.finish = "length"  # It calls such a response completed.
    await _check_images(provider, request, reply)
    if not (reply.estimated or _is_hosted(provider, request.model)):
        await _check_prompt(request, len(payload), reply, context, count)


async def _context_of(provider: Provider, model: str) -> int | None:
    """As it is loaded now, which may be far less than the model could take."""
    running = await _ask(provider, _Running, "get", "ps")
    names = (model.lower(), f"{model.lower()}:latest")
    return next((m.context_length for m in running.models if m.name.lower() in names), None)


async def _check_images(provider: Provider, request: Request, reply: Reply) -> None:
    """Raises Failure if they were left out, as they are for a model that cannot see."""
    if any(file.media_type.startswith("image/") for file in attachments_in(request)):
        shown = await _ask(provider, _Shown, "post", "show", body={"model": request.model})
        if shown.capabilities and "vision" not in shown.capabilities:
            message = f"{request.model} cannot see images, so Ollama left them out."
            raise _unusable(reply, "unreadable_file", f"{message} Change {the.model}.")


async def _ask(provider: Provider, kind: type[R], method: str, route: str, **parts: Any) -> R:
    """Empty if it does not say: it may be old, or behind a proxy that passes only /v1."""
    url = f"{provider.base_url.removesuffix('/v1')}/api/{route}"
    with suppress(Failure, TimeoutError):
        async with asyncio.timeout(REPLY_S), provider.session.stream(method, url, **parts) as sent:
            return kind.model_validate_json(await sent.aread())
    return kind()


def _is_hosted(provider: Provider, model: str) -> bool:
    """Its cloud has each model's whole context, and charges for a second call."""
    return any(map(_IN_ITS_CLOUD.search, (model, provider.base_url)))


async def _check_prompt(
    request: Request, size: int, reply: Reply, context: int | None, count: Count
) -> None:
    if context and reply.input_tokens >= context:
        raise _cut(reply)
    if context and reply.tokens > context:
        raise _cut(reply, f"dropped part of the prompt to fit the reply into {context:,} tokens")
    # Words added to the first message raise the count only if the prompt is read whole.
    if _may_be_cut(request, size, reply, context) and (
        0 < await count(_lengthened(request)) <= reply.input_tokens
    ):
        raise _cut(reply)


def _may_be_cut(request: Request, size: int, reply: Reply, context: int | None) -> bool:
    if _most_tokens(request, size) < (context or OLDEST_DEFAULT_CONTEXT):
        return False
    if sum(not (isinstance(e, Said) and e.role == "system") for e in request.entries) > 1:
        return True
    if context:
        return 0 <= reply.input_tokens - context // 2 <= KEPT_TOKENS
    return reply.input_tokens >= OLDEST_DEFAULT_CONTEXT // 2


def _most_tokens(request: Request, size: int) -> int:
    """No tokenizer makes more tokens than there are bytes, and the last turn has been counted."""
    last = request.entries[-1]
    if isinstance(last, Exchange) and not last.reply.estimated:
        results = [result.encode(errors="replace") for _, result in last.answered_calls()]
        return last.reply.tokens + sum(len(result) + TEMPLATE_TOKENS for result in results)
    return size + sum(file.most_tokens for file in attachments_in(request))


def _lengthened(request: Request) -> Request:
    entries = [*request.entries]
    for place, entry in enumerate(entries):
        if isinstance(entry, Said) and entry.role != "system":
            entries[place] = entry._replace(content=entry.content + MORE_WORDS)
            break
    return request._replace(entries=entries, max_output_tokens=1)
